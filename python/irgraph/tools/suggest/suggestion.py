"""A line of parallel code that could be added to a file, and the file with such lines added."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

_LINE_END = re.compile(rb"\r\n|\r|\n")
SUREST = 0.99  # of the scores of what is not proved


class Framework(StrEnum):
    OPENMP = "openmp"
    MPI = "mpi"
    CUDA = "cuda"
    SYCL = "sycl"
    OPENCL = "opencl"
    TBB = "tbb"


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`directive` goes in front of `line`, which counts from 1. Those for a line keep their order.

    `score` is 1 for what analysis has proved, and otherwise a rough measure of confidence.
    """

    line: int
    framework: Framework
    directive: bytes
    score: float = 1.0


def inserted(text: bytes, suggestions: Iterable[Suggestion]) -> bytes:
    """Every byte of `text` stays. New lines take its indentation and its line ends."""
    body = text.removeprefix(BOM_UTF8)
    lines = body.splitlines(keepends=True)
    additions = defaultdict(list)
    for each in suggestions:
        additions[each.line].append(new_lines(lines, each))
    pieces = (piece for n, line in enumerate(lines, 1) for piece in (*additions[n], line))
    return text[: len(text) - len(body)] + b"".join(pieces)


def new_lines(lines: Sequence[bytes], suggestion: Suggestion) -> bytes:
    """What goes in front of the suggestion's line. `lines` have their ends."""
    at = suggestion.line - 1
    found = _LINE_END.search(lines[at]) or _LINE_END.search(lines[0])
    newline = found[0] if found else b"\n"
    indent = b"" if suggestion.directive.startswith(b"#include") else _indent(lines, at)
    return b"".join(indent + line + newline for line in suggestion.directive.splitlines())


def _indent(lines: Sequence[bytes], at: int) -> bytes:
    """That of the next statement, or of the last one if the block ends here."""

    def of(line: bytes) -> bytes:
        return line[: len(line) - len(line.lstrip(b" \t"))]

    def is_code(line: bytes) -> bool:
        return line.lstrip()[:1] not in (b"", b"#")

    following = next(filter(is_code, lines[at:]), b"")
    if not following.lstrip().startswith(b"}"):
        return of(following)
    last = next(filter(is_code, reversed(lines[:at])), b"")
    return of(last) if len(of(last)) > len(of(following)) else of(following) + b"  "
