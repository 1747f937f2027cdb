"""The Transformer's token ids: marks, then slots, then pieces, then words.

A mark is a control token, and a word is a common source token. Any other token is given a slot,
an id that stands for it in this text. At its first use, sub-word pieces spell it out.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache


class Mark(IntEnum):
    PAD = 0
    NAMED = 1
    ANONYMOUS = 2
    END = 3
    LINE_END = 4
    GAP = 5
    FRESH = 6  # is predicted for a slot's first use, as which slot it takes is chance
    PLACE = 7


class Stage(IntEnum):
    """What the decoder is asked for. It is the decoder's first input."""

    PLACES = 8
    FRAMEWORKS = 9
    DIRECTIVES = 10
    EVERYTHING = 11


SLOTS = range(64, 320)

BYTES = [bytes([value]) for value in range(256)]
_PART = re.compile(rb"[ _]?(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z]))|\d{1,2}|%[.\d]*l*[a-z]|\\n\"?|.", re.S)
_LONGEST_STRING = 40


class Vocabulary:
    def __init__(self, pieces: Sequence[bytes], words: Sequence[bytes]) -> None:
        self.pieces = range(SLOTS.stop, SLOTS.stop + len(pieces))
        self.words = range(self.pieces.stop, self.pieces.stop + len(words))
        self.texts = [b""] * SLOTS.stop + [*pieces, *words]
        self.word_ids = dict(zip(words, self.words, strict=True))
        self._piece_ids = dict(zip(pieces, self.pieces, strict=True))
        self.spell = lru_cache(1 << 16)(self._spell)

    def __len__(self) -> int:
        return len(self.texts)

    def _spell(self, text: bytes) -> tuple[int, ...]:
        ids = []
        for part in parts_of(text):
            while part:
                size = next(n for n in range(len(part), 0, -1) if part[:n] in self._piece_ids)
                ids.append(self._piece_ids[part[:size]])
                part = part[size:]
        return tuple(ids)

    def dumps(self) -> str:
        sections = (self.pieces, self.words)
        return "\n".join(" ".join(self.texts[at].hex() for at in each) for each in sections)

    @classmethod
    def loads(cls, text: str) -> "Vocabulary":
        pieces, words = (list(map(bytes.fromhex, line.split())) for line in text.split("\n"))
        return cls(pieces, words)


def parts_of(text: bytes) -> list[bytes]:
    """The stretches of a token that no piece crosses. Of a long string, only the start counts."""
    if len(text) > _LONGEST_STRING and text.endswith(b'"'):
        text = text[:_LONGEST_STRING].rstrip(b"\\") + b'"'
    return _PART.findall(text)
