"""Which changes to the source would free the most work."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from irgraph.facts.reasons import classes_of
from irgraph.report.project import Entry, Key, Project, is_threaded
from irgraph.report.records import LoopRecord


@dataclass(frozen=True, slots=True)
class Blocker:
    """The loops that one kind of change would free, best first, and their still serial weight."""

    code: str
    remedy: str
    entries: tuple[Entry, ...]
    weight: float


def is_blocked(record: LoopRecord) -> bool:
    return record.reason is not None and "NothingToLift" not in classes_of(record.reason.code)


def threaded_weight(project: Project) -> float:
    threaded = (entry for entry in project.entries if is_threaded(entry.record))
    return _joint(threaded, project.weights())


def rank_blockers(project: Project) -> list[Blocker]:
    """A serial loop around threaded ones is worth only the work that those leave."""
    weights, is_profiled = project.weights(), project.is_profiled
    threaded = {entry.key: entry for entry in project.entries if is_threaded(entry.record)}
    left: dict[Key, float] = {}
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in project.entries:
        if (reason := entry.record.reason) and is_blocked(entry.record):
            inside = [threaded[key] for key in entry.details.inside if key in threaded]
            # A callee's estimate is for one call, so it cannot be taken from its caller's.
            is_known = is_profiled or all(_encloses(entry, each.key) for each in inside)
            rest = weights[entry.key] - _joint(inside, weights)
            left[entry.key] = max(rest, 0) if is_known else 0
            groups.setdefault((reason.code, reason.remedy), []).append(entry)
    blockers = [
        Blocker(*change, tuple(sorted(group, key=lambda it: -left[it.key])), _joint(group, left))
        for change, group in groups.items()
    ]
    return sorted(blockers, key=lambda blocker: (-blocker.weight, -len(blocker.entries)))


def _encloses(entry: Entry, key: Key) -> bool:
    return key.file == entry.key.file and entry.key.line <= key.line <= entry.details.last_line


def _joint(entries: Iterable[Entry], weights: Mapping[Key, float]) -> float:
    """Their weight together, in which a loop inside another does not count again."""
    total = 0.0
    counted: set[Key] = set()
    for entry in sorted(entries, key=lambda it: (-len(it.details.inside), it.key)):
        if entry.key not in counted:
            total += weights[entry.key]
            counted |= entry.details.inside
    return total
