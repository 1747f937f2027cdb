"""Greedy decoding: the likeliest id each time, among those that can be read back."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from irgraph.models.transformer.inference import Cache, Floats, Model, Output
from irgraph.models.transformer.vocabulary import Mark, Stage
from irgraph.tools.suggest.coding import FRAMEWORK_IDS, Coder
from irgraph.tools.suggest.suggestion import Framework
from irgraph.tools.suggest.windows import Reading

LONGEST_ANSWER = 512  # ids, for all directives of a window
_LONGEST_DIRECTIVE = 128
_MOST_ALIKE = 2  # directives at one place
_MOST_REPEATS = 2  # of a piece in one spelling


@dataclass(frozen=True, slots=True)
class Answer:
    """A directive's tokens, for the window's place number `place`."""

    place: int
    framework: Framework
    words: tuple[bytes, ...]
    score: float


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(-1, keepdims=True)
    chances: Floats = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return chances


def next_id(logits: Floats, coder: Coder, written: Sequence[int], ends: Collection[int]) -> int:
    """`written` has the ids so far. A slot that is newly taken has no text until it is decoded."""
    vocabulary, last = coder.vocabulary, written[-1] if written else Mark.PAD
    is_fresh = coder.texts.get(last) == b"" and last not in written[:-1]
    allowed = np.zeros(len(logits), bool)
    allowed[vocabulary.pieces.start : vocabulary.pieces.stop] = (
        is_fresh or last in vocabulary.pieces
    )
    spelled = list(takewhile(vocabulary.pieces.__contains__, reversed(written)))
    allowed[[each for each in spelled if spelled.count(each) >= _MOST_REPEATS]] = False
    if not is_fresh:
        allowed[vocabulary.words.start :] = True
        allowed[[*coder.texts, Mark.FRESH, *ends]] = True
    return int(np.where(allowed, logits, -np.inf).argmax())


class Writer:
    """Writes the directives of one window, in the order of their places."""

    def __init__(self, model: Model, reading: Reading, coder: Coder) -> None:
        self._model, self._reading, self._coder = model, reading, coder
        self._cache = cache = Cache(model.shape, len(reading.ids) + LONGEST_ANSWER)
        self._memory = model.run(
            cache, cache.inputs(reading.ids, reading.positions, causal=False)
        ).states
        self._at = self._position = 0

    def everything(self, frameworks: Sequence[Framework]) -> Iterator[Answer]:
        output, given = self._feed(Stage.EVERYTHING), list[tuple[int, tuple[bytes, ...]]]()
        while self._has_room() and (pointed := self._point(output.queries[0])):
            place, chance = pointed
            logits = self._go_to(place).logits[0]
            framework = max(frameworks, key=lambda each: logits[FRAMEWORK_IDS[each]])
            words, sureness = self._directive(framework)
            if not words or given.count((place, words)) >= _MOST_ALIKE:
                return
            given.append((place, words))
            yield Answer(place, framework, words, chance * sureness)
            output = self._feed(Mark.LINE_END)

    def directive_at(self, place: int, framework: Framework) -> Answer:
        self._feed(Stage.DIRECTIVES)
        self._go_to(place)
        return Answer(place, framework, *self._directive(framework))

    def _has_room(self, ids: int = 4) -> bool:
        return self._cache.used + ids <= self._cache.room

    def _feed(self, mark: int) -> Output:
        cache, recalled = self._cache, self._memory[self._at]
        self._position += 1
        return self._model.run(cache, cache.inputs([mark], [self._position - 1], recalled=recalled))

    def _go_to(self, place: int) -> Output:
        self._at = self._position = int(self._reading.places[place])
        return self._feed(Mark.PLACE)

    def _point(self, query: Floats) -> tuple[int, float] | None:
        """The likeliest place to stop next and its chance, unless to pass all is likelier."""
        places = self._reading.places
        odds = self._memory[places] @ query[:-1] + (places == self._at) * query[-1]
        odds = np.where(places >= self._at, odds, -np.inf)
        passed = np.concatenate([[0], -np.logaddexp(0, odds).cumsum()])
        stopped = passed - np.append(np.logaddexp(0, -odds), 0)
        best = int(stopped.argmax())
        return (best, float(np.exp(stopped[best]))) if best < len(places) else None

    def _directive(self, framework: Framework) -> tuple[tuple[bytes, ...], float]:
        """Its tokens, which are none if it finds no end, and their mean chance."""
        ids: list[int] = []
        chances, last = [], FRAMEWORK_IDS[framework]
        while self._has_room(2) and len(ids) < _LONGEST_DIRECTIVE:
            logits = self._feed(last).logits[0]
            last = next_id(logits, self._coder, ids, [Mark.LINE_END])
            chances.append(log_softmax(logits)[last])
            if last == Mark.LINE_END:
                return tuple(self._coder.decode(ids)), float(np.exp(np.mean(chances)))
            last = self._coder.take_slot() if last == Mark.FRESH else last
            ids.append(last)
        self._coder.decode(ids)
        return (), 0.0
