"""The C interface of the profiler's pcc_profile.h, which alone knows the format of a profile."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any

from irgraph._native import Module
from irgraph._profile_ffi import ffi
from irgraph.facts.verdicts import Position
from irgraph.profile.evidence import DependenceKind, Reach, Storage
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError

c = ffi.dlopen(str(toolchain.library("libpcc-profile-reader.so")))

KINDS: dict[int, DependenceKind] = {c.PCC_RAW: "raw", c.PCC_WAR: "war", c.PCC_WAW: "waw"}
REACHES: dict[int, Reach] = {
    c.PCC_CARRIED: "carried",
    c.PCC_INTERNAL: "internal",
    c.PCC_INCOMING: "incoming",
    c.PCC_OUTGOING: "outgoing",
}
_STORAGE_KINDS: dict[int, Any] = {
    c.PCC_GLOBAL: "global",
    c.PCC_STATIC: "global",
    c.PCC_LOCAL: "local",
    c.PCC_HEAP: "heap",
}


@dataclass(frozen=True, slots=True)
class Code:
    """A function or a loop: its structure, its (role, value) constants, and its sites' numbers."""

    structure: int
    constants: tuple[tuple[int, int], ...]
    sites: range


@dataclass(frozen=True, slots=True)
class SourceLoop:
    number: int
    position: Position
    code: Code


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    source_name: str
    is_shared: bool
    code: Code
    loops: tuple[SourceLoop, ...]


def _range(record: Any) -> range:
    return range(record.first, record.first + record.count)


def _items(pointer: Any, length: int) -> list[Any]:
    return list(ffi.unpack(pointer, length)) if length else []


class Unit:
    """What the compiler recorded about one translation unit."""

    def __init__(self, view: Any, owner: object) -> None:
        self._view, self._owner = view, owner
        self.source = Path(self._text(view.counts.source))
        self.function = cache(self._function)

    def _text(self, offset: int) -> str:
        return os.fsdecode(ffi.string(self._view.text + offset))

    def _position(self, place: Any) -> Position:
        return Position(self._text(place.file), place.line, place.column)

    def _code(self, record: Any) -> Code:
        listed = (self._view.constants[i] for i in _range(record.fingerprint.constants))
        constants = tuple((constant.role, constant.value) for constant in listed)
        return Code(record.fingerprint.structure, constants, _range(record.sites))

    @property
    def summaries(self) -> str:
        return self._text(self._view.counts.summaries)

    @property
    def digests(self) -> dict[Path, str]:
        """The SHA-256 of the source and of its headers, other than the system's."""
        files = _items(self._view.files, self._view.counts.files)
        return {Path(self._text(file.path)): self._text(file.sha256) for file in files}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the functions, by symbol."""
        return {self.function_name(i): i for i in range(self._view.counts.functions)}

    def function_name(self, number: int) -> str:
        return self._text(self._view.functions[number].name)

    def _function(self, number: int) -> Function:
        record = self._view.functions[number]
        loops = tuple(
            SourceLoop(
                i, self._position(self._view.loops[i].place), self._code(self._view.loops[i])
            )
            for i in _range(record.loops)
        )
        names = self._text(record.name), self._text(record.source_name)
        return Function(*names, bool(record.is_shared), self._code(record), loops)

    @cached_property
    def with_loops(self) -> list[str]:
        """The symbols of the user's functions that hold a loop."""
        records = _items(self._view.functions, self._view.counts.functions)
        return [self._text(f.name) for f in records if f.loops.count and not f.is_system]

    def ordinary_sites(self, code: Code) -> list[int]:
        """The sites that the code's structure vouches for."""
        view = self._view
        return [i for i in code.sites if not view.blocks[view.sites[i].block].is_exceptional]

    def site(self, number: int) -> tuple[str, Position]:
        record = self._view.sites[number]
        return self.function_name(record.function), self._position(record.place)

    @cached_property
    def storages(self) -> list[Storage]:
        return [
            Storage(_STORAGE_KINDS[s.kind], self._text(s.name), self._text(s.function_name), s.line)
            for s in _items(self._view.storages, self._view.counts.storages)
        ]

    def is_call(self, site: int) -> bool:
        return bool(self._view.sites[site].kind == c.PCC_CALL)

    def is_static(self, storage: int) -> bool:
        return bool(self._view.storages[storage].kind == c.PCC_STATIC)


@dataclass(frozen=True, slots=True)
class Summary:
    """A loop's totals. `callees` are (unit, function) numbers, `dependences` C records."""

    entries: int
    iterations: int
    longest: int
    early_exits: int
    cycles: float
    instructions: float
    callees: list[tuple[int, int]]
    unseen: list[str]
    dependences: Any


@dataclass(frozen=True, slots=True, eq=False)
class Build:
    """All runs of one program."""

    handle: Any
    number: int
    units: tuple[Unit, ...]
    cycles: float

    def summary(self, unit: Unit, loop: SourceLoop) -> Summary:
        found = c.pcc_profile_loop(self.handle, self.number, self.units.index(unit), loop.number)
        return Summary(
            *(found.entries, found.iterations, found.longest, found.early_exits),
            *(found.cycles, found.instructions),
            [(item.unit, item.index) for item in _items(found.callees, found.callee_count)],
            [os.fsdecode(ffi.string(name)) for name in _items(found.unseen, found.unseen_count)],
            found.dependences[0 : found.dependence_count] if found.dependence_count else (),
        )

    def muted_functions(self) -> set[str]:
        """Those that ever ran where the profiler does not follow, as on another thread."""
        return {
            name
            for index, unit in enumerate(self.units)
            for name, number in unit.numbers.items()
            if c.pcc_profile_ran_muted(self.handle, self.number, index, number)
        }


class Reader:
    def __init__(self) -> None:
        self._handle = ffi.gc(c.pcc_profile_new(), c.pcc_profile_free)

    def add_run(self, contents: bytes) -> None:
        """Raises IrgraphError, with the cause, if this is no whole profile."""
        if complaint := c.pcc_profile_add_run(self._handle, contents, len(contents)):
            raise IrgraphError(ffi.string(complaint).decode())

    def unit_of(self, module: Module) -> Unit:
        """What profiling this module now would record about it."""
        description = module.profile_unit()
        view = c.pcc_profile_keep_unit(self._handle, description, len(description))
        if not view:
            raise IrgraphError("the profile reader rejects the description of the source")
        return Unit(view, self._handle)

    def builds(self) -> list[Build]:
        """No run may be added afterwards."""
        return [
            Build(self._handle, i, tuple(self._units(i)), c.pcc_profile_cycles(self._handle, i))
            for i in range(c.pcc_profile_builds(self._handle))
        ]

    def _units(self, build: int) -> Iterator[Unit]:
        for number in count():
            if not (view := c.pcc_profile_unit(self._handle, build, number)):
                return
            yield Unit(view, self._handle)
