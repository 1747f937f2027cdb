"""Joins generated code and pieces of the user's source, each on the line where it belongs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from irgraph.facts.sites import Layout, Part, PartName

# Code in front of and behind each nest in a loop's body, with its offset in the source, in order.
Insertions = Sequence[tuple[int, bytes]]


@dataclass(frozen=True, slots=True)
class Replacement:
    """Generated code and pieces of the source, to stand for some bytes of a loop's body."""

    begin: int
    end: int
    pieces: tuple[str | Part, ...]


class LoopText:
    """The text that replaces one loop.

    Generated code counts as part of the keyword's line. The user's code keeps its line and its
    column, so `__LINE__`, `__builtin_COLUMN` and debug information do not change.
    """

    def __init__(self, source: bytes, layout: Layout, insertions: Insertions = ()) -> None:
        self.layout = layout
        self._insertions = insertions
        self._source = source
        self._pieces: list[bytes] = []

    def code(self, *lines: str, column: int = 1) -> None:
        for line in filter(None, lines):
            self._place(self.layout.line, column, os.fsencode(line))

    def resume(self, column: int) -> None:
        """Go back to the keyword, for the loop's own text to follow."""
        self._place(self.layout.line, column, b"")

    def copy(
        self,
        name: PartName,
        before: str = "",
        after: str = "",
        replacements: Sequence[Replacement] = (),
    ) -> None:
        """Copy a part of the loop between two pieces of code, if the loop has that part."""
        if part := self.layout.parts.get(name):
            self.code(before)
            pieces, done = [], part.begin
            edits = self._edits(replacements) if name == "body" else ()
            for begin, end, text in sorted(edits, key=lambda edit: edit[:2]):
                pieces += [self._source[done:begin], text]
                done = end
            self._place(part.line, part.column, b"".join([*pieces, self._source[done : part.end]]))
            self.code(after)

    def _edits(self, replacements: Sequence[Replacement]) -> Iterator[tuple[int, int, bytes]]:
        nests = zip(self._insertions[::2], self._insertions[1::2], strict=True)
        for (begin, opening), (end, closing) in nests:
            # A restructured nest has its own copy of its statements, without the replacements.
            if not any(begin < each.end and each.begin < end for each in replacements):
                yield from ((begin, begin, opening), (end, end, closing))
        for each in replacements:
            text = LoopText(self._source, self.layout)
            for piece in each.pieces:
                if isinstance(piece, Part):
                    text._place(piece.line, piece.column, self._source[piece.begin : piece.end])
                else:
                    text.code(piece)
            yield each.begin, each.end, bytes(text)

    def _place(self, line: int, column: int, text: bytes) -> None:
        self._pieces.append(b"\n#line %d\n%s%s" % (line, b" " * (column - 1), text))

    def __bytes__(self) -> bytes:
        return b"".join(self._pieces)
