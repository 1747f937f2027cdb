"""A file's tokens as they are written: no macro is expanded, and every `#if` branch counts."""

import re
from codecs import BOM_UTF8
from ctypes import POINTER, byref, c_uint, sizeof, string_at
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from clang import cindex
from numpy.typing import NDArray

from irgraph.tools.suggest.libclang import parse_alone

_SKIP = b"#if 0\n"  # the parser then has nothing to do
_LINE_END = re.compile(rb"\r\n|\r|\n")
_SPLICE = re.compile(rb"\\[ \t]*(?:\r\n|\r|\n)")
_SPLICES = re.compile(rb"(?:%b)*" % _SPLICE.pattern)
_CLANG_LITERAL, _CLANG_COMMENT = 3, 4
_NUMBER_START = frozenset(b".0123456789")


class Kind(IntEnum):
    PUNCTUATION = 0
    KEYWORD = 1
    NAME = 2
    NUMBER = 3
    STRING = 4  # or a character
    HEADER = 5  # such as <stdio.h>


class Token(NamedTuple):
    text: bytes  # without line splices
    kind: Kind
    start: int
    end: int
    line: int  # from 1
    first: bool  # on its line, after splicing
    directive: bool


def lex(text: bytes, *, cxx: bool = True) -> list[Token]:
    """Without comments."""
    kinds, starts, ends = _clang_tokens(text, cxx)
    line_ends = np.array([each.end() for each in _LINE_END.finditer(text)], np.int64)
    true_ends = np.setdiff1d(line_ends, [each.end() for each in _SPLICE.finditer(text)])
    # A line end inside a comment or a raw string does not end a directive.
    before = np.concatenate([[0], ends[:-1]])
    breaks = true_ends.searchsorted(starts, "right") > true_ends.searchsorted(before, "right")
    kept = kinds != _CLANG_COMMENT
    firsts = np.diff(breaks.cumsum()[kept], prepend=-1) > 0
    lines = line_ends.searchsorted(starts[kept], "right") + 1
    columns = (kinds[kept], starts[kept], ends[kept], lines, firsts)
    tokens: list[Token] = []
    plain, directive = list(Kind), False
    for code, start, end, line, first in zip(*(each.tolist() for each in columns), strict=True):
        word, kind = text[start:end], plain[code]
        if b"\\" in word:
            word = _spliced(word)
        if code == _CLANG_LITERAL and word[0] in _NUMBER_START:
            kind = Kind.NUMBER
        elif b'"' in word or b"'" in word:  # perhaps with no end yet
            kind = Kind.STRING
        if first:
            directive = word == b"#"
        token = Token(word, kind, start, end, line, first, directive)
        if word in (b"<", b">") and tokens:
            token = _joined(tokens, token, text)
        tokens.append(token)
    return tokens


def _spliced(word: bytes) -> bytes:
    return _SPLICES.sub(b"", word, count=1) if b'R"' in word[:9] else _SPLICE.sub(b"", word)


def _joined(tokens: list[Token], bracket: Token, text: bytes) -> Token:
    """Takes back the tokens with which `bracket` ends a header's name, or CUDA's `<<<` or `>>>`."""
    if tokens[-1].text == bracket.text * 2 and tokens[-1].end == bracket.start:
        return tokens.pop()._replace(text=bracket.text * 3, end=bracket.end)
    if bracket.directive and bracket.text == b">":
        line = next(at for at in reversed(range(len(tokens))) if tokens[at].first)
        if [token.text for token in tokens[line + 1 : line + 3]] == [b"include", b"<"]:
            opening = tokens[line + 2]
            del tokens[line + 2 :]
            name = _spliced(text[opening.start : bracket.end])
            return opening._replace(text=name, kind=Kind.HEADER, end=bracket.end)
    return bracket


def _clang_tokens(text: bytes, cxx: bool) -> tuple[NDArray[np.int64], ...]:
    """Kinds, starts and ends. Asking the bindings token by token takes twenty times as long."""
    body = text.removeprefix(BOM_UTF8)
    unit = parse_alone(_SKIP + body, cxx=cxx)
    extent = unit.get_extent(unit.spelling, (0, len(_SKIP) + len(body)))
    memory, count = POINTER(cindex.Token)(), c_uint()
    cindex.conf.lib.clang_tokenize(unit, extent, byref(memory), byref(count))
    raw = string_at(memory, count.value * sizeof(cindex.Token))
    cindex.conf.lib.clang_disposeTokens(unit, memory, count)
    # A CXToken begins with its kind, its location and its length.
    table = np.frombuffer(raw, np.uint32).reshape(count.value, -1).astype(np.int64)
    starts = table[:, 1] - table[0, 1] - len(_SKIP) + len(text) - len(body)
    own = len(_SKIP.split()) + 1
    return table[own:, 0], starts[own:], (starts + table[:, 2])[own:]
