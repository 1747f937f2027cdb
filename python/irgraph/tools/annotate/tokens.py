"""Source as tokens. Text here is decoded as Latin-1, so that offsets and bytes stay as they are."""

import os
import re
from collections.abc import Iterator, Sequence

_SKIPPED = r"/\*.*?\*/|//(?:\\\r?\n|[^\r\n])*"
_QUOTED = r"""\"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*'"""
_TOKEN = re.compile(
    rf"""(?P<comment>{_SKIPPED})
    | \#(?:\\\r?\n|{_SKIPPED}|{_QUOTED}|[^\r\n])*
    | (?:u8|[uUL])?R"(?P<fence>[^(\s]*)\(.*?\)(?P=fence)"
    | {_QUOTED}
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])*
    | [\w$\x80-\xff]+
    | <=>|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||::|[-+*/%&|^<>=!]=|[^\s\\]""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NAME = re.compile(r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*", re.ASCII)


def decoded(source: bytes | str) -> str:
    """Of a file's bytes, or of a name that the analysis gives."""
    return os.fsencode(source).decode("latin-1")


def encoded(text: str) -> bytes:
    return text.encode("latin-1")


def scan(text: str) -> Iterator[re.Match[str]]:
    """Without comments. A whole directive is one token."""
    return (match for match in _TOKEN.finditer(text) if not match["comment"])


def tokens(text: str) -> list[str]:
    return [match[0] for match in scan(text)]


def on_one_line(text: str) -> str:
    """With one space for each run of white space and comments."""
    pieces, done = [], None
    for match in scan(text):
        pieces += [" " * (done not in (None, match.start())), match[0]]
        done = match.end()
    return "".join(pieces)


def is_name(token: str) -> bool:
    return _NAME.fullmatch(token) is not None


def with_insertions(text: str, insertions: Sequence[tuple[int, str]]) -> str:
    """Those at one offset keep their order."""
    pieces, done = [], 0
    for offset, inserted in sorted(insertions, key=lambda each: each[0]):
        pieces += [text[done:offset], inserted]
        done = offset
    return "".join([*pieces, text[done:]])
