"""HPCL's five metrics for each framework, beside two baselines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np

from irgraph.models.transformer.inference import Floats
from irgraph.models.transformer.shape import Task
from irgraph.models.transformer.vocabulary import SLOTS, Mark
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.answering import answers
from irgraph.tools.suggest.coding import FRAMEWORK_IDS, Coder
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.frameworks import written_directives
from irgraph.tools.suggest.suggestion import Framework
from irgraph.tools.suggest.windows import Ids, Reading, Window, read
from irgraph.tools.suggest.writing import Answer
from irgraph.training.source.dataset import DataSet, Example, read_examples
from irgraph.training.source.scoring.measures import Scores, code_bleu, f1
from irgraph.training.source.stripping import Stripped
from irgraph.training.source.trees import units

_PER_FRAMEWORK = 80
_COMMONEST = tuple(b"# pragma omp parallel for".split())
_COMPARED = 8  # ids on each side of a place
_FRAMEWORKS = {number: framework for framework, number in FRAMEWORK_IDS.items()}


@dataclass(frozen=True, slots=True)
class Sample:
    """A whole function without its directives."""

    document: Document
    window: Window
    truth: Sequence[Answer]


def score(data: Path, weights: Path | None, training: Path | None) -> list[Scores]:
    """With the `training` data set, the nearest neighbour is scored too."""
    groups = samples(data)
    methods: dict[str, Callable[[Document, Window], Sequence[Answer]]] = {
        "model": lambda document, window: answers(Task.DIRECTIVES, document, window, weights),
        "majority class": _on_first_loop,
    }
    if training:
        index = Neighbours(read_examples(training, Task.DIRECTIVES))
        methods["nearest neighbour"] = index.answers
    tables = []
    for name, method in methods.items():
        pairs = {
            str(framework): [(each.truth, method(each.document, each.window)) for each in group]
            for framework, group in groups.items()
        }
        pairs["all"] = [pair for group in pairs.values() for pair in group]
        tables.append(Scores(name, {row: figures(group) for row, group in pairs.items()}))
    return tables


def samples(data: Path) -> dict[Framework, list[Sample]]:
    """A seeded choice, each function under the framework of most of its directives."""
    found: dict[Framework, dict[object, Sample]] = defaultdict(dict)
    for unit in units([data]):
        original = unit.document()
        stripped = Stripped(original, written_directives(original))
        for gaps in stripped.gaps():
            window, function = gaps.window, gaps.window.function
            is_whole = function and (window.start, window.end) == (function.start, function.end)
            if gaps.missing and is_whole:
                truth = [Answer(at, it.framework, stripped.words(it), 1) for at, it in gaps.missing]
                ((framework, _),) = Counter(each.framework for each in truth).most_common(1)
                words = tuple(stripped.document.outline.words[window.start : window.end])
                found[framework][words] = Sample(stripped.document, window, truth)
    if not found:
        raise IrgraphError(f"{data} has no function with a parallel directive")
    return {
        each: Random(1).sample(list(found[each].values()), min(len(found[each]), _PER_FRAMEWORK))
        for each in Framework
        if each in found
    }


def figures(pairs: Sequence[tuple[Sequence[Answer], Sequence[Answer]]]) -> dict[str, float]:
    """Each pair is a function's true directives and its predicted ones."""

    def agreement(key: Callable[[Answer], object]) -> list[float]:
        sets = ([set(map(key, side)) for side in pair] for pair in pairs)
        return [f1(len(true & guessed), len(guessed), len(true)) for true, guessed in sets]

    triplets = agreement(lambda each: (each.place, each.framework, each.words))
    texts = [[[w for it in side for w in (*it.words, b"\n")] for side in pair] for pair in pairs]
    return {
        "functions": len(pairs),
        "EM": mean(float(each == 1) for each in triplets),
        "STF": mean(triplets),
        "IP": mean(agreement(lambda each: each.place)),
        "FW": mean(agreement(lambda each: each.framework)),
        "DIR": code_bleu(*zip(*texts, strict=True)),
    }


def _on_first_loop(document: Document, window: Window) -> Sequence[Answer]:
    loops = (n for n, at in enumerate(window.places) if document.outline.words[at] == b"for")
    return [Answer(next(loops, 0), Framework.OPENMP, _COMMONEST, 1)]


class Neighbours:
    """The baseline that copies the directives of the most similar training example.

    Similarity is the cosine of the words and pieces present, with rare ones weighted up.
    """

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
