"""Finds the code of a profiled unit in today's, whatever lines have moved or sizes have grown."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeVar

from irgraph.analysis.verdicts import Position
from irgraph.profile.evidence import Storage
from irgraph.profile.library import Code, Function, SourceLoop, Unit, c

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


def _shape(code: Code) -> tuple[int, int, int]:
    return code.structure, len(code.sites), len(code.constants)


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

    @cached_property
    def functions(self) -> dict[str, tuple[Function, Function]]:
        return {
            name: (self.old.function(number), self.new.function(self.new.numbers[name]))
            for name, number in self.old.numbers.items()
            if name in self.new.numbers
        }

    @cached_property
    def _alike(self) -> list[tuple[Code, Code]]:
        pairs = []
        for old, new in self.functions.values():
            if _shape(old.code) == _shape(new.code):
                pairs.append((old.code, new.code))
            else:
                pairs += [(before.code, after.code) for before, after in paired_loops(old, new)]
        return pairs

    @cached_property
    def _has_new_sizes(self) -> bool:
        roles = {role for old, new in self._alike for role, _, _ in _changes(old, new)}
        return not roles.isdisjoint((c.PCC_EXTENT, c.PCC_SIZE))

    def fit(self, old: Code, new: Code) -> Fit:
        if _shape(old) != _shape(new):
            return "changed"
        for role, before, after in _changes(old, new):
            # A smaller modulus makes collisions, and a term that changes alone is an edit.
            grew = before * after > 0 and abs(after) > abs(before)
            if (role == c.PCC_SIZE and not grew) or (
                role == c.PCC_TERM and not (grew and self._has_new_sizes)
            ):
                return "changed"
        return "same" if old.constants == new.constants else "resized"

    @cached_property
    def has_edits(self) -> bool:
        return len(self.functions) < len(self.new.numbers) or any(
            self.fit(old.code, new.code) == "changed" for old, new in self.functions.values()
        )

    @cached_property
    def _sites(self) -> dict[int, int]:
        return dict(
            pair for old, new in self._alike for pair in zip(old.sites, new.sites, strict=True)
        )

    def site(self, number: int) -> tuple[str, Position]:
        """Where a profiled site is now, or else where it was."""
        found = self._sites.get(number)
        return self.old.site(number) if found is None else self.new.site(found)

    @cached_property
    def storages(self) -> list[Storage]:
        """The profiled unit's, on today's lines where those are known."""
        moved = dict(_pair_up(self.old.storages, self.new.storages, lambda s: replace(s, line=0)))
        return [moved.get(storage, storage) for storage in self.old.storages]
