"""Drops a model's suggestion that cannot be right where it stands."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.suggestion import Framework, Suggestion

_LOOP_CONSTRUCTS = frozenset({b"for", b"simd", b"distribute", b"taskloop", b"loop"})
_STANDALONE = frozenset(
    b"barrier taskwait taskyield flush cancel cancellation update enter exit".split()
)
_COLLAPSE = re.compile(rb"\bcollapse\s*\(")
_COMMENT = re.compile(rb"/\*.*?\*/|//(?:\\[ \t]*(?:\r\n|\r|\n)|[^\r\n])*", re.S)
_CONTINUED = re.compile(rb"\\[ \t]*(?:\r\n|\r|\n)\Z")
_PRAGMA_FAMILIES = frozenset(b"omp acc unroll nounroll ivdep simd clang GCC".split())


def fits(document: Document, suggestion: Suggestion) -> bool:
    """Whether its brackets pair, its names are in scope, and the next statement keeps its role."""
    outline, own = document.outline, Document(suggestion.directive, cxx=document.cxx)
    at = outline.token_on(suggestion.line)
    words = [token.text for token in own.tokens]
    if any(words.count(pair[:1]) != words.count(pair[1:]) for pair in (b"()", b"[]", b"{}")):
        return False
    if not takes_new_line(document, suggestion.line) or _is_under_pragma(document, at):
        return False
    if suggestion.framework is not Framework.OPENMP:
        is_placed = words[-1:] == [b";"] and not outline.is_sole_body(at)
    elif is_for_loop(suggestion):
        is_placed = outline.word(at) == b"for" and not document.tokens[at - 1].directive
    else:
        is_placed = words[:3] == [b"#", b"pragma", b"omp"] and (
            outline.word(outline.next_code(at)) not in (b"}", b"")
            if _STANDALONE.isdisjoint(_constructs(suggestion.directive))
            else not outline.is_sole_body(at)
        )
    return is_placed and all(
        _is_known(document, word, at, is_member=words[n - 1] in (b".", b"->", b"::"))
        for n, word in enumerate(words)
        if own.own[n] and word in own.names and word not in own.declared
    )


def takes_new_line(document: Document, line: int) -> bool:
    """Not if the line starts inside a comment or a token, or continues the one above."""
    starts, at = _line_starts(document.text), document.outline.token_on(line)
    after = document.tokens[at - 1].end if at else 0
    if not 0 < line < len(starts) or after > starts[line - 1]:
        return False
    gap = document.text[after : starts[line - 1]]
    return b"/*" not in _COMMENT.sub(b"", gap) and not _CONTINUED.search(gap)


def is_for_loop(suggestion: Suggestion) -> bool:
    constructs = _constructs(suggestion.directive)
    return suggestion.framework is Framework.OPENMP and not _LOOP_CONSTRUCTS.isdisjoint(constructs)


def collapses(suggestion: Suggestion) -> bool:
    """Whether it threads the loops inside its own too."""
    return _COLLAPSE.search(suggestion.directive) is not None


def lines_of(document: Document, line: int) -> range:
    """Those of the statement that starts on `line`."""
    end = document.outline.statement_end(document.outline.token_on(line))
    return range(line, document.tokens[end - 1].line + 1)


@lru_cache(1)
def _line_starts(text: bytes) -> Sequence[int]:
    return list(accumulate(map(len, text.splitlines(keepends=True)), initial=0))


def _constructs(directive: bytes) -> list[bytes]:
    return directive.partition(b"(")[0].split()


def _is_under_pragma(document: Document, at: int) -> bool:
    """Whether the directive above token `at` counts on what stands there now."""
    start = at - 1
    while start > 0 and document.tokens[start].directive and not document.tokens[start].first:
        start -= 1
    words = [token.text for token in document.tokens[max(start, 0) : at]]
    if words[:2] != [b"#", b"pragma"] or _PRAGMA_FAMILIES.isdisjoint(words[2:3]):
        return False
    binds = words[2] == b"omp" or document.outline.word(at) == b"for"
    return binds and _STANDALONE.isdisjoint(_constructs(b" ".join(words)))


def _is_known(document: Document, name: bytes, at: int, *, is_member: bool) -> bool:
    """A name that the file uses and never declares comes from a header."""
    if name in document.declared and not is_member:
        return document.declaration(name, at) is not None
    return name in document.names
