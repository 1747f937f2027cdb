"""Scores the clause model beside each view alone, our analysis and the commonest answer."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irgraph.models.clauses import (
    FEATURE_VERSION,
    NONE,
    ClauseSet,
    clause_view,
    rank_sets,
    set_name,
)
from irgraph.models.contraph.inference import Model, load_model, view_alone
from irgraph.support.errors import IrgraphError
from irgraph.training.clauses.dataset import Sample, read_samples
from irgraph.training.clauses.scores import Score, class_counts, score
from irgraph.training.clauses.suite import read_cases


@dataclass(frozen=True, slots=True)
class Answers:
    place: str
    label: str
    picks: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Evaluation:
    """`majority` is the commonest set among these very loops."""

    name: str
    counts: Mapping[str, int]
    majority: str
    methods: Mapping[str, Score]
    loops: tuple[Answers, ...]


def evaluate_on(data: Path, weights: Path, note: Callable[[str], None]) -> list[Evaluation]:
    """`data` is a suite's directory, or a data set, of which only unseen families count."""
    models = _models(weights, note)
    seen = _families(models["model"])
    if data.is_dir():
        if data.resolve().name in seen:
            raise IrgraphError(f"{weights} was trained on {data.resolve().name}")
        groups = _suite(data, note)
    else:
        groups = _unseen(data, seen)
    return [_evaluate(name, samples, models) for name, samples in groups.items()]


def _models(weights: Path, note: Callable[[str], None]) -> dict[str, Model]:
    models = {"model": load_model(weights, FEATURE_VERSION)}
    for views in ("graph", "text"):
        if not (path := view_alone(weights, views)).exists():
            continue
        alone = load_model(path, FEATURE_VERSION)
        if alone.design.views == views and _families(alone) == _families(models["model"]):
            models[f"{views} view"] = alone
        else:
            note(f"left out {path}, which was trained with other views or on other families")
    return models


def _families(model: Model) -> set[str]:
    return set(model.provenance["families"])


def _suite(folder: Path, note: Callable[[str], None]) -> dict[str, list[Sample]]:
    if not (cases := read_cases(folder, note)):
        raise IrgraphError(f"{folder} has no labelled loop in a file that compiles")
    whole = [replace(case.sample, clauses=case.completed) for case in cases]
    groups = {"labels as written": [case.sample for case in cases], "labels completed": whole}
    # Authors also pass over parallel loops. This shows what that costs; it is not a fair test.
    undisputed = [each for each in whole if each.clauses != NONE or each.analysed == NONE]
    if 0 < len(undisputed) < len(whole):
        groups["labels completed, less the unmarked loops that analysis proves"] = undisputed
    return groups


def _unseen(data: Path, seen: set[str]) -> dict[str, list[Sample]]:
    groups: dict[str, list[Sample]] = {}
    for sample in read_samples(data):
        if sample.family not in seen:
            name = "generated" if sample.origin == "profile" else sample.family
            groups.setdefault(f"held out, {name}", []).append(sample)
    if not groups:
        raise IrgraphError(f"the weights were trained on every family of {data}; use --hold-out")
    return groups


def _evaluate(name: str, samples: Sequence[Sample], models: Mapping[str, Model]) -> Evaluation:
    labels = [sample.clauses for sample in samples]
    views = [clause_view(sample.graphs[0], sample.text) for sample in samples]
    majority = Counter(labels).most_common(1)[0][0]
    picks: dict[str, list[ClauseSet]] = {
        **{key: [best[0][0] for best in rank_sets(model, views)] for key, model in models.items()},
        "analysis": [sample.analysed for sample in samples],
        "majority": [majority] * len(samples),
    }
    loops = tuple(
        Answers(x.place, set_name(x.clauses), {key: set_name(picks[key][n]) for key in picks})
        for n, x in enumerate(samples)
    )
    scores = {key: score(labels, each) for key, each in picks.items()}
    return Evaluation(name, class_counts(labels), set_name(majority), scores, loops)
