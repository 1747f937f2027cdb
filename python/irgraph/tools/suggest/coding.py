"""Turns the tokens of one stretch of code into the network's numbers, and back."""

from collections.abc import Iterable, Sequence
from itertools import count

from irgraph.models.transformer.vocabulary import SLOTS, Mark, Stage, Vocabulary
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.lexing import Kind
from irgraph.tools.suggest.suggestion import Framework
from irgraph.tools.suggest.tokompiler import role_of
from irgraph.tools.suggest.xsbt import TAGS

FRAMEWORK_IDS = {each: at for at, each in enumerate(Framework, max(Stage) + 1)}
TAG_IDS = {each: at for at, each in enumerate(TAGS, max(FRAMEWORK_IDS.values()) + 1)}


class Coder:
    """When `anonymous`, the user's tokens are spelled by their role alone, as in Tokompiler."""

    def __init__(self, vocabulary: Vocabulary, *, anonymous: bool = False) -> None:
        self.vocabulary, self.anonymous = vocabulary, anonymous
        self.texts: dict[int, bytes] = {}
        self._slots: dict[bytes, int] = {}
        self._taken = count()

    def encode(self, document: Document, at: int) -> list[int]:
        """One token, and the end of its line if that ends a preprocessor directive."""
        tokens = document.tokens
        token, is_own = tokens[at], document.own[at]
        may_be_word = not is_own or (token.kind is Kind.NUMBER and not self.anonymous)
        if may_be_word and token.text in self.vocabulary.word_ids:
            ids = [self.vocabulary.word_ids[token.text]]
        elif token.text in self._slots:
            ids = [self._slots[token.text]]
        else:
            spelling = role_of(document, at) if is_own and self.anonymous else token.text
            ids = [self.take_slot(token.text), *self.vocabulary.spell(spelling)]
        if token.directive and (at + 1 == len(tokens) or tokens[at + 1].first):
            ids.append(Mark.LINE_END)
        return ids

    def encode_all(self, document: Document, indices: Iterable[int]) -> list[int]:
        return [each for at in indices for each in self.encode(document, at)]

    def take_slot(self, text: bytes = b"") -> int:
        """When all are taken, the oldest is used again."""
        slot = SLOTS[next(self._taken) % len(SLOTS)]
        self._slots.pop(self.texts.get(slot, b""), None)
        self._slots[text], self.texts[slot] = slot, text
        return slot

    def decode(self, ids: Sequence[int]) -> list[bytes]:
        """The tokens of generated code. The end of a directive's line is a token too."""
        words: list[bytes] = []
        slot = 0
        for at, each in enumerate(ids):
            if each in self.vocabulary.pieces:
                words[-1] = self.texts[slot] = self.texts[slot] + self.vocabulary.texts[each]
            elif each in SLOTS:
                slot = each
                if at + 1 < len(ids) and ids[at + 1] in self.vocabulary.pieces:
                    self.texts[slot] = b""
                words.append(self.texts[slot])
            else:
                words.append(b"\n" if each == Mark.LINE_END else self.vocabulary.texts[each])
        return words
