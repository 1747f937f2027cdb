"""The code under a folder, from source files and from tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest import libclang
from irgraph.tools.suggest.document import Document
from irgraph.training.source import tables

_LARGEST = 200_000  # bytes: more is generated code or data


@dataclass(frozen=True, slots=True)
class Unit:
    """A file or a table's row. A row's loop is put in a function of its own."""

    path: Path
    text: bytes
    cxx: bool
    is_loop: bool = False

    def document(self) -> Document:
        return Document(self.text, cxx=self.cxx)


def files_under(root: Path) -> list[Path]:
    """`root` may be one file."""
    suffixes = libclang.SUFFIXES | tables.SUFFIXES
    paths = [root] if root.is_file() else sorted(root.rglob("*"))
    found = [path for path in paths if path.suffix in suffixes and path.is_file()]
    if not found:
        raise IrgraphError(f"{root} holds no C or C++ source, and no table")
    return found


def units(roots: Iterable[Path]) -> list[Unit]:
    """Each text once."""
    found: dict[bytes, Unit] = {}
    for unit in (unit for root in roots for path in files_under(root) for unit in _units_of(path)):
        found.setdefault(b"".join(unit.text.split()), unit)
    return list(found.values())


def _units_of(path: Path) -> Iterator[Unit]:
    if path.suffix in tables.SUFFIXES:
        for row in tables.read_table(path):
            if isinstance(row, tables.Loop):
                yield Unit(path, b"void f() {\n%b\n%b\n}\n" % (row.pragma, row.code), True, True)
            else:
                yield Unit(path, row.full, False)
    elif path.stat().st_size <= _LARGEST:
        yield Unit(path, path.read_bytes(), libclang.is_cxx(path))
