"""The model's clauses for a loop, and their correction."""

from pathlib import Path

from irgraph.models.transformer.shape import Task
from irgraph.tools.suggest.answering import answers
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.openmp.clauses import Clauses, read_clauses
from irgraph.tools.suggest.openmp.facts import Facts
from irgraph.tools.suggest.windows import loop_window


def predicted(document: Document, loop: int, weights: Path | None = None) -> Clauses:
    (answer,) = answers(Task.CLAUSES, document, loop_window(document, loop), weights)
    return read_clauses(answer.words)


def corrected(guess: Clauses, facts: Facts) -> Clauses:
    """What the loop is seen to need stays, and the guess adds variables that the loop changes."""
    needed_private = facts.needed.private or ()
    guessed = {name: it for name, it in guess.reduced or () if name not in needed_private}
    reduced = {name: it for name, it in guessed.items() if name in facts.changed}
    reduced |= dict(facts.needed.reduced or ())
    private = {*needed_private, *facts.changed.intersection(guess.private or ())} - reduced.keys()
    return Clauses(tuple(private) or None, tuple(reduced.items())).among(facts.names)
