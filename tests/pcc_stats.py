"""The product's reader of PCC_STATS=1, for output that a test has captured as text."""

import os
import re

from irgraph.tools.project.loop_stats import LoopStats, loop_stats, without_stats


def read_sites(stderr: str) -> list[LoopStats]:
    return loop_stats(os.fsencode(stderr))


def in_new_order(stderr: str) -> list[LoopStats]:
    """The restructured nests that passed their checks at least once."""
    return [
        site
        for line in stderr.splitlines(keepends=True)
        for site in read_sites(line)
        if site.restructured and site.entries > sum(map(int, re.findall(r"; (\d+) guard", line)))
    ]


def without_statistics(stderr: str) -> str:
    return os.fsdecode(without_stats(os.fsencode(stderr)))


def failed_checks(stderr: str) -> dict[tuple[str, int], dict[str, int]]:
    """For the file and line of each loop whose guard failed, how often each check did."""
    return {
        (site.file, site.line): {text: int(count) for count, text in failures}
        for line in stderr.splitlines(keepends=True)
        if (failures := re.findall(r"; (\d+) failed: ([^;\n]*)", line))
        for site in read_sites(line)
    }
