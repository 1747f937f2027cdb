"""Joins generated code and pieces of the user's source, each on the line where it belongs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from irgraph.facts.sites import Layout, Part, PartName, Site, Unit
from irgraph.plan.plans import Code

# Text to stand for the bytes of a file from one offset to another.
Edit = tuple[int, int, bytes]
_PLAIN_BYTES = set(range(ord(" "), ord("~") + 1)) - set(b'"\\?')


class Printed(NamedTuple):
    """What one plan adds to the overlay. `header` declares the run-time functions that it calls.

    The other texts go in front of the source, in this order.
    """

    header: str
    edits: Sequence[Edit]
    declarations: str = ""
    shared: str = ""  # once for all plans that have it
    definitions: str = ""


class Replacement(NamedTuple):
    """Generated code and pieces of the source, to stand for some bytes of a loop's body."""

    begin: int
    end: int
    pieces: tuple[str | bytes | Part, ...]  # bytes have been placed already


class LoopText:
    """The text that replaces one loop.

    Generated code counts as part of the keyword's line. The user's code keeps its line and its
    column, so `__LINE__`, `__builtin_COLUMN` and debug information do not change. `inside` has
    the edits that other plans make in the body.
    """

    def __init__(self, source: bytes, layout: Layout, inside: Sequence[Edit] = ()) -> None:
        self.layout = layout
        self.inside = inside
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
            edits = [*self.inside, *self._edits(replacements)] if name == "body" else []
            self._place(part.line, part.column, edited(self._source, edits, part.begin, part.end))
            self.code(after)

    def _edits(self, replacements: Sequence[Replacement]) -> Iterator[Edit]:
        for each in replacements:
            text = LoopText(self._source, self.layout)
            for piece in each.pieces:
                if isinstance(piece, Part):
                    text._place(piece.line, piece.column, self._source[piece.begin : piece.end])
                elif isinstance(piece, bytes):
                    text._pieces.append(piece)
                else:
                    text.code(piece)
            yield each.begin, each.end, bytes(text)

    def _place(self, line: int, column: int, text: bytes) -> None:
        self._pieces.append(b"\n#line %d\n%s%s" % (line, b" " * (column - 1), text))

    def __bytes__(self) -> bytes:
        return b"".join(self._pieces)


def edited(source: bytes, edits: Iterable[Edit], begin: int = 0, end: int | None = None) -> bytes:
    """That stretch of the source. Insertions at one offset keep their order."""
    pieces, done = [], begin
    for first, last, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [source[done:first], text]
        done = last
    return b"".join([*pieces, source[done:end]])


def tried_first(unit: Unit, sites: Sequence[int], code: Code | None, header: str) -> Printed:
    """Put a plan's call in front of these neighbouring loops, which stay as the other branch."""
    first, last = unit.sites[sites[0]], unit.sites[sites[-1]]
    assert first.layout and last.layout and code
    source = unit.files[first.file].text
    begin, end = first.layout.begin, last.layout.parts["after"].begin
    before, after = LoopText(source, first.layout), LoopText(source, last.layout)
    before.code(f"do {{ {code.call} else {{")
    before.resume(first.column)
    after.code("} } while (0);")
    after.copy("after")
    edits = [(begin, begin, bytes(before)), (end, end, bytes(after))]
    return Printed(header, edits, shared=code.shared, definitions=code.definitions)


def site_declaration(site: Site, name: str, label: str = "") -> str:
    """Of the variable in which the run-time library remembers this loop."""
    place = f"{string_literal(os.fsencode(label + Path(site.file).name))}, {site.line}"
    section = '__attribute__((__section__("__pcc_sites")))'
    return f"static __pcc_site {name} {section} = {{{{0, 0, 0}}, 0, {place}}};\n"


def string_literal(text: bytes) -> str:
    return '"' + "".join(chr(b) if b in _PLAIN_BYTES else f"\\{b:03o}" for b in text) + '"'
