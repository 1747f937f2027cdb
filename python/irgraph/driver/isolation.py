"""Runs native analysis in a child process, so that a crash or a hang cannot break the build."""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar, cast

from irgraph.errors import IrgraphError

Result = TypeVar("Result")


def describe_exception(error: BaseException) -> str:
    """The cause in one line. Under PCC_DEBUG the traceback is printed too."""
    if os.environ.get("PCC_DEBUG"):
        traceback.print_exception(error)
    text = str(error) if isinstance(error, IrgraphError) else f"{type(error).__name__}: {error}"
    return text.partition("\n")[0]


def isolated(work: Callable[[], Result], *, limit_s: float) -> Result:
    """Return `work()`. Raise IrgraphError if it raises, dies or passes the time limit."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_serve, args=(work, writer, limit_s))
    child.start()
    writer.close()
    try:
        result, complaint = reader.recv()
    except EOFError:
        child.join()
        result, complaint = None, _describe_death(child.exitcode or 0, limit_s)
    finally:
        reader.close()
        child.kill()
        child.join()
    if complaint is not None:
        raise IrgraphError(complaint)
    return cast(Result, result)


def _describe_death(status: int, limit_s: float) -> str:
    if status == -signal.SIGALRM:
        return f"the analysis took more than {limit_s:g} s (PCC_TIME_LIMIT)"
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"the analysis crashed ({cause})"


def _serve(work: Callable[[], object], writer: Connection, limit_s: float) -> None:
    # The default action ends the child even inside native code, and even if it is orphaned.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, limit_s)
    # What pcc prints is what clang prints: isl's and LLVM's own complaints stay out of it.
    if not os.environ.get("PCC_DEBUG"):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        writer.send((work(), None))
    except Exception as error:
        writer.send((None, describe_exception(error)))
