"""The `model` policy's judge: ConTraPh's network, with the weights that were trained on times."""

from collections.abc import Collection, Sequence
from pathlib import Path

from irgraph._native import Module
from irgraph.facts.loops import Loop
from irgraph.models.contraph.inference import Model, load_model, scores
from irgraph.models.weights import SHIPPED, Inference
from irgraph.plan.machine import Machine
from irgraph.plan.plans import Ranked
from irgraph.plan.questions import Question, Ranker, Ranking
from irgraph.plan.viewing import FEATURE_VERSION, Viewer

# Threading a loop in vain costs one run-time work test; failing to thread it costs every other
# core. So a candidate that leaves this loop serial has to be this many times likelier to win.
_ODDS_TO_DECLINE = 3


def load_weights(weights: Path | None = None, inference: Inference = "onnx") -> Model:
    return load_model(weights or SHIPPED, FEATURE_VERSION, inference)


def load_ranker(
    loops: Sequence[Loop],
    module: Module,
    machine: Machine | None = None,
    weights: Path | None = None,
    inference: Inference = "onnx",
) -> Ranker:
    model = load_weights(weights, inference)
    viewer, known = Viewer(loops, module), model.provenance["plans"]

    def ranker(questions: Sequence[Question]) -> list[Ranking]:
        found = model.distances(viewer.view(each, machine or Machine()) for each in questions)
        return [
            rank([option.name for option in question.options], distances, known)
            for question, distances in zip(questions, found, strict=True)
        ]

    return ranker


def rank(names: Sequence[str], distances: Sequence[float], known: Collection[str]) -> Ranking:
    """Turn the distances of the `known` plans into scores that add up to 1, best first."""
    odds = {
        name: score / (_ODDS_TO_DECLINE if name in ("serial", "inner") else 1)
        for name, score in zip(names, scores(distances), strict=True)
        if name in known
    }
    total = sum(odds.values())
    # Rounded, so that the last bits of one run time or processor do not break a tie.
    ranked = [Ranked(name, round(value / total, 3)) for name, value in odds.items()]
    return tuple(sorted(ranked, key=lambda each: -each.score))
