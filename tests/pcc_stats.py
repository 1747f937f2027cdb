"""The product's reader of PCC_STATS=1, for output that a test has captured as text."""

import os

from irgraph.tools.project.loop_stats import LoopStats, loop_stats, without_stats


def read_sites(stderr: str) -> list[LoopStats]:
    return loop_stats(os.fsencode(stderr))


def without_statistics(stderr: str) -> str:
    return os.fsdecode(without_stats(os.fsencode(stderr)))
