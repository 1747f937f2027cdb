"""Asks an encoder-decoder for a file's directives. An unchanged window is not read again."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from irgraph.models.transformer.inference import load
from irgraph.models.transformer.shape import Task
from irgraph.tools.suggest.coding import Coder
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.spacing import as_line
from irgraph.tools.suggest.suggestion import SUREST, Framework, Suggestion
from irgraph.tools.suggest.windows import Window, read, windows
from irgraph.tools.suggest.writing import Answer, Writer

_REMEMBERED = 1024  # windows


def answers(
    task: Task, document: Document, window: Window, weights: Path | None = None
) -> Sequence[Answer]:
    model = load(task, weights)
    coder = Coder(model.vocabulary)
    reading = read(document, window, coder, tree=task is Task.MPI)
    key = (reading.ids.tobytes(), reading.places.tobytes(), *coder.texts.values())
    known = _remembered(task, weights, key)
    if not known:
        writer = Writer(model, reading, coder)
        if task is Task.CLAUSES:
            known.append([writer.directive_at(0, Framework.OPENMP)])
        else:
            frameworks = [Framework.MPI] if task is Task.MPI else list(Framework)
            known.append(list(writer.everything(frameworks)))
    return known[0]


@lru_cache(_REMEMBERED)
def _remembered(*_: object) -> list[Sequence[Answer]]:
    """A box for the answers to one question, which is empty at first."""
    return []


def as_suggestion(document: Document, window: Window, answer: Answer) -> Suggestion:
    line = document.tokens[window.places[answer.place]].line
    score = min(answer.score, SUREST)
    return Suggestion(line, answer.framework, as_line(answer.words), score)


def directives(task: Task, document: Document, weights: Path | None = None) -> Iterator[Suggestion]:
    """As the model wrote them, before any check."""
    for window in windows(document):
        for answer in answers(task, document, window, weights):
            yield as_suggestion(document, window, answer)
