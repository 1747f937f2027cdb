"""Joins generated code and pieces of the user's source, each on the line where it belongs."""

import os
from collections.abc import Sequence

from irgraph.analysis.sites import Layout, PartName

# Code for the nests in a loop's body, each piece with its offset in the source, in order.
Insertions = Sequence[tuple[int, bytes]]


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

    def copy(self, name: PartName, before: str = "", after: str = "") -> None:
        """Copy a part of the loop between two pieces of code, if the loop has that part."""
        if part := self.layout.parts.get(name):
            self.code(before)
            pieces, done = [], part.begin
            for offset, text in self._insertions if name == "body" else ():
                pieces += [self._source[done:offset], text]
                done = offset
            self._place(part.line, part.column, b"".join([*pieces, self._source[done : part.end]]))
            self.code(after)

    def _place(self, line: int, column: int, text: bytes) -> None:
        self._pieces.append(b"\n#line %d\n%s%s" % (line, b" " * (column - 1), text))

    def __bytes__(self) -> bytes:
        return b"".join(self._pieces)
