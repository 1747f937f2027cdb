"""X-SBT: a syntax tree as XML-like tags, down to expressions and without their tokens."""

from collections.abc import Iterator

from irgraph.tools.suggest.lexing import Kind
from irgraph.tools.suggest.outline import Function, Outline

_NESTING = ("block", "if", "for", "while", "do", "switch")
_KEYWORDS = ("else", "return", "break", "continue", "case")
_EXPRESSIONS = ("statement", "call", "assignment", "update", "subscript")
TAGS = (
    *(f"<{name}>" for name in _NESTING),
    *(f"</{name}>" for name in _NESTING),
    *(f"<{name}/>" for name in (*_KEYWORDS, *_EXPRESSIONS)),
)

ASSIGNMENTS = frozenset(b"= += -= *= /= %= &= |= ^= <<= >>=".split())
_OPENERS = {name.encode(): name for name in _NESTING[1:]} | {b"{": "block"}
_LEAVES = (
    {name.encode(): name for name in _KEYWORDS}
    | dict.fromkeys(ASSIGNMENTS, "assignment")
    | {b"++": "update", b"--": "update", b"[": "subscript", b";": "statement"}
)


def tags(outline: Outline, function: Function) -> list[tuple[int, str]]:
    """In the order of the text, each with the index of the token at which it stands."""
    found = sorted(_tags(outline, function), key=lambda each: each[:2])
    return [(at, tag) for at, _, tag in found]


def _tags(outline: Outline, function: Function) -> Iterator[tuple[int, int, str]]:
    """The middle number puts the tags of one token in order: inner nodes close first."""
    for at in range(function.body, function.end):
        word = outline.words[at]
        if word in _OPENERS and (word != b"{" or outline.opens_block(at)):
            yield at, 0, f"<{_OPENERS[word]}>"
            yield outline.statement_end(at) - 1, function.end - at, f"</{_OPENERS[word]}>"
        elif word in _LEAVES:
            yield at, 0, f"<{_LEAVES[word]}/>"
        elif word == b"(" and outline.tokens[at - 1].kind is Kind.NAME:
            yield at - 1, 0, "<call/>"
