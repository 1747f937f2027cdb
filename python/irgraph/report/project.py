"""The loops of many compiles as one list, with each source loop in it once."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from irgraph.report.records import LoopRecord, Note, Reason
from irgraph.report.sources import readable

EdgeStyle = Literal["blocking", "not-seen", "removable", "flow", "call"]


class Key(NamedTuple):
    """A source loop. `ordinal` tells apart those that one macro puts at one place."""

    file: str
    line: int
    column: int
    ordinal: int


class Row(NamedTuple):
    """A node of a loop's graph. A callee has a `name`, and any other has lines in the file."""

    kind: str
    depth: int
    first: int
    last: int
    name: str


class Edge(NamedTuple):
    source: int
    target: int
    style: EdgeStyle
    label: str


@dataclass(frozen=True, slots=True)
class Sketch:
    """A loop's PEG, cut down to what a page draws."""

    rows: tuple[Row, ...]
    edges: tuple[Edge, ...]
    is_partial: bool


@dataclass(frozen=True, slots=True)
class Details:
    """What the page needs beside a loop's record. `inside` includes the loops of its callees."""

    operations: float = 0
    inside: frozenset[Key] = frozenset()
    sketch: Sketch | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """A loop, and how many compiles emitted it and threaded it. File names are absolute."""

    key: Key
    record: LoopRecord
    details: Details
    compiles: int = 1
    threaded: int = 0


@dataclass(frozen=True, slots=True)
class Compiled:
    """What one compile gave. A `failure` is the compiler's complaint, and then it has no loops."""

    source: Path
    entries: tuple[Entry, ...] = ()
    notes: tuple[str, ...] = ()
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class Project:
    """`entries` are in the order of their places."""

    root: Path
    entries: tuple[Entry, ...]
    sources: tuple[Path, ...]
    failures: tuple[tuple[Path, str], ...]
    notes: tuple[str, ...]

    def name(self, file: str | Path) -> str:
        return readable(shortened(file, self.root))


def shortened(file: str | Path, folder: Path) -> str:
    path = Path(file)
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def is_threaded(record: LoopRecord) -> bool:
    return record.decision in ("parallel", "target")


def keys_of(places: Iterable[tuple[str, int, int]]) -> list[Key]:
    """For the loops of one compile, in its order."""
    earlier: Counter[tuple[str, int, int]] = Counter()
    keys = []
    for place in places:
        keys.append(Key(*place, earlier[place]))
        earlier[place] += 1
    return keys


def renamed(record: LoopRecord, name: Callable[[str], str]) -> LoopRecord:
    """The record with `name` applied to each file that it mentions."""

    def moved(note: Note) -> Note:
        return replace(note, file=name(note.file), calls=tuple(map(moved, note.calls)))

    def located(reason: Reason) -> Reason:
        return replace(reason, notes=tuple(map(moved, reason.notes)))

    if seen := record.profile:
        pairs = (replace(x, source=moved(x.source), sink=moved(x.sink)) for x in seen.dependences)
        seen = replace(seen, dependences=tuple(pairs))
    return replace(
        record,
        file=name(record.file),
        reason=record.reason and located(record.reason),
        obstacles=tuple(map(located, record.obstacles)),
        not_ordered=record.not_ordered and located(record.not_ordered),
        profile=seen,
    )


def gather(compiles: Sequence[Compiled]) -> Project:
    versions: dict[Key, list[Entry]] = {}
    for compiled in compiles:
        for entry in compiled.entries:
            versions.setdefault(entry.key, []).append(entry)
    sources = tuple(dict.fromkeys(compiled.source for compiled in compiles))
    return Project(
        _root(sources),
        tuple(_merged(versions[key]) for key in sorted(versions)),
        sources,
        tuple({each.source: each.failure for each in compiles if each.failure}.items()),
        tuple(dict.fromkeys(note for compiled in compiles for note in compiled.notes)),
    )


def _root(sources: Sequence[Path]) -> Path:
    common = Path(os.path.commonpath([source.parent for source in sources]))
    return Path.cwd() if common.is_relative_to(Path.cwd()) else common


def _merged(versions: Sequence[Entry]) -> Entry:
    """The version that took the most time stands for all; failing that, one that stayed serial."""

    def interest(entry: Entry) -> tuple[float, bool, float]:
        record = entry.record
        share = record.profile.share if record.profile else -1
        return share, record.decision == "serial", entry.details.operations

    emitted = [
        each
        for each in versions
        if not (each.record.reason and each.record.reason.code == "not-emitted")
    ]
    return replace(
        max(emitted or versions, key=interest),
        compiles=len(emitted),
        threaded=sum(is_threaded(each.record) for each in emitted),
    )
