"""Runs native analysis in a child process, so that a crash or a hang cannot break the build."""

import os
import pickle
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from typing import BinaryIO, Generic, NoReturn, TypeVar, cast

from irgraph.support.errors import IrgraphError, describe_exception
from irgraph.support.limits import Limits

Request = TypeVar("Request")
Result = TypeVar("Result")


def isolated(work: Callable[[], Result], *, limit_s: float) -> Result:
    """Return `work()`. Raise IrgraphError if it raises, dies or passes the time limit."""
    return limited(work, Limits(limit_s))


def limited(work: Callable[[], Result], limits: Limits) -> Result:
    """Like `isolated`, with a limit on memory too."""

    def serve(_: None) -> Result:
        with limits.imposed():
            return work()

    with closing(Worker(serve, limits)) as worker:
        return worker.ask(None)


class Worker(Generic[Request, Result]):
    """A forked process that answers one request after another, and so imports only once.

    `serve` imposes the `limits` where they apply. After a failure, a new process takes over.
    `multiprocessing` would take longer to import than a small file takes to analyse.
    """

    def __init__(self, serve: Callable[[Request], Result], limits: Limits) -> None:
        self._serve, self._limits, self._child = serve, limits, 0

    def ask(self, request: Request) -> Result:
        """Raise IrgraphError if `serve` raises, dies or passes a limit."""
        if not self._child:
            self._start()
        complaint = None
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            pickle.dump(request, self._requests)
            result, complaint = pickle.load(self._answers)
            if complaint is None:
                return cast(Result, result)
        status, kibibytes = self._reap()
        if status == -signal.SIGALRM:
            raise IrgraphError(self._limits.out_of_time())
        # Each library fails in its own way when it is refused memory, which it takes in big steps.
        if 0 < self._limits.bytes / 2 < kibibytes * 1024:
            raise IrgraphError(self._limits.out_of_memory())
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise IrgraphError(complaint or f"the analysis crashed ({cause})")

    def close(self) -> None:
        if self._child:
            os.kill(self._child, signal.SIGTERM)
            self._reap()

    def _start(self) -> None:
        (their_reader, writer), (reader, their_writer) = os.pipe(), os.pipe()
        self._child = os.fork()
        for unused in (their_reader, their_writer) if self._child else (writer, reader):
            os.close(unused)
        if not self._child:
            self._answer(os.fdopen(their_reader, "rb"), os.fdopen(their_writer, "wb"))
        self._requests, self._answers = os.fdopen(writer, "wb", 0), os.fdopen(reader, "rb")

    def _reap(self) -> tuple[int, int]:
        """Its exit status and the most memory that it took."""
        self._requests.close()
        self._answers.close()
        _, status, usage = os.wait4(self._child, 0)
        self._child = 0
        return os.waitstatus_to_exitcode(status), usage.ru_maxrss

    def _answer(self, requests: BinaryIO, answers: BinaryIO) -> NoReturn:
        try:
            # Unwinding ends the compiles that it has started, and returns make's tokens.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            # What pcc prints is what clang prints: isl's and LLVM's own complaints stay out of it.
            if not os.environ.get("PCC_DEBUG"):
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            # NumPy's BLAS would start a spinning thread for each core.
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            while True:
                request = pickle.load(requests)
                try:
                    answer = pickle.dumps((self._serve(request), None))
                except Exception as error:
                    answer = pickle.dumps((None, describe_exception(error)))
                answers.write(answer)
                answers.flush()
        finally:
            os._exit(1)
