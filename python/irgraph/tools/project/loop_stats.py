"""What a built program says of its loops under `PCC_STATS=1`."""

import os
import re
from typing import NamedTuple

# Threads for every loop with enough work, however few the cores or busy the machine.
ON_REAL_THREADS = {"PCC_FORCE_THREADS": "1", "PCC_STATS": "1", "OMP_THREAD_LIMIT": "1024"}

# The program's own last message may lack its line end.
_LOOP = re.compile(
    rb"pcc: (restructured )?((?:(?!pcc: ).)+):(\d+): (\d+) entries, (\d+) threaded, (\d+) us(.*)\n"
)
_TOTAL = re.compile(rb"pcc: total: \d+ us of \d+ us in these loops\n")


class LoopStats(NamedTuple):
    """A loop with a threaded copy, or a nest with a restructured one."""

    restructured: bool
    file: str
    line: int
    entries: int
    threaded: int  # the entries that had workers
    microseconds: int
    details: str  # the rest of its line

    def refusals(self) -> dict[str, int]:
        """By its name, how many entries each cause kept from threads."""
        return {name: int(n) for n, name in re.findall(r"; (\d+) ([a-z-]+)(?=;|$)", self.details)}

    def failures(self) -> dict[str, int]:
        """By its text, how often each check of the guard failed."""
        return {text: int(n) for n, text in re.findall(r"; (\d+) failed: ([^;]*)", self.details)}

    def ordered_share(self) -> float:
        found = re.search(r"; ([\d.]+)% of \d+ us in order", self.details)
        return float(found[1]) / 100 if found else 0


def loop_stats(stderr: bytes) -> list[LoopStats]:
    return [
        LoopStats(
            bool(restructured),
            os.fsdecode(file),
            int(line),
            int(entries),
            int(threaded),
            int(time),
            os.fsdecode(rest),
        )
        for restructured, file, line, entries, threaded, time, rest in _LOOP.findall(stderr)
    ]


def count_threaded(stderr: bytes) -> int:
    """The source loops that ran on threads."""
    return len({(each.file, each.line) for each in loop_stats(stderr) if each.threaded})


def without_stats(stderr: bytes) -> bytes:
    return _TOTAL.sub(b"", _LOOP.sub(b"", stderr))
