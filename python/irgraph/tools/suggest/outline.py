"""Functions, statements and the places between them, found from brackets and keywords alone.

A parser drops what it cannot type. This keeps going where headers or closing braces are missing.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from irgraph.tools.suggest.lexing import Kind, Token

_OPENERS = {b")": b"(", b"]": b"[", b"}": b"{"}
_CONTROL = frozenset({b"for", b"while", b"switch", b"if"})
_CONTAINERS = frozenset({b"namespace", b"extern", b"class", b"struct"})
_BLOCK_AFTER = frozenset(
    {b")", b";", b"{", b"}", b":", b"]", b"", b"else", b"do", b"try", b"const", b"mutable"}
    | {b"noexcept", b"override"}
)


@dataclass(frozen=True, slots=True)
class Function:
    """Indices of its first token and its opening brace, and the one past its end."""

    name: bytes
    start: int
    body: int
    end: int


class Outline:
    """`words` has each token's text, or nothing for a token of a directive."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.words = [b"" if token.directive else token.text for token in tokens]
        self.partners = _partners(self.words)

    def word(self, at: int) -> bytes:
        return self.words[at] if 0 <= at < len(self.words) else b""

    def past(self, at: int) -> int:
        """Past the group that opens at `at`, or past any other token."""
        return min(max(self.partners.get(at, at), at) + 1, len(self.words))

    def outermost(self, start: int, end: int) -> Iterator[int]:
        """The tokens between, with each group of brackets shown by its opener."""
        while start < min(end, len(self.words)):
            yield start
            start = self.past(start)

    def next_code(self, at: int) -> int:
        """The first token from `at` on that is in no directive."""
        while at < len(self.words) and not self.words[at]:
            at += 1
        return at

    def previous_code(self, at: int) -> int:
        """The last token before `at` that is in no directive, or -1."""
        at -= 1
        while at >= 0 and not self.words[at]:
            at -= 1
        return at

    def statement_end(self, at: int) -> int:
        """Past the statement that starts at `at`."""
        open_ones: list[bytes] = []
        while True:
            at = self.next_code(at)
            word = self.word(at)
            if word in _CONTROL or word == b"do":
                open_ones.append(word)
                at += 1 + (self.word(at + 1) == b"constexpr")
                at = self.past(at) if word != b"do" and self.word(at) == b"(" else at
                continue
            at = self.past(at) if word == b"{" else self._simple_end(at)
            while open_ones:
                keyword, following = open_ones.pop(), self.next_code(at)
                if keyword == b"do" and self.word(following) == b"while":
                    at = self._simple_end(following)
                elif keyword == b"if" and self.word(following) == b"else":
                    at = following + 1
                    break
            else:
                return min(at, len(self.words))

    def _simple_end(self, start: int) -> int:
        for at in self.outermost(start, len(self.words)):
            if self.words[at] in (b";", b"}"):
                return at + (self.words[at] == b";")
        return len(self.words)

    def opens_block(self, at: int) -> bool:
        """Whether the brace at `at` holds statements, and not values or members."""
        return self.word(self.previous_code(at)) in _BLOCK_AFTER

    def is_sole_body(self, at: int) -> bool:
        """Whether a statement at `at` is the whole body of an `if`, an `else` or a loop."""
        before = self.previous_code(at)
        if self.word(before) == b")":
            return self.word(self.partners.get(before, 0) - 1) in _CONTROL
        return self.word(before) in (b"else", b"do")

    def places(self, function: Function) -> list[int]:
        """The tokens that start a line, and before which a statement or a pragma can stand."""
        found = []
        in_block = [True]
        for at in range(function.body + 1, function.end):
            word = self.words[at]
            if self.tokens[at].first and in_block[-1] and self._follows_statement(at):
                found.append(at)
            if word in (b"(", b"[", b"{"):
                in_block.append(word == b"{" and self.opens_block(at))
            elif word in _OPENERS and len(in_block) > 1:
                in_block.pop()
        return found

    def _follows_statement(self, at: int) -> bool:
        before = self.previous_code(at)
        if self.word(before) == b"}":
            return self.words[at] not in (b";", b",", b")", b"else", b"catch")
        return self.word(before) in (b";", b"{", b":") or self.is_sole_body(at)

    def token_on(self, line: int) -> int:
        """The first token on that line or after it."""
        return bisect_left(self.tokens, line, key=lambda token: token.line)

    def function_at(self, at: int) -> Function | None:
        return next((each for each in self.functions if each.start <= at < each.end), None)

    @cached_property
    def functions(self) -> list[Function]:
        """Those with a body, inside classes and namespaces too. One left open runs to the end."""
        found = []
        head: list[int] = []
        at = 0
        while at < len(self.words):
            word, following = self.words[at], self.past(at)
            if word == b"{":
                heading = [self.words[each] for each in head]
                if name := self._function_name(head):
                    found.append(Function(name, head[0], at, following))
                elif _CONTAINERS.intersection(heading) and b"=" not in heading[-1:]:
                    following = at + 1
            if word in (b";", b"{", b"}") or (word == b":" and len(head) == 1):
                head = []
            elif word:
                head.append(at)
            at = following
        return found

    def _function_name(self, head: Sequence[int]) -> bytes:
        name = b""
        for at in head:
            word, before = self.words[at], self.word(at - 1)
            if word == b"operator" or (word == b":" and name):
                return name or word
            if word == b"=" and self.words[head[0]] != b"template":
                return b""
            is_named = before and self.tokens[at - 1].kind is Kind.NAME
            if word == b"(" and (is_named or before == b">"):
                name = before
        return name


def _partners(words: Sequence[bytes]) -> dict[int, int]:
    """Each bracket's other half. One left open ends with the braces around it, or the file."""
    partners: dict[int, int] = {}
    waiting: list[int] = []
    for at, word in enumerate(words):
        if word in (b"(", b"[", b"{"):
            waiting.append(at)
        elif word in _OPENERS:
            while word == b"}" and waiting and words[waiting[-1]] != b"{":
                partners[waiting.pop()] = at - 1
            if waiting and words[waiting[-1]] == _OPENERS[word]:
                partners[at] = waiting.pop()
                partners[partners[at]] = at
    return partners | dict.fromkeys(waiting, len(words))
