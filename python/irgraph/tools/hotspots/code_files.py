"""The symbols and source positions of a program, a library or an object."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from irgraph import _native


class Function(NamedTuple):
    """A local one has the base name of its `source`."""

    address: int
    size: int
    name: str
    source: str
    is_weak: bool


class Place(NamedTuple):
    file: str
    line: int
    column: int


class CodeFile:
    """`sources` are base names. GNU ld keeps only those with a local symbol, and `strip` none."""

    def __init__(self, path: Path) -> None:
        sources, functions = _native.read_symbols(bytes(path))
        self.path = path
        self.sources = frozenset(map(os.fsdecode, sources))
        self.functions = sorted(
            Function(address, size, os.fsdecode(name), os.fsdecode(source), is_weak)
            for address, size, name, source, is_weak in functions
        )

    def function_at(self, address: int) -> Function | None:
        after = bisect_right(self.functions, address, key=lambda it: it.address)
        found = self.functions[after - 1] if after else None
        return found if found and address < found.address + found.size else None

    def places_at(self, addresses: Sequence[int]) -> list[tuple[Place, ...]]:
        """For each address, from the innermost inlined function outwards."""
        return [
            tuple(Place(os.fsdecode(file), line, column) for file, line, column in chain)
            for chain in _native.source_places(bytes(self.path), list(addresses))
        ]
