"""What a built program says of its loops under `PCC_STATS=1`."""

import os
import re
from typing import NamedTuple

# Threads for every loop with enough work, however few the cores or busy the machine.
ON_REAL_THREADS = {"PCC_FORCE_THREADS": "1", "PCC_STATS": "1", "OMP_THREAD_LIMIT": "1024"}

# The program's own last message may lack its line end.
_LOOP = re.compile(rb"pcc: ((?:(?!pcc: ).)+):(\d+): \d+ entries, (\d+) threaded, (\d+) us.*\n")
_TOTAL = re.compile(rb"pcc: total: \d+ us of \d+ us in these loops\n")


class LoopStats(NamedTuple):
    """`threaded` counts the entries that had workers."""

    file: str
    line: int
    threaded: int
    microseconds: int


def loop_stats(stderr: bytes) -> list[LoopStats]:
    return [
        LoopStats(os.fsdecode(file), int(line), int(threaded), int(microseconds))
        for file, line, threaded, microseconds in _LOOP.findall(stderr)
    ]


def count_threaded(stderr: bytes) -> int:
    """The source loops that ran on threads."""
    return len({(each.file, each.line) for each in loop_stats(stderr) if each.threaded})


def without_stats(stderr: bytes) -> bytes:
    return _TOTAL.sub(b"", _LOOP.sub(b"", stderr))
