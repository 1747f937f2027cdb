"""Accuracy and calibration, and the scores of weights on families that they never met."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from irgraph.models.mvgnn.advice import LIKELY
from irgraph.models.mvgnn.inference import load_runner, read_provenance
from irgraph.support.errors import IrgraphError
from irgraph.training.mvgnn.dataset import NO_PATTERN, Loops
from irgraph.training.mvgnn.variants import (
    ABLATIONS,
    WITH_PROFILE,
    WITHOUT_PROFILE,
    Variant,
)

_BINS = 10
_LOOPS_PER_BATCH = 256


@dataclass(frozen=True, slots=True)
class Group:
    """Some loops, and each method's accuracy on them."""

    name: str
    loops: int
    accuracy: dict[str, float]


@dataclass(frozen=True, slots=True)
class HeldOutGroup(Group):
    calibration_error: float
    pattern_accuracy: float | None
    pattern_majority: float | None


def accuracy(answers: NDArray[np.bool_], labels: NDArray[np.bool_]) -> float:
    return float(np.mean(answers == labels))


def majority_share(labels: NDArray[np.bool_] | NDArray[np.int64]) -> float:
    return float(np.unique(labels, return_counts=True)[1].max() / len(labels))


def calibration_error(probabilities: NDArray[np.floating], labels: NDArray[np.bool_]) -> float:
    """The expected gap between a probability and how often it comes true, over equal bins."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, probabilities - labels)).sum() / len(labels))


def run(weights: Path, loops: Loops) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Each loop's probability and likeliest pattern."""
    runner = load_runner("onnx", weights)
    chunks = np.array_split(np.arange(len(loops)), math.ceil(len(loops) / _LOOPS_PER_BATCH))
    outputs = [runner(dict(loops[rows].features)) for rows in chunks]
    parallel, patterns = (np.concatenate(column) for column in zip(*outputs, strict=True))
    return parallel, patterns.argmax(axis=1)


def score_held_out(loops: Loops, weights: Mapping[Variant, Path]) -> list[HeldOutGroup]:
    """Generated families count together; a directory of source, which has no profiles, alone."""
    provenance = read_provenance(weights[WITH_PROFILE])
    unseen = ~np.isin(loops.family, provenance["families"] + provenance["calibrated_on"])
    if not unseen.any():
        raise IrgraphError("the data set has no family that these weights have not met")
    generated = np.isin(loops.family, loops.family[loops.profiled])
    groups = {
        "generated, with a profile": unseen & loops.profiled,
        "generated, static": unseen & generated & ~loops.profiled,
        **{str(x): loops.family == x for x in np.unique(loops.family[unseen & ~generated])},
    }
    return [score_group(name, loops[rows], weights) for name, rows in groups.items() if rows.any()]


def score_group(name: str, loops: Loops, weights: Mapping[Variant, Path]) -> HeldOutGroup:
    """The loops all have profiles, or none has."""

    def accuracy_of(variant: Variant) -> float:
        return accuracy(run(weights[variant], loops)[0] >= LIKELY, loops.parallel)

    profiled = bool(loops.profiled[0])
    probabilities, patterns = run(weights[WITH_PROFILE if profiled else WITHOUT_PROFILE], loops)
    accuracies = {
        "MV-GNN": accuracy(probabilities >= LIKELY, loops.parallel),
        **{name: accuracy_of(each) for name, each in ABLATIONS.items() if each in weights},
        **({"profile rule": accuracy(loops.rule, loops.parallel)} if profiled else {}),
        "majority class": majority_share(loops.parallel),
    }
    known = loops.pattern != NO_PATTERN
    return HeldOutGroup(
        name,
        len(loops),
        accuracies,
        calibration_error(probabilities, loops.parallel),
        float(np.mean(patterns[known] == loops.pattern[known])) if known.any() else None,
        majority_share(loops.pattern[known]) if known.any() else None,
    )
