"""Prints how long each stage took, under PCC_DEBUG."""

import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager

from irgraph.invocation.jobs import Job
from irgraph.support.process import say


def print_time(name: str, job: Job, seconds: float) -> None:
    if os.environ.get("PCC_DEBUG"):
        say(f"pcc: time: {job.source}: {name} {seconds:.3f} s")


@contextmanager
def stage(name: str, job: Job) -> Iterator[None]:
    """Counts processor time, with that of the processes which end meanwhile."""
    start = _processor_time()
    try:
        yield
    finally:
        print_time(name, job, _processor_time() - start)


def _processor_time() -> float:
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)
