"""The product's reader of PCC_STATS=1, for output that a test has captured as text."""

import os

from irgraph.tools.project.loop_stats import LoopStats, loop_stats, without_stats


def read_sites(stderr: str) -> list[LoopStats]:
    return loop_stats(os.fsencode(stderr))


def in_new_order(stderr: str) -> list[LoopStats]:
    """The restructured nests that passed their checks at least once."""
    sites = read_sites(stderr)
    return [it for it in sites if it.restructured and it.entries > it.refusals().get("guard", 0)]


def without_statistics(stderr: str) -> str:
    return os.fsdecode(without_stats(os.fsencode(stderr)))


def failed_checks(stderr: str) -> dict[tuple[str, int], dict[str, int]]:
    """For the file and line of each loop whose guard failed, how often each check did."""
    return {(it.file, it.line): it.failures() for it in read_sites(stderr) if it.failures()}
