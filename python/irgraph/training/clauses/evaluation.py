"""Scores the clause model beside each view alone, our analysis and the commonest answer."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from irgraph.models.clauses import (
    CLASSES,
    FEATURE_VERSION,
    NONE,
    SHIPPED,
    ClauseSet,
    clause_view,
    rank_sets,
    set_name,
)
from irgraph.models.contraph.inference import Model, load_model
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.training.ablations import other_views
from irgraph.training.clauses.dataset import Sample, read_samples
from irgraph.training.clauses.suite import read_cases
from irgraph.training.printing import percent, print_json, print_table

_PAPER = (
    "The paper has a mean of 95.8% for OpenMP and 97.4% for OpenACC, on other loops and labels."
)


@dataclass(frozen=True, slots=True)
class Score:
    """A class's `accuracy` is the paper's: of the loops that have it, the share that got it.

    Only classes that some loop has are scored. One that was never picked has precision 0.
    """

    accuracy: Mapping[str, float]
    precision: Mapping[str, float]
    mean_accuracy: float | None
    mean_precision: float | None
    exact: float


def class_counts(labels: Sequence[ClauseSet]) -> dict[str, int]:
    counts = {name: sum(name in label for label in labels) for name in CLASSES}
    return {name: count for name, count in counts.items() if count}


def score(labels: Sequence[ClauseSet], picks: Sequence[ClauseSet]) -> Score:
    pairs = list(zip(labels, picks, strict=True))
    hits, picked = class_counts([label & pick for label, pick in pairs]), class_counts(picks)
    accuracy = {name: hits.get(name, 0) / count for name, count in class_counts(labels).items()}
    precision = {name: hits.get(name, 0) / picked.get(name, 1) for name in accuracy}
    exact = fmean(label == pick for label, pick in pairs)
    return Score(accuracy, precision, _mean(accuracy.values()), _mean(precision.values()), exact)


def _mean(shares: Iterable[float]) -> float | None:
    found = list(shares)
    return fmean(found) if found else None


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


def evaluate_on(
    data: Path, weights: Path, note: Callable[[str], None], ablations: Path | None = None
) -> list[Evaluation]:
    """`data` is a suite's directory, or a data set, of which only unseen families count."""
    models = _models(weights, ablations, note)
    seen = _families(models["model"])
    if data.is_dir():
        if data.resolve().name in seen:
            raise IrgraphError(f"{weights} was trained on {data.resolve().name}")
        groups = _suite(data, note)
    else:
        groups = _unseen(data, seen)
    return [_evaluate(name, samples, models) for name, samples in groups.items()]


def _models(weights: Path, ablations: Path | None, note: Callable[[str], None]) -> dict[str, Model]:
    models = {"model": load_model(weights, FEATURE_VERSION)}
    for views, path in other_views(weights, ("graph", "text"), ablations).items():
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


def evaluate(data: Path, weights: Path | None, as_json: bool, ablations: Path | None) -> None:
    results = evaluate_on(data, weights or SHIPPED, note, ablations)
    if as_json:
        print_json(sets=results)
        return
    for result in results:
        _print_scores(result)
    print("A class's accuracy is the share of its loops whose first choice has that class.")
    print(_PAPER)


def _print_scores(result: Evaluation) -> None:
    print(f"{result.name}: {len(result.loops)} loops")
    scores = result.methods.values()
    shares = {name: [each.accuracy[name] for each in scores] for name in result.counts}
    means: dict[str, Sequence[float | None]] = {
        "mean accuracy": [each.mean_accuracy for each in scores],
        "mean precision": [each.mean_precision for each in scores],
        "exact set": [each.exact for each in scores],
    }
    rows = ((it, result.counts.get(it, ""), *map(percent, x)) for it, x in (shares | means).items())
    print_table([("", "Loops", *result.methods), *rows])
