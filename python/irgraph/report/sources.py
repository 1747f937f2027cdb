"""The user's files and names as text that can be shown."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

# Each control character but tab and newline becomes its picture, so no terminal acts on it.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}


def readable(text: str) -> str:
    """For names and messages, which may hold any bytes."""
    return _decoded(os.fsencode(text))


def note(text: str) -> None:
    """Tell the user of an `irgraph` command something that is no error."""
    print(readable(f"irgraph: note: {text}"), file=sys.stderr)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").translate(_PICTURES)


@dataclass(frozen=True, slots=True)
class SourceText:
    """A file's lines, split where clang splits them."""

    raw_lines: tuple[bytes, ...]

    def lines(self) -> list[str]:
        return list(map(_decoded, self.raw_lines))

    def column(self, line: int, byte_column: int) -> int:
        """Clang counts bytes from 1. This counts UTF-16 units from 1, as browsers and SARIF do."""
        if not 0 < line <= len(self.raw_lines):
            return max(byte_column, 1)
        before = _decoded(self.raw_lines[line - 1][: max(byte_column - 1, 0)])
        return len(before.encode("utf-16-le")) // 2 + 1


def read_source(path: Path) -> SourceText:
    """Empty if there is no such file, as when only a `#line` directive names it."""
    try:
        return SourceText(tuple(path.read_bytes().splitlines()) if path.is_file() else ())
    except OSError:
        return SourceText(())
