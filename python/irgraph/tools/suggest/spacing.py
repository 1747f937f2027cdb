"""Lays out generated tokens as a programmer would."""

import re
from collections.abc import Sequence

_TIGHT_BEFORE = frozenset(b", ; ) ] . -> :: <<< >>>".split())
_TIGHT_AFTER = frozenset(b"( [ . -> :: ! ~ # <<<".split())
_PREFIXES = frozenset(b"& * - + ++ --".split())
_SPACED_KEYWORDS = frozenset(b"if for while switch return else do case".split())
_VALUE_END = re.compile(rb"[\w)\]\"'\x80-\xff]\Z")
_INDENT = b"  "


def as_line(words: Sequence[bytes]) -> bytes:
    line, earlier, before = b"", b"", b""
    for word in words:
        if word == b":":
            is_spaced = line.count(b" ? ") > line.count(b" : ")
        elif before == b":":
            is_spaced = line.count(b"[") == line.count(b"]")
        else:
            is_spaced = _has_space(earlier, before, word)
        line, earlier, before = line + b" " * is_spaced + word, before, word
    return line.lstrip()


def as_code(words: Sequence[bytes], depth: int) -> bytes:
    """One statement on each line. `depth` braces are open at the start."""
    lines: list[bytes] = []
    line: list[bytes] = []
    parentheses = 0
    for at, word in enumerate(words):
        line.append(word)
        parentheses += (word == b"(") - (word == b")")
        is_directive, following = line[0] == b"#", b"".join(words[at + 1 : at + 2])
        ends = word in (b";", b"{", b"}") and parentheses <= 0 and following not in (b";", b"else")
        if word == b"\n" or not following or (not is_directive and (ends or following == b"#")):
            indent = b"" if is_directive else _INDENT * (depth - (line[0] == b"}"))
            lines.append(indent + as_line(line).rstrip() + b"\n")
            depth += line.count(b"{") - line.count(b"}")
            line, parentheses = [], 0
    return b"".join(lines)


def _has_space(earlier: bytes, before: bytes, word: bytes) -> bool:
    if word in _TIGHT_BEFORE or before in _TIGHT_AFTER:
        return False
    if before in _PREFIXES and not _is_value(earlier):
        return before[-1:] == word[:1]  # or `- -x` would become `--x`
    return not (word in (b"(", b"[", b"++", b"--") and (_is_value(before) or before == b">>>"))


def _is_value(word: bytes) -> bool:
    return _VALUE_END.search(word) is not None and word not in _SPACED_KEYWORDS
