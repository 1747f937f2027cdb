"""Matches a profiled unit's code to today's, though lines have moved or constants have changed."""

import hashlib
import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, TypeVar

from irgraph._native import Module
from irgraph.facts.verdicts import Position
from irgraph.profile.evidence import Storage
from irgraph.profile.library import Code, Function, Reader, SourceLoop, Unit, c
from irgraph.support.errors import IrgraphError

Fit = Literal["same", "resized", "changed"]
_Item = TypeVar("_Item")


def _pair_up(
    old: Iterable[_Item], new: Iterable[_Item], key: Callable[[_Item], Hashable]
) -> Iterator[tuple[_Item, _Item]]:
    """Items with one key pair up in order, unless their number has changed."""
    groups: dict[Hashable, tuple[list[_Item], list[_Item]]] = {}
    for side, items in enumerate((old, new)):
        for item in items:
            groups.setdefault(key(item), ([], []))[side].append(item)
    for before, after in groups.values():
        if len(before) == len(after):
            yield from zip(before, after, strict=True)


def _shape(code: Code) -> tuple[int, int]:
    return code.structure, len(code.constants)


def _changes(old: Code, new: Code) -> Iterator[tuple[int, int, int]]:
    for (role, before), (_, after) in zip(old.constants, new.constants, strict=True):
        if before != after:
            yield role, before, after


def paired_loops(old: Function, new: Function) -> list[tuple[SourceLoop, SourceLoop]]:
    return list(_pair_up(old.loops, new.loops, lambda loop: _shape(loop.code)))


class Comparison:
    """A profiled unit against one that holds today's version of some of its functions."""

    def __init__(self, old: Unit, new: Unit) -> None:
        self.old, self.new = old, new
        self._moved_sites = cache(self._sites_in)

    def versions(self, name: str) -> tuple[Function, Function] | None:
        if name not in self.old.numbers or name not in self.new.numbers:
            return None
        return self.old.function(self.old.numbers[name]), self.new.function(self.new.numbers[name])

    def _alike(self, name: str) -> list[tuple[Code, Code]]:
        """The function, or else those of its loops, whose structure is as it was."""
        if not (versions := self.versions(name)):
            return []
        old, new = versions
        if _shape(old.code) == _shape(new.code):
            return [(old.code, new.code)]
        return [(before.code, after.code) for before, after in paired_loops(old, new)]

    @cached_property
    def _has_new_sizes(self) -> bool:
        return any(
            role in (c.PCC_EXTENT, c.PCC_SIZE)
            for name in self.new.numbers
            for old, new in self._alike(name)
            for role, _, _ in _changes(old, new)
        )

    def fit(self, old: Code, new: Code) -> Fit:
        if _shape(old) != _shape(new):
            return "changed"
        for role, before, after in _changes(old, new):
            # A smaller modulus makes collisions, and a term that changes alone is an edit.
            grew = before * after > 0 and abs(after) > abs(before)
            if role in (c.PCC_SIZE, c.PCC_TERM) and not grew:
                return "changed"
            if role in (c.PCC_TERM, c.PCC_INDICES) and not self._has_new_sizes:
                return "changed"
        return "same" if old.constants == new.constants else "resized"

    @cached_property
    def has_edits(self) -> bool:
        every = map(self.versions, self.new.numbers)
        return any(not both or self.fit(both[0].code, both[1].code) == "changed" for both in every)

    def _sites_in(self, function: str) -> dict[int, int]:
        moved: dict[int, int] = {}
        for old, new in self._alike(function):
            before, after = self.old.ordinary_sites(old), self.new.ordinary_sites(new)
            if len(before) == len(after):
                moved.update(zip(before, after, strict=True))
        return moved

    def site(self, number: int) -> tuple[str, Position]:
        """Where a profiled site is now, or else where it was."""
        function, position = self.old.site(number)
        found = self._moved_sites(function).get(number)
        return (function, position) if found is None else self.new.site(found)

    @cached_property
    def storages(self) -> list[Storage]:
        """The profiled unit's, on today's lines where those are known."""
        moved = dict(_pair_up(self.old.storages, self.new.storages, lambda s: replace(s, line=0)))
        return [moved.get(storage, storage) for storage in self.old.storages]


# Compiles a source file to the IR that the analyses read. Raises IrgraphError if it cannot.
Compiler = Callable[[Path], Module]


class Sources:
    def __init__(self, reader: Reader, compiler: Compiler | None) -> None:
        self._reader, self._compiler = reader, compiler
        self._digest = cache(_digest)
        self._compiled: dict[Path, Unit | None] = {}

    def is_unchanged(self, unit: Unit, locate: Callable[[Path], Path]) -> bool:
        return all(self._digest(locate(path)) == digest for path, digest in unit.digests.items())

    def compiled(self, source: Path) -> Unit | None:
        if source not in self._compiled:
            self._compiled[source] = None
            if self._compiler and source.is_file():
                with suppress(IrgraphError):
                    self._compiled[source] = self._reader.unit_of(self._compiler(source))
        return self._compiled[source]

    def compiled_so_far(self) -> list[Unit]:
        return [unit for unit in self._compiled.values() if unit]


def relocated(path: Path, then: Path, now: Path) -> Path:
    """Where `path` is, given that the source `then` is `now`, as in a copy of the project."""
    moved = now.parent / os.path.relpath(path, then.parent)
    return moved if then != now and moved.is_file() else path


def _digest(path: Path) -> str | None:
    readable = path.is_file() and os.access(path, os.R_OK)
    return hashlib.sha256(path.read_bytes()).hexdigest() if readable else None
