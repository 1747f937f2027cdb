"""A pool with a process for each core, whose workers end when this process does."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def local_workers(most: int | None = None, *, interruptible: bool = True) -> Iterator[Executor]:
    """When the block ends, the tasks that have not begun are dropped."""
    cores = len(os.sched_getaffinity(0))
    pool = ProcessPoolExecutor(min(cores, most or cores), None, _start, (interruptible,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start(interruptible: bool) -> None:
    if not interruptible:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If the parent is killed, the pool would leave its workers waiting for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
