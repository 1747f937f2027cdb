"""Timed nests as the ranker sees them: analysed afresh, with a cost for each candidate."""

import math
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from irgraph.models.features import LoopView
from irgraph.plan.candidates import Candidate, Contest
from irgraph.plan.ranking import costliest, view
from irgraph.training.dataset import Level, Sample
from irgraph.training.units import NESTS_PER_UNIT, analyse_nests


@dataclass(frozen=True, slots=True)
class Example:
    """One contest. A cost is the logarithm of time over serial time, averaged over the sizes.

    The cost of `inner` is that of the best threaded plan further in.
    """

    contest: Contest
    view: LoopView
    costs: dict[Candidate, float]


@dataclass(frozen=True, slots=True)
class TimedNest:
    """The costliest contest of each level, outermost first."""

    family: str
    levels: tuple[Example, ...]


def prepare(samples: Sequence[Sample]) -> Iterator[TimedNest]:
    """Leaves out the nests in which today's analysis finds other loops than were timed."""
    for start in range(0, len(samples), NESTS_PER_UNIT):
        unit = samples[start : start + NESTS_PER_UNIT]
        with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
            sources = [(sample.name, sample.source) for sample in unit]
            analysis, found = analyse_nests(Path(folder, "nests.c"), sources)
        for sample, levels in zip(unit, found, strict=True):
            if sample.levels and levels.lines == tuple(level.lines for level in sample.levels):
                chain = map(costliest, levels.contests)
                examples = (
                    Example(contest, view(contest, analysis.module), _costs(sample, depth, contest))
                    for depth, contest in enumerate(chain)
                )
                yield TimedNest(sample.family, tuple(examples))


def _costs(sample: Sample, depth: int, contest: Contest) -> dict[Candidate, float]:
    # Sizes rise, and programs spend their time in large loops.
    weights = [2**place for place in range(len(sample.sizes))]

    def cost(times: Sequence[float]) -> float:
        ratios = [math.log(t / s) for t, s in zip(times, sample.serial, strict=True)]
        return statistics.fmean(ratios, weights)

    def best(level: Level) -> float:
        return min(cost(level.static), cost(level.dynamic))

    own, *further_in = sample.levels[depth:]
    costs: dict[Candidate, float] = {
        "serial": 0.0,
        "static": cost(own.static),
        "dynamic": cost(own.dynamic),
    }
    if contest.inner:
        costs["inner"] = min(map(best, further_in))
    return costs
