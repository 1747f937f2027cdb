"""Which loops and recursions lie around a source position."""

import os
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from irgraph.facts.sites import shared_ending
from irgraph.report.project import Entry, Key
from irgraph.report.records import LoopRecord
from irgraph.tools.hotspots.code_files import Place

_LINE_END = 1 << 30  # a column


class Nesting:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_file: dict[str, list[Entry]] = {}
        for entry in sorted(entries, key=lambda it: it.key):
            self._by_file.setdefault(entry.key.file, []).append(entry)
        self._entries_of = cache(self._find_entries)
        self.around = cache(self._find_around)

    def _find_entries(self, file: str) -> Sequence[Entry]:
        """Under `-ffile-prefix-map`, only the end of a name is true."""
        if Path(file).exists():
            return self._by_file.get(os.path.realpath(file), ())

        best = max(self._by_file, key=partial(shared_ending, file), default="")
        return self._by_file[best] if shared_ending(file, best) else ()

    def _find_around(self, place: Place) -> tuple[Key, ...]:
        """From the outermost inwards.

        Code that pcc generates keeps its loop's lines but not its columns. So a rewritten loop
        gets all of its first and last line, unless another loop there has the better claim.
        """
        on_line = [it for it in self._entries_of(place.file) if place.line in _lines(it.record)]
        exact = [it for it in on_line if _holds(it.record, place)]
        if place.line in _edges(it.record for it in exact):
            return tuple(it.key for it in exact)
        return tuple(it.key for it in on_line if it in exact or _is_rewritten(it.record))


def _lines(record: LoopRecord) -> range:
    return range(record.line, (record.end_line or record.line) + 1)


def _edges(records: Iterable[LoopRecord]) -> set[int]:
    return {_lines(it)[end] for it in records if not it.recursion for end in (0, -1)}


def _holds(record: LoopRecord, place: Place) -> bool:
    """A function's prologue has no column."""
    start = record.line, 0 if record.recursion else record.column
    end = _lines(record)[-1], record.end_column or _LINE_END
    return start <= (place.line, place.column) < end


def _is_rewritten(record: LoopRecord) -> bool:
    return record.decision != "serial" or bool(record.transformations)
