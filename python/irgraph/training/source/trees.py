"""The code under a folder, from source files and from tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest import libclang
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.outline import Function
from irgraph.training.source import tables

_LARGEST = 200_000  # bytes: more is generated code or data
_RUN = 12  # tokens
_COPIED_SHARE = 0.6
_COPIED_STRETCH = 48  # runs in a row: a test set's loop inside a longer function
_SKIPPED = frozenset({b"", b"(", b")", b"{", b"}"})
_FACTORS = np.random.default_rng(0).integers(0, 2**64, _RUN, np.uint64) | np.uint64(1)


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


class Originals:
    """Finds functions that copy a test set, by runs of tokens, whatever their layout."""

    def __init__(self, documents: Iterable[Document]) -> None:
        runs = [_runs(document.outline.words) for document in documents]
        self._runs = np.unique(np.concatenate([np.zeros(1, np.uint64), *runs]))

    def copies_in(self, document: Document) -> list[Function]:
        words = document.outline.words
        return [f for f in document.outline.functions if self._is_copy(words[f.body : f.end])]

    def _is_copy(self, words: Sequence[bytes]) -> bool:
        runs = _runs(words)
        seen = self._runs[self._runs.searchsorted(runs, "right") - 1] == runs
        return (
            bool(seen.sum() > _COPIED_SHARE * len(runs))
            or b"\1" * _COPIED_STRETCH in seen.tobytes()
        )


def _runs(words: Sequence[bytes]) -> NDArray[np.uint64]:
    codes = np.array([crc32(word) for word in words if word not in _SKIPPED], np.uint64)
    return np.correlate(codes, _FACTORS) if len(codes) >= _RUN else codes[:0]
