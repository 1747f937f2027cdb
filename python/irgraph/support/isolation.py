"""Runs native analysis in a child process, so that a crash or a hang cannot break the build."""

import os
import pickle
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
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
        with imposed(limits):
            return work()

    with closing(Worker(serve, limits)) as worker:
        return worker.ask(None)


def impose(limits: Limits) -> None:
    """On the calling process, and on any program that it becomes."""
    # The default action ends it even inside native code, and even if it is orphaned.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, limits.seconds)
    # Unlike RLIMIT_AS, this leaves out the libraries' code and what is only reserved.
    present, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if limits.bytes and (present == resource.RLIM_INFINITY or limits.bytes < present):
        resource.setrlimit(resource.RLIMIT_DATA, (limits.bytes, hard))
    # Running out of memory aborts LLVM, which must not leave a core file in the user's folder.
    if not os.environ.get("PCC_DEBUG"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@contextmanager
def imposed(limits: Limits) -> Iterator[None]:
    """On a worker process, for the length of the block."""
    memory = resource.getrlimit(resource.RLIMIT_DATA)
    # A handler of Python's would wait for native code to return.
    handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    impose(limits)
    try:
        yield
        # A failure of isl's only costs a nest its plan, so a result near the limit is doubted.
        if 0 < limits.bytes * 0.9 < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024:
            raise MemoryError
    except MemoryError as error:
        raise IrgraphError(limits.out_of_memory()) if limits.bytes else error from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        resource.setrlimit(resource.RLIMIT_DATA, memory)
        signal.signal(signal.SIGTERM, handler)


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
            # Unwinding ends the compiles that it has started.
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
