"""Scores policies on timed nests, beside baselines that need no model."""

import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from irgraph.models.contraph.inference import Model
from irgraph.plan.questions import Ranking
from irgraph.plan.ranker import rank
from irgraph.training.ranker.candidates import plan_name
from irgraph.training.ranker.prepared import TIE, Posed, PreparedNest
from irgraph.training.ranker.tasks import TASKS, Case, Task, cases

WHOLE_PLAN = "plan"

_SLOWED = np.log2(1.05)
_RESAMPLES = 2000

Judge = Callable[[Posed], Ranking]


@dataclass(frozen=True, slots=True)
class PlanScore:
    """Speeds are geometric means over the nests. The others are shares of them."""

    speedup: float  # over serial
    of_best: float
    fastest: float  # got the plan with the least time, or one tied with it
    slowed: float  # over 5% slower than serial


@dataclass(frozen=True, slots=True)
class ClassScore:
    """A nest has one class, so `accuracy` is the exact match too."""

    accuracy: float
    precision: float  # the mean over the classes that were picked
    of_best: float


@dataclass(frozen=True, slots=True)
class TaskScores:
    """With no nest, there is no policy."""

    paper: float | None
    nests: int
    policies: dict[str, ClassScore]


@dataclass(frozen=True, slots=True)
class Evaluation:
    nests: int
    majority: Mapping[str, str]
    policies: dict[str, PlanScore]
    # What the plan that wins half of the rounds reaches of the best in the other half.
    repeatable: float
    families: dict[str, dict[str, float]]  # each policy's share of the best speed
    model_over: dict[str, tuple[float, float]]  # 95% intervals, from resampling whole families
    tasks: dict[str, TaskScores]


def majority_classes(nests: Sequence[PreparedNest]) -> dict[str, str]:
    """What most often wins: by task, and as a whole plan."""
    winners = {task.name: [case.answer for case in cases(task, nests)] for task in TASKS}
    winners[WHOLE_PLAN] = [_fastest(prepared.costs()) for prepared in nests]
    return {name: Counter(each).most_common(1)[0][0] for name, each in winners.items() if each}


def judge_with(model: Model, nests: Sequence[PreparedNest]) -> Judge:
    asked = [
        (prepared, posed)
        for prepared in nests
        for posed in (*prepared.levels, *prepared.replacements)
    ]
    found = model.distances(
        prepared.viewer.view(posed.question, prepared.machine) for prepared, posed in asked
    )
    rankings = {
        id(posed): rank(posed.names, distances, model.provenance["plans"])
        for (_, posed), distances in zip(asked, found, strict=True)
    }
    return lambda posed: rankings[id(posed)]


def plan_chosen(prepared: PreparedNest, judge: Judge) -> str:
    """Follow the first choices inwards, and then to any plan that replaces the nest."""
    firsts = (_first(judge(posed), "static") for posed in prepared.levels)
    picks = ((first, depth) for depth, first in enumerate(firsts) if first != "inner")
    text, depth = next(picks, ("", 0))
    chosen = written = {"": prepared.written, "serial": "serial"}.get(text, plan_name(text, depth))
    for posed in prepared.replacements:
        # A new order inside a threaded loop was timed under the heuristic's choice of that loop.
        is_kept = (
            " " not in text and written.partition(" ")[2] == prepared.written.partition(" ")[2]
        )
        first = _first(judge(posed), "serial")
        if any(
            first == each.name and (is_kept or not each.nested) for each in prepared.nest.rivals
        ):
            chosen = first
    return chosen


def evaluate(
    nests: Sequence[PreparedNest], judges: Mapping[str, Judge], majority: Mapping[str, str]
) -> Evaluation:
    """`judges` has "model", and may have the same network with other views."""
    measured = [prepared.costs() for prepared in nests]
    picks = {
        "majority": [majority[WHOLE_PLAN]] * len(nests),
        "outermost": [plan_name("static", 0)] * len(nests),
        "heuristic": [prepared.ruled for prepared in nests],
        **{
            name: [plan_chosen(prepared, judge) for prepared in nests]
            for name, judge in judges.items()
        },
        "best": list(map(_fastest, measured)),
    }
    costs = {
        name: np.array(
            [c.get(p, c[r.written]) for r, c, p in zip(nests, measured, own, strict=True)]
        )
        for name, own in picks.items()
    }
    lost = {name: own - costs["best"] for name, own in costs.items()}
    policies = {
        name: PlanScore(
            speedup=_speed(own),
            of_best=_speed(lost[name]),
            fastest=float(np.mean(lost[name] <= TIE)),
            slowed=float(np.mean(own > _SLOWED)),
        )
        for name, own in costs.items()
    }
    members = {
        family: np.array([prepared.nest.family == family for prepared in nests])
        for family in sorted({prepared.nest.family for prepared in nests})
    }
    families = {f: {n: _speed(own[m]) for n, own in lost.items()} for f, m in members.items()}
    rivals = ("outermost", "heuristic")
    over = {name: _interval(costs[name] - costs["model"], members) for name in rivals}
    tasks = {task.name: _task_scores(task, nests, judges, majority) for task in TASKS}
    return Evaluation(len(nests), majority, policies, _repeatable(nests), families, over, tasks)


def _task_scores(
    task: Task,
    nests: Sequence[PreparedNest],
    judges: Mapping[str, Judge],
    majority: Mapping[str, str],
) -> TaskScores:
    found = list(cases(task, nests))
    if not found or task.name not in majority:
        return TaskScores(task.paper, 0, {})

    def first_class(case: Case, judge: Judge) -> str:
        labels = (task.label(each.plan) for each in judge(case.posed))
        return next(filter(None, labels), case.by_rule(task))

    picks = {
        "majority": [majority[task.name] for _ in found],
        "heuristic": [case.by_rule(task) for case in found],
        **{name: [first_class(case, judge) for case in found] for name, judge in judges.items()},
    }
    return TaskScores(task.paper, len(found), {n: _class_score(found, p) for n, p in picks.items()})


def _class_score(found: Sequence[Case], picks: Sequence[str]) -> ClassScore:
    pairs = list(zip(found, picks, strict=True))
    precisions = (
        statistics.fmean(case.answer == pick for case, pick in pairs if pick == label)
        for label in sorted(set(picks))
    )
    lost = [case.costs[pick] - case.costs[case.answer] for case, pick in pairs]
    accuracy = statistics.fmean(case.answer == pick for case, pick in pairs)
    return ClassScore(accuracy, statistics.fmean(precisions), _speed(np.array(lost)))


def _repeatable(nests: Sequence[PreparedNest]) -> float:
    halves = (
        (prepared.costs(slice(0, None, 2)), prepared.costs(slice(1, None, 2))) for prepared in nests
    )
    return _speed(np.array([other[_fastest(one)] - min(other.values()) for one, other in halves]))


def _interval(gains: np.ndarray, members: Mapping[str, np.ndarray]) -> tuple[float, float]:
    sums = np.array([gains[member].sum() for member in members.values()])
    counts = np.array([member.sum() for member in members.values()])
    drawn = np.random.default_rng(0).integers(len(members), size=(_RESAMPLES, len(members)))
    ratios = np.exp2(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1))
    low, high = np.quantile(ratios, (0.025, 0.975)).tolist()
    return low, high


def _speed(costs: np.ndarray) -> float:
    return float(np.exp2(-costs.mean()))


def _first(ranking: Ranking, otherwise: str) -> str:
    return ranking[0].plan if ranking else otherwise


def _fastest(costs: Mapping[str, float]) -> str:
    return min(costs, key=costs.__getitem__)
