"""Which changes to the source would free the most work."""

from collections.abc import Iterable
from dataclasses import dataclass

from irgraph.report.project import Entry
from irgraph.report.records import LoopRecord, nothing_to_lift
from irgraph.report.weights import Weights


@dataclass(frozen=True, slots=True)
class Blocker:
    """The loops with one chief obstacle and remedy, heaviest first, and their weight together."""

    entries: tuple[Entry, ...]
    weight: float


def is_blocked(record: LoopRecord) -> bool:
    """A loop that is too small, or a time step around threads, is not, whatever else it has."""
    return record.reason is not None and not nothing_to_lift(record)


def rank_blockers(heads: Iterable[Entry], weights: Weights) -> list[Blocker]:
    """`heads` are blocked loops, one for each nest, heaviest first."""
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in heads:
        if reason := entry.record.reason:
            groups.setdefault((reason.code, reason.remedy or reason.message), []).append(entry)
    blockers = [Blocker(tuple(group), weights.joint(group)) for group in groups.values()]
    return sorted(blockers, key=lambda blocker: (-blocker.weight, -len(blocker.entries)))
