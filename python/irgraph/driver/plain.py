"""The user's own command, whose messages, side files and exit status are pcc's."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from irgraph.compiler.listener import Listener
from irgraph.driver.linking import names_threaded_code, with_runtime
from irgraph.invocation.options import Options
from irgraph.support.errors import IrgraphError
from irgraph.support.process import restore_signals
from irgraph.support.startup import ignored_signals

STANDARD_OUTPUT = ("-", "/dev/stdout")


def captured_stdout(scratch: Path) -> Path:
    """Stands in for standard output until it is known which code goes there."""
    return scratch / "stdout"


def start_as_given(
    command: Sequence[str], *, stdin: IO[bytes] | int | None = None, stdout: IO[bytes] | None = None
) -> "subprocess.Popen[bytes]":
    """Start a command with the signals and descriptors that it would have had without pcc."""
    return subprocess.Popen(
        command,
        stdin=stdin,
        stdout=stdout,
        close_fds=False,  # make's jobserver and `<(...)` arguments are among them
        preexec_fn=restore_signals if ignored_signals else None,  # with one, starting is slower
    )


@contextmanager
def plain_build(
    command: Sequence[str], options: Options, scratch: Path, stdin: Path | None, *, capture: bool
) -> Iterator[tuple["subprocess.Popen[bytes]", Listener]]:
    words = list(command)
    if names_threaded_code(options.clang_arguments):
        words = with_runtime(words)
    listener = Listener(scratch / "listed")
    with suppress(IrgraphError):  # the planner tells of a missing plugin or a bad limit
        words = listener.attach(words, options)
    with ExitStack() as stack:
        source = stack.enter_context(stdin.open("rb")) if stdin else None
        sink = stack.enter_context(captured_stdout(scratch).open("wb")) if capture else None
        process = start_as_given(words, stdin=source, stdout=sink)
        listener.begin()
        stack.enter_context(process)
        stack.callback(process.terminate)
        yield process, listener
