"""Where the tasks of a corpus run: in local processes, or on a Dask cluster."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from irgraph.support.errors import IrgraphError

_SECONDS_TO_CONNECT = 10


@contextmanager
def workers(cluster: str | None) -> Iterator[Executor]:
    """`cluster` is the address of a Dask scheduler. Tasks that have not begun are dropped."""
    if cluster is None:
        pool = ProcessPoolExecutor(len(os.sched_getaffinity(0)), initializer=_end_with_parent)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise IrgraphError(f"--cluster needs {error.name}; install irgraph[cluster]") from error
    try:
        client = Client(cluster, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise IrgraphError(f"cannot reach the Dask scheduler {cluster}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


def _end_with_parent() -> None:
    """Otherwise the workers of a killed run would wait for tasks for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
