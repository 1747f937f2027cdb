"""Finds each framework's directives and calls in a file, and takes them out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.suggestion import Framework

_LONGEST = 80  # tokens: more is a lambda with the program's own work in it
_NOT_SIMPLE = frozenset(b"if else for while do switch case default return try { } ;".split())

_MENTIONS = {
    Framework.OPENMP: re.compile(rb"\bpragma\s+omp\b|\bomp\.h\b"),
    Framework.MPI: re.compile(rb"\bMPI_[A-Z]|\bmpi\.h\b"),
    Framework.CUDA: re.compile(rb"\bcuda([A-Z]|\.h|_runtime)|\b__(global|device)__\b"),
    Framework.SYCL: re.compile(rb"\bsycl(::|\.hpp|;)"),
    Framework.OPENCL: re.compile(rb"\bcl_(int|mem|kernel)\b|\b__kernel\b|CL/(open)?cl\.h"),
    Framework.TBB: re.compile(rb"\btbb(::|/|;)"),
}
# These match a statement's tokens with a space before and after each.
_CALLS = {
    Framework.MPI: re.compile(rb" (MPI_[A-Z][a-z]\w*) \( "),
    Framework.CUDA: re.compile(
        rb" (<<<) | (cuda[A-Z]\w*|__sync(?:threads|warp)|__threadfence\w*|atomic[A-Z]\w+) \( "
    ),
    Framework.OPENCL: re.compile(rb" (cl[A-Z][a-z]\w+|barrier(?= \( CLK_)|enqueue[A-Z]\w+) \( "),
    Framework.TBB: re.compile(
        rb" (parallel_[a-z_]+|make_edge|(?<=\. )(?:run|run_and_wait|wait|wait_for_all|try_put"
        rb"|execute|enqueue|activate)) \( "
    ),
    Framework.SYCL: re.compile(
        rb" (malloc_(?:device|shared|host)|group_barrier|(?<=sycl :: )free|(?<=\. )(?:submit|wait"
        rb"|wait_and_throw|parallel_for|single_task|memcpy|memset|fill|copy|barrier|depends_on"
        rb"|prefetch)) [(<] "
    ),
}
_SELF_EVIDENT = (Framework.MPI, Framework.CUDA, Framework.OPENCL)


@dataclass(frozen=True, slots=True)
class Written:
    """The tokens from `start` to `end`, which fill whole lines. `name` is the function called."""

    framework: Framework
    name: bytes
    start: int
    end: int


def mentioned(text: bytes) -> set[Framework]:
    return {framework for framework, pattern in _MENTIONS.items() if pattern.search(text)}


def call_in(words: Sequence[bytes], among: Iterable[Framework]) -> tuple[Framework, bytes] | None:
    statement = b" %b " % b" ".join(words)
    for framework in among:
        if found := _CALLS[framework].search(statement):
            return framework, found[found.lastindex or 0]
    return None


def written_directives(document: Document) -> list[Written]:
    """OpenMP's pragmas, and statements that call one of the other frameworks, inside functions."""
    used = mentioned(document.text)
    among = [each for each in _CALLS if each in used or each in _SELF_EVIDENT]
    declared = {each.at for same in document.declared.values() for each in same}
    found: list[Written] = []
    for function in document.outline.functions:
        for at in document.outline.places(function):
            if not found or at >= found[-1].end:
                found += _starting_at(document, at, among, declared)
    return found


def _starting_at(
    document: Document, start: int, among: Sequence[Framework], declared: set[int]
) -> Iterator[Written]:
    tokens, outline = document.tokens, document.outline
    if tokens[start].directive:
        end = next((at for at in range(start + 1, len(tokens)) if tokens[at].first), len(tokens))
        if [token.text for token in tokens[start + 1 : start + 3]] == [b"pragma", b"omp"]:
            yield Written(Framework.OPENMP, b"omp", start, end)
    elif outline.words[start] not in _NOT_SIMPLE:
        end = outline.statement_end(start)
        words = outline.words[start:end]
        fills_lines = words[-1] == b";" and (end == len(tokens) or tokens[end].first)
        # Without a declaration, the rest of the function would lack a variable.
        is_removable = all(words) and declared.isdisjoint(outline.outermost(start, end))
        fits = fills_lines and is_removable and len(words) <= _LONGEST
        if fits and (call := call_in(words, among)):
            yield Written(*call, start, end)


def without(document: Document, directives: Sequence[Written]) -> tuple[bytes, list[int]]:
    """The text without their lines, and for each the line of it before which it stood."""
    lines, tokens = document.text.splitlines(keepends=True), document.tokens
    kept = [True] * len(lines)
    starts = [0, *accumulate(map(len, lines))]
    for each in directives:
        first, last = tokens[each.start], tokens[each.end - 1]
        kept[first.line - 1 : last.line] = [False] * (last.line - first.line + 1)
        # A comment that begins or ends on these lines keeps its other half.
        before = document.text[starts[first.line - 1] : first.start]
        after = document.text[last.end : starts[last.line]]
        if before.count(b"*/") > before.count(b"/*"):
            lines[first.line - 1], kept[first.line - 1] = before + b"\n", True
        if after.count(b"/*") > after.count(b"*/"):
            lines[last.line - 1], kept[last.line - 1] = after, True
    numbers = list(accumulate(kept, initial=1))
    text = b"".join(line for line, is_kept in zip(lines, kept, strict=True) if is_kept)
    return text, [numbers[tokens[each.start].line] for each in directives]
