"""The numbers that the network reads and writes: marks, then slots, then pieces, then words.

A word is a common token. Any other token takes a slot, which pieces spell at its first use.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.lexing import Kind
from irgraph.tools.suggest.suggestion import Framework
from irgraph.tools.suggest.xsbt import TAGS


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


FRAMEWORK_IDS = {each: at for at, each in enumerate(Framework, max(Stage) + 1)}
TAG_IDS = {each: at for at, each in enumerate(TAGS, max(FRAMEWORK_IDS.values()) + 1)}
SLOTS = range(64, 320)

_BYTES = [bytes([value]) for value in range(256)]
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
        for part in _PART.findall(_shortened(text)):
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


def learn(documents: Iterable[Document], size: int) -> Vocabulary:
    """Takes the words and pieces that most files have, `size` entries at most."""
    words: Counter[bytes] = Counter()
    parts: Counter[bytes] = Counter()
    for document in documents:
        pairs = list(zip(document.tokens, document.own, strict=True))
        common = {token.text for token, own in pairs if not own or token.kind is Kind.NUMBER}
        others = {token.text for token, _ in pairs if token.kind >= Kind.NAME}
        words.update(sorted(common))
        parts.update(sorted({part for text in others for part in _PART.findall(_shortened(text))}))
    room = size - SLOTS.stop - len(_BYTES)
    kept = [word for word, _ in words.most_common(room * 2 // 5)]
    longer = [part for part, _ in parts.most_common() if len(part) > 1]
    return Vocabulary([*_BYTES, *longer[: room - len(kept)]], kept)


def _shortened(text: bytes) -> bytes:
    """The start of a long string tells enough."""
    is_long = len(text) > _LONGEST_STRING and text.endswith(b'"')
    return text[:_LONGEST_STRING].rstrip(b"\\") + b'"' if is_long else text
