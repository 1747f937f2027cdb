"""Parses a file's text with libclang, whatever errors it holds."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from clang import cindex

from irgraph.support import installation, toolchain
from irgraph.support.errors import IrgraphError

SUFFIXES = frozenset(
    {".c", ".C", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".cu", ".cl"}
    | {".h", ".hh", ".hpp", ".hxx", ".cuh"}
)
# Index.h has these, and the bindings do not.
_KEEP_GOING, _SINGLE_FILE = 0x200, 0x400
_ALL_ERRORS = "-ferror-limit=0"


def is_cxx(path: Path) -> bool:
    """A header is taken for C++, which holds nearly all of C."""
    return path.suffix not in (".c", ".cl")


@cache
def _index() -> cindex.Index:
    cindex.Config.set_library_file(str(toolchain.libclang()))
    return cindex.Index.create()


def parse(path: Path, text: bytes, flags: Sequence[str] = ()) -> cindex.TranslationUnit:
    """With its headers, as far as they are found. `text` stands for the file's contents."""
    # clang never gets past some OpenMP clauses that it does not know, and here keeps every error.
    return _parse_in_place(path, text, [*flags, "-fno-openmp", _ALL_ERRORS], _KEEP_GOING)


def parse_strictly(path: Path, text: bytes, flags: Sequence[str]) -> cindex.TranslationUnit:
    """With OpenMP on. Only the first error is kept. It may never return."""
    return _parse_in_place(path, text, [*flags, "-fopenmp", "-ferror-limit=1"], 0)


def parse_alone(text: bytes, *, cxx: bool) -> cindex.TranslationUnit:
    """Without headers, so that the result is quick and the same on every machine."""
    flags = ["-xc++", "-std=gnu++20"] if cxx else ["-xc", "-std=gnu17"]
    quiet = ["-w", "-fno-spell-checking", "-nostdinc", _ALL_ERRORS]
    return _parse(Path("/unit"), text, [*flags, *quiet], _KEEP_GOING | _SINGLE_FILE)


def errors(unit: cindex.TranslationUnit) -> list[str]:
    """In clang's words."""
    return [str(each) for each in unit.diagnostics if each.severity >= cindex.Diagnostic.Error]


def _parse_in_place(
    path: Path, text: bytes, flags: Sequence[str], options: int
) -> cindex.TranslationUnit:
    builtins = toolchain.llvm_prefix() / "lib" / "clang" / str(installation.LLVM_MAJOR)
    return _parse(path.absolute(), text, [f"-resource-dir={builtins}", *flags], options)


def _parse(path: Path, text: bytes, flags: Sequence[str], options: int) -> cindex.TranslationUnit:
    name, words = os.fsencode(path), [os.fsencode(flag) for flag in flags]
    try:
        return _index().parse(name, words, [(name, text)], options)
    except cindex.TranslationUnitLoadError as error:
        raise IrgraphError(f"libclang cannot read {path} with these flags") from error
