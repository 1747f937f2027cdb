"""The baseline that copies the directives of the most similar training example."""

from collections.abc import Sequence

import numpy as np

from irgraph.models.transformer.inference import Floats
from irgraph.models.transformer.vocabulary import SLOTS, Mark
from irgraph.tools.suggest.coding import FRAMEWORK_IDS, Coder
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.windows import Ids, Reading, Window, read
from irgraph.tools.suggest.writing import Answer
from irgraph.training.source.dataset import DataSet, Example

_COMPARED = 8  # ids on each side of a place
_FRAMEWORKS = {number: framework for framework, number in FRAMEWORK_IDS.items()}


class Neighbours:
    """Similarity is the cosine of the words and pieces present, with rare ones weighted up."""

    def __init__(self, data: DataSet) -> None:
        self.vocabulary = data.vocabulary
        self._examples = [each for each in data.examples if len(each.chosen)]
        self._vectors = np.stack([self._present(each.ids) for each in self._examples])
        self._rarity = np.log((1 + len(self._vectors)) / (1 + self._vectors.sum(0)))
        self._vectors *= self._rarity
        self._vectors /= np.linalg.norm(self._vectors, axis=1, keepdims=True) + 1e-9

    def _present(self, ids: Ids) -> Floats:
        vector = np.zeros(len(self.vocabulary), np.float32)
        vector[ids[ids >= SLOTS.stop]] = 1
        return vector

    def answers(self, document: Document, window: Window) -> Sequence[Answer]:
        reading = read(document, window, Coder(self.vocabulary))
        similarities = self._vectors @ (self._present(reading.ids) * self._rarity)
        nearest, coder = self._examples[int(similarities.argmax())], Coder(self.vocabulary)
        coder.decode(nearest.ids.tolist())
        told = np.split(nearest.answer, np.flatnonzero(nearest.answer == Mark.LINE_END) + 1)
        return [
            Answer(
                _like(nearest, at, reading),
                _FRAMEWORKS[ids[0]],
                tuple(coder.decode(ids[1:-1].tolist())),
                1.0,
            )
            for at, ids in zip(nearest.chosen, told, strict=False)
        ]


def _like(example: Example, at: int, reading: Reading) -> int:
    """The place with the most like surroundings, and then the most like share of the way."""
    wanted = _surroundings(example.ids, np.array([at]))
    matches = (_surroundings(reading.ids, reading.places) == wanted).sum(1)
    return int((matches - abs(reading.places / len(reading.ids) - at / len(example.ids))).argmax())


def _surroundings(ids: Ids, places: Ids) -> Ids:
    plain = np.pad(np.where(ids < SLOTS.stop, 1, ids), _COMPARED)
    return np.asarray(plain[places[:, None] + np.arange(2 * _COMPARED)])
