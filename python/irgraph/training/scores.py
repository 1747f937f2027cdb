"""Scores policies on timed nests, beside baselines that need no model."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from irgraph.models.inference import Runner, distances
from irgraph.plan.candidates import Candidate
from irgraph.plan.ranking import rank
from irgraph.plan.rules import pick_by_rule
from irgraph.training.examples import Example, TimedNest

_NOISE = math.log(1.05)
_CLEAR_GAIN = math.log(1.25)
_RESAMPLES = 2000


@dataclass(frozen=True, slots=True)
class Score:
    """`speedup` is the geometric mean over serial. The others are shares of the nests."""

    speedup: float
    fastest: float  # got the plan with the least time
    near_fastest: float  # within 5% of that
    slowed: float  # over 5% slower than serial
    missed: float  # gained under 5%, although some plan gains 25%


@dataclass(frozen=True, slots=True)
class Evaluation:
    nests: int
    majority: Candidate
    policies: dict[str, Score]
    families: dict[str, dict[str, float]]  # each policy's speed-up
    model_over_heuristic: tuple[float, float]  # 95% interval, from resampling whole families


def majority_class(nests: Sequence[TimedNest]) -> Candidate:
    """The candidate that is most often the fastest for a nest's outermost loop."""
    return Counter(_fastest(nest.levels[0]) for nest in nests).most_common(1)[0][0]


def evaluate(nests: Sequence[TimedNest], runner: Runner, majority: Candidate) -> Evaluation:
    examples = [example for nest in nests for example in nest.levels]
    found = distances([example.view for example in examples], runner)
    by_model = {
        id(example): rank(example.contest.candidates, one)[0][0]
        for example, one in zip(examples, found, strict=True)
    }
    policies: dict[str, Callable[[Example], Candidate]] = {
        "majority": lambda example: majority if majority in example.costs else "static",
        "heuristic": lambda example: pick_by_rule(example.contest),
        "model": lambda example: by_model[id(example)],
        "oracle": _fastest,
    }
    costs = {name: np.array([cost(n, pick) for n in nests]) for name, pick in policies.items()}
    best = costs["oracle"]
    scores = {
        name: Score(
            speedup=math.exp(-own.mean()),
            fastest=float(np.mean(own <= best)),
            near_fastest=float(np.mean(own <= best + _NOISE)),
            slowed=float(np.mean(own > _NOISE)),
            missed=float(np.mean((own > -_NOISE) & (best < -_CLEAR_GAIN))),
        )
        for name, own in costs.items()
    }
    members = {
        family: np.array([nest.family == family for nest in nests])
        for family in sorted({nest.family for nest in nests})
    }
    families = {
        family: {name: math.exp(-own[member].mean()) for name, own in costs.items()}
        for family, member in members.items()
    }
    gains = np.array([(costs["heuristic"] - costs["model"])[m].sum() for m in members.values()])
    counts = np.array([member.sum() for member in members.values()])
    drawn = np.random.default_rng(0).integers(len(members), size=(_RESAMPLES, len(members)))
    ratios = np.exp(gains[drawn].sum(axis=1) / counts[drawn].sum(axis=1))
    low, high = np.quantile(ratios, (0.025, 0.975)).tolist()
    return Evaluation(len(nests), majority, scores, families, (low, high))


def cost(nest: TimedNest, pick: Callable[[Example], Candidate]) -> float:
    """Follow a policy inwards to the plan that it ends on, and return that plan's measured cost."""
    picks = ((example, pick(example)) for example in nest.levels)
    return next(example.costs[picked] for example, picked in picks if picked != "inner")


def _fastest(example: Example) -> Candidate:
    return min(example.costs, key=example.costs.__getitem__)
