"""Runs native analysis in a child process, so that a crash or a hang cannot break the build."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NoReturn, TypeVar, cast

from irgraph.support.errors import IrgraphError, describe_exception
from irgraph.support.limits import Limits

Request = TypeVar("Request")
Result = TypeVar("Result")

_SIZE_PER_PROCESS = 25  # loops


def isolated(work: Callable[[], Result], *, limit_s: float) -> Result:
    """Return `work()`. Raise IrgraphError if it raises, dies or passes the time limit."""
    return limited(work, Limits(limit_s))


def limited(work: Callable[[], Result], limits: Limits) -> Result:
    """Like `isolated`, with a limit on memory too."""
    return start_isolated(work, limits)()


def start_isolated(work: Callable[[], Result], limits: Limits) -> Callable[[], Result]:
    """Like `limited`, in the background. Call the result to wait for the answer."""
    # `multiprocessing` takes longer to import than a small file takes to analyse.
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        os.close(reader)
        _serve(work, writer, limits)
    os.close(writer)
    return lambda: cast(Result, _answer(child, reader, limits))


@contextmanager
def background_server(
    start: Callable[[], Callable[[Request], Result]], limits: Limits
) -> Iterator[Callable[[Request], Result]]:
    """Run `start` in the background, and yield a stand-in for the function that it returns."""
    (their_reader, writer), (reader, their_writer) = os.pipe(), os.pipe()

    def work() -> None:
        os.close(writer)
        answer = start()
        with os.fdopen(their_reader, "rb") as requests, os.fdopen(their_writer, "wb") as answers:
            while requests.peek():
                pickle.dump(answer(pickle.load(requests)), answers)
                answers.flush()

    waiting = [start_isolated(work, limits)]
    os.close(their_reader)
    os.close(their_writer)

    def ask(request: Request) -> Result:
        try:
            with os.fdopen(writer, "wb", closefd=False) as requests:
                pickle.dump(request, requests)
            with os.fdopen(reader, "rb", closefd=False) as answers:
                return cast(Result, pickle.load(answers))
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            waiting.pop()()  # raises, with the cause
            raise

    try:
        yield ask
    finally:
        os.close(writer)
        os.close(reader)
        for wait in waiting:
            with suppress(IrgraphError):  # every request has had its answer
                wait()


def useful_processes(size: int) -> int:
    """Over how many processes it pays to parallel_map that many loops."""
    return min(size // _SIZE_PER_PROCESS, len(os.sched_getaffinity(0)))


def parallel_map(
    work: Callable[[list[str]], Sequence[Result]],
    sizes: Mapping[str, int],
    *,
    limits: Limits,
    spare: int,
) -> list[Result]:
    """Join the results of `work` on parts of the names in `sizes`, with `spare` more processes."""
    count = min(useful_processes(sum(sizes.values())), len(sizes), 1 + spare)
    parts: list[list[str]] = [[] for _ in range(max(count, 1))]
    for number, name in enumerate(sorted(sizes, key=lambda name: -sizes[name])):
        parts[number % len(parts)].append(name)
    others = [start_isolated(partial(work, part), limits) for part in parts[1:]]
    return [*work(parts[0]), *(result for wait in others for result in wait())]


def _answer(child: int, reader: int, limits: Limits) -> object:
    result = complaint = None
    try:
        with os.fdopen(reader, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
            result, complaint = pickle.load(pipe)
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    _, wait_status, usage = os.wait4(child, 0)
    status = os.waitstatus_to_exitcode(wait_status)
    if status == -signal.SIGALRM:
        raise IrgraphError(limits.out_of_time())
    has_failed = status != 0 or complaint is not None
    # Each library fails in its own way when it is refused memory, which it asks for in big steps.
    # A failure of isl's only costs a nest its plan, so a result from near the limit is doubted too.
    if 0 < limits.bytes * (0.5 if has_failed else 0.9) < usage.ru_maxrss * 1024:
        raise IrgraphError(limits.out_of_memory())
    if not has_failed:
        return result
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    raise IrgraphError(complaint or f"the analysis crashed ({cause})")


def _serve(work: Callable[[], object], writer: int, limits: Limits) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # the parent's handler is for its own tokens
        limits.impose()
        # What pcc prints is what clang prints: isl's and LLVM's own complaints stay out of it.
        if not os.environ.get("PCC_DEBUG"):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        # NumPy's BLAS would start a spinning thread for each core.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        try:
            answer = pickle.dumps((work(), None))
        except Exception as error:
            is_full = isinstance(error, MemoryError) and limits.mebibytes
            complaint = limits.out_of_memory() if is_full else describe_exception(error)
            answer = pickle.dumps((None, complaint))
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(answer)
        os._exit(0)
    finally:
        os._exit(1)
