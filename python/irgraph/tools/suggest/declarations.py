"""The names that a file declares and where each is in scope, read from its tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from irgraph.tools.suggest.lexing import Kind
from irgraph.tools.suggest.outline import Outline

Role = Literal["var", "arr", "func", "type", "macro"]

_TYPES = frozenset(
    b"void char short int long float double signed unsigned bool _Bool auto wchar_t _Complex"
    b" __int128 char8_t char16_t char32_t".split()
)
_QUALIFIERS = frozenset(
    b"const volatile static extern register inline constexpr typedef typename mutable restrict"
    b" __restrict __restrict__ virtual explicit thread_local _Thread_local __shared__ __global__"
    b" __device__ __host__ __constant__ __forceinline__ __kernel __global __local".split()
)
_TAGS = frozenset({b"struct", b"class", b"union", b"enum"})
_POINTERS = frozenset({b"*", b"&", b"&&"})
_AFTER_NAME = frozenset({b"=", b";", b",", b"[", b"(", b"{", b":", b")", b""})
_NOT_IN_ARGUMENTS = frozenset({b";", b"{", b"}", b"&&", b"||", b"=", b")", b"]", b"?"})
_ANGLES = {b"<": 1, b">": -1, b">>": -2, b">>>": -3}
_LONGEST_ARGUMENTS = 80


@dataclass(frozen=True, slots=True)
class Declaration:
    """The name is token `at`, and is in scope from there until token `end`."""

    name: bytes
    role: Role
    at: int
    end: int
    is_static: bool = False


def declarations(outline: Outline) -> list[Declaration]:
    words, tokens = outline.words, outline.tokens
    found: list[Declaration] = []
    ends = [len(words)]  # of the open braces
    starts_statement = True
    for at, word in enumerate(words):
        if not word:
            if at >= 2 and tokens[at - 2].first and tokens[at - 1].text == b"define":
                found.append(Declaration(tokens[at].text, "macro", at, len(words)))
            continue
        while len(ends) > 1 and ends[-1] <= at:
            ends.pop()
        if starts_statement:
            found += _declared(outline, at, ends[-1])
        starts_statement = word in (b";", b"{", b"}", b":")
        if word == b"{":
            found += _enumerators(outline, at, ends[-1])
            ends.append(outline.past(at))
        elif word == b"(":
            found += _in_parentheses(outline, at)
        elif word in _TAGS and _is_name(outline, at + 1) and outline.word(at + 2) in (b"{", b":"):
            found.append(Declaration(words[at + 1], "type", at + 1, ends[-1]))
    return found


def _is_name(outline: Outline, at: int) -> bool:
    word = outline.word(at)
    return bool(word) and outline.tokens[at].kind is Kind.NAME and word not in _QUALIFIERS


def _enumerators(outline: Outline, brace: int, end: int) -> Iterator[Declaration]:
    if b"enum" in outline.words[max(brace - 2, 0) : brace]:
        for at in outline.outermost(brace + 1, outline.past(brace)):
            if outline.word(at - 1) in (b"{", b",") and _is_name(outline, at):
                yield Declaration(outline.words[at], "var", at, end)


def _in_parentheses(outline: Outline, opener: int) -> Iterator[Declaration]:
    """A loop's own variables, or the parameters of a function or a lambda."""
    before, after = outline.word(opener - 1), outline.past(opener)
    if before == b"for":
        yield from _declared(outline, opener + 1, outline.statement_end(opener - 1))
    elif before not in (b"if", b"while", b"switch"):
        while outline.word(after) in (b"const", b"noexcept", b"mutable", b"override"):
            after += 1
        if outline.word(after) == b"{":
            for at in outline.outermost(opener + 1, after):
                if outline.word(at - 1) in (b"(", b","):
                    yield from _declared(outline, at, outline.past(after), several=False)


def _declared(
    outline: Outline, start: int, end: int, several: bool = True
) -> Iterator[Declaration]:
    at = _past_type(outline, start)
    specifiers = outline.words[start:at]
    while specifiers:
        is_pointer = False
        while outline.word(at) in _POINTERS or outline.word(at) in _QUALIFIERS:
            is_pointer |= outline.words[at] == b"*"
            at += 1
        # As in `double (*rows)[8]`; but `free(*p)` is a call.
        is_grouped = outline.words[at : at + 2] == [b"(", b"*"] and specifiers[-1] in _TYPES
        name = at + 2 * is_grouped
        following = outline.word(name + 1)
        if not _is_name(outline, name) or following not in _AFTER_NAME:
            return
        role: Role = "arr" if is_pointer or is_grouped or following == b"[" else "var"
        if b"typedef" in specifiers:
            role = "type"
        elif following == b"(" and _has_parameters(outline, name + 1):
            role = "func"
        yield Declaration(outline.words[name], role, name, end, b"static" in specifiers)
        rest = outline.outermost(at, len(outline.words))
        stops = (b",", b";", b")", b"}", *([b"{"] if role == "func" else []))
        at = next((each for each in rest if outline.words[each] in stops), -1)
        if not several or outline.word(at) != b",":
            return
        at += 1


def _has_parameters(outline: Outline, opener: int) -> bool:
    """Otherwise the parentheses hold a constructor's arguments."""
    first = outline.word(opener + 1)
    is_defined = outline.word(outline.past(opener)) in (b"{", b"const")
    return is_defined or first == b")" or first in _TYPES or first in _QUALIFIERS


def _past_type(outline: Outline, start: int) -> int:
    """Past the type and qualifiers at `start`, or `start` if no type stands there."""
    at, has_type = start, False
    while True:
        word = outline.word(at)
        if word in _QUALIFIERS or word in _TYPES:
            has_type |= word in _TYPES
            at += 1
        elif word in _TAGS:
            at += 1 + _is_name(outline, at + 1)
            at, has_type = outline.past(at) if outline.word(at) == b"{" else at, True
        elif not has_type and _is_name(outline, at):
            at = _past_arguments(outline, at + 1)
            has_type = outline.word(at) != b"::"
            at += not has_type
        else:
            return at if has_type else start


def _past_arguments(outline: Outline, start: int) -> int:
    """Past a template's arguments, if they start there."""
    if outline.word(start) != b"<":
        return start
    depth = 0
    for at in outline.outermost(start, start + _LONGEST_ARGUMENTS):
        if outline.words[at] in _NOT_IN_ARGUMENTS:
            break
        depth += _ANGLES.get(outline.words[at], 0)
        if depth <= 0:
            return at + 1
    return start
