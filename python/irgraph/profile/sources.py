"""Checks whether a profiled program's other source files have changed, and recompiles them."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from irgraph._native import Module
from irgraph.profile.library import Reader, Unit
from irgraph.support.errors import IrgraphError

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
