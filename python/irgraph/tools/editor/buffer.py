"""One version of an open file, and the conversion of clang's positions to the editor's."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from lsprotocol.types import Position, Range

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.libclang import is_cxx

_UNIT_BYTES = {"utf-8": 1, "utf-16": 2, "utf-32": 4}


def as_bytes(text: str, encoding: str = "utf-8") -> bytes:
    """An editor may send half of a surrogate pair."""
    return text.encode(encoding, "surrogatepass")


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


class Buffer:
    """`encoding` is the one in whose units the editor counts columns."""

    def __init__(self, path: Path, text: bytes, encoding: str) -> None:
        self.path, self.text, self.encoding = path, text, encoding
        self.lines = text.splitlines(keepends=True)
        self.starts = [0, *accumulate(map(len, self.lines))]

    def with_text(self, text: bytes) -> "Buffer":
        return Buffer(self.path, text, self.encoding)

    @cached_property
    def document(self) -> Document:
        return Document(self.text, cxx=is_cxx(self.path))

    def token_at(self, line: int, column: int) -> int | None:
        """The one that starts at this place of clang's."""
        tokens, offset = self.document.tokens, self.starts[line - 1] + column - 1
        at = bisect_left(tokens, offset, key=lambda token: token.start)
        return at if at < len(tokens) and tokens[at].start == offset else None

    def position(self, offset: int) -> Position:
        line = max(bisect_right(self.starts, offset, hi=len(self.lines)) - 1, 0)
        before = self.text[self.starts[line] : offset]
        if self.encoding != "utf-8":
            before = as_bytes(as_text(before), f"{self.encoding}-le")
        return Position(line, len(before) // _UNIT_BYTES[self.encoding])

    def range(self, start: int, end: int) -> Range:
        return Range(self.position(start), self.position(end))
