"""Reads what a program prints under PCC_STATS=1, which tells of its loops without a report."""

import re
from dataclasses import dataclass

_SITE = re.compile(r"^pcc: (restructured )?(\S+):(\d+): (\d+) entries, (\d+) threaded", re.M)
_TOTAL = re.compile(r"^pcc: total: .*\n", re.M)


@dataclass(frozen=True, slots=True)
class Site:
    """A loop that has a threaded copy, or a nest that has a restructured one."""

    restructured: bool
    file: str
    line: int
    entries: int
    threaded: int


def read_sites(stderr: str) -> list[Site]:
    return [
        Site(bool(restructured), file, *map(int, numbers))
        for restructured, file, *numbers in _SITE.findall(stderr)
    ]


def without_statistics(stderr: str) -> str:
    lines = _TOTAL.sub("", stderr).splitlines(keepends=True)
    return "".join(line for line in lines if not _SITE.match(line))
