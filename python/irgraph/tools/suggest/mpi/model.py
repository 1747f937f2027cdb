"""MPI-RICAL: where MPI calls belong, by the model."""

from pathlib import Path

from irgraph.models.transformer.shape import Task
from irgraph.tools.suggest.answering import answers, as_suggestion
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.frameworks import call_in
from irgraph.tools.suggest.mpi.calls import Call
from irgraph.tools.suggest.suggestion import Framework
from irgraph.tools.suggest.windows import windows


def predict(document: Document, weights: Path | None = None) -> list[Call]:
    calls = []
    for window in windows(document):
        for answer in answers(Task.MPI, document, window, weights):
            if called := call_in(answer.words, [Framework.MPI]):
                draft = as_suggestion(document, window, answer)
                calls.append(Call(draft.line, called[1], draft.score, draft.directive))
    return calls
