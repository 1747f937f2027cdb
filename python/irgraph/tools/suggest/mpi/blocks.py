"""A function's statements as a tree, and the lines between them that can take another."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Flag

from irgraph.tools.suggest.outline import Outline

_LOOPS = (b"for", b"while", b"do")
_DEEPEST = 80


class Who(Flag):
    ROOT = 1
    WORKERS = 2
    ALL = 3


@dataclass(eq=False, slots=True)
class Block:
    """The tokens inside braces, or a body without any. `who` are the ranks that get here."""

    owner: "Statement | None"
    start: int
    end: int
    is_braced: bool = True
    who: Who = Who.ALL
    statements: "list[Statement]" = field(default_factory=list)

    def walk(self) -> "Iterator[Statement]":
        for statement in self.statements:
            yield statement
            for block in statement.blocks:
                yield from block.walk()

    def outward(self) -> "Iterator[Block]":
        yield self
        if self.owner:
            yield from self.owner.block.outward()

    @property
    def is_shared(self) -> bool:
        """Whether all ranks run it equally often."""
        return self.who is Who.ALL and not (self.owner and self.owner.varies)

    def holds(self, at: int) -> bool:
        return self.start <= at <= self.end

    def gaps(self, after: int, before: int) -> list[int]:
        """Where a statement could start that follows token `after` and precedes `before`."""
        if self.statements and not self.is_braced:
            return []
        edges = [self.start, *(each.end for each in self.statements)]
        return [at for at in edges if after < at <= before]


@dataclass(eq=False, slots=True)
class Statement:
    """`head` is what it evaluates itself: a condition, or all of a simple statement."""

    keyword: bytes  # of a compound statement
    first: bytes  # its first word, without `std::`
    start: int
    end: int
    head: range
    block: Block
    blocks: list[Block] = field(default_factory=list)
    varies: bool = False  # from rank to rank

    def around(self) -> "list[Statement]":
        """Itself, then those that enclose it."""
        return [self, *(each.owner for each in self.block.outward() if each.owner)]

    @property
    def top(self) -> "Statement":
        return self.around()[-1]

    def loops(self) -> "list[Statement]":
        return [each for each in self.around() if each.keyword in _LOOPS]


def body(outline: Outline, start: int, owner: Statement | None = None, depth: int = 0) -> Block:
    at = outline.next_code(start)
    if outline.word(at) != b"{":
        block = Block(owner, start, start, is_braced=False)
        if outline.word(at) not in (b"else", b"}", b""):
            block.statements.append(_statement(outline, at, block, depth))
            block.end = block.statements[0].end
        return block
    block = Block(owner, at + 1, min(outline.partners[at], len(outline.words)))
    at += 1
    while (at := outline.next_code(at)) < block.end:
        block.statements.append(_statement(outline, at, block, depth))
        at = max(block.statements[-1].end, at + 1)
    return block


def _statement(outline: Outline, start: int, block: Block, depth: int) -> Statement:
    word = outline.words[start]
    has_head = word in (b"if", b"for", b"while", b"switch") and outline.word(start + 1) == b"("
    if depth > _DEEPEST or not (has_head or word in (b"{", b"do")):
        end = outline.statement_end(start)
        return Statement(
            b"", outline.word(start + 2 * (word == b"std")), start, end, range(start, end), block
        )
    at = outline.past(start + 1) if has_head else start + (word == b"do")
    statement = Statement(word, word, start, at, range(start + 2, at - 1), block)
    for follower in (b"else" if word == b"if" else None, None):
        inner = body(outline, at, statement, depth + 1)
        statement.blocks.append(inner)
        statement.end = min(inner.end + inner.is_braced, len(outline.words))
        at = outline.next_code(statement.end) + 1
        if outline.word(at - 1) != follower:
            break
    if word == b"do" and outline.word(at - 1) == b"while":
        statement.head = range(at + 1, outline.past(at) - 1)
        statement.end = min(outline.past(at) + 1, len(outline.words))
    return statement


def lines_at(outline: Outline, gap: int) -> range:
    """The lines in front of which a statement lands in the gap. None if the gap is in a line."""
    tokens = outline.tokens
    while [token.text for token in tokens[gap : gap + 2]] == [b"#", b"endif"]:
        gap += 2
    if gap >= len(tokens) or not tokens[gap].first:
        return range(0)
    return range(tokens[gap - 1].line + 1, tokens[gap].line + 1)
