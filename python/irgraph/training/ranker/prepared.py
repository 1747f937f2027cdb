"""Prepares timed nests for the ranker: analyses them again, and pairs each option with times."""

import math
import statistics
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from irgraph.facts.loops import Loop
from irgraph.plan.candidates import LoopCandidates, loop_candidates
from irgraph.plan.machine import Machine
from irgraph.plan.plans import TARGET
from irgraph.plan.questions import Option, Question, Tiling, about_threads, with_written
from irgraph.plan.threads.choose import choose
from irgraph.plan.viewing import Viewer
from irgraph.training.ranker.candidates import NestCandidates, nest_candidates, plan_name
from irgraph.training.ranker.compiling import analyse_text
from irgraph.training.ranker.dataset import Rival, Sample, TimedNest, Times

# By the name of a plan: how many times it doubles the serial time. A gain is negative.
Costs = Mapping[str, float]
TIE = math.log2(1.03)


@dataclass(frozen=True, slots=True)
class Posed:
    """A question, with the timed plans that each of its options stands for."""

    question: Question
    plans: tuple[tuple[str, ...], ...]

    @property
    def names(self) -> list[str]:
        return [option.name for option in self.question.options]

    def costs(self, costs: Costs) -> list[float]:
        return [min(costs[name] for name in names) for names in self.plans]


@dataclass(frozen=True, slots=True)
class PreparedNest:
    """`levels` has a question for each level, and `replacements` those about replacing the nest.

    `written` is the heuristic's plan for the loops as they are written. Beside a device's plan
    no other such plan was timed, so there are no `levels`.
    """

    nest: TimedNest
    machine: Machine
    viewer: Viewer
    candidates: NestCandidates
    levels: tuple[Posed, ...]
    replacements: tuple[Posed, ...]
    written: str

    @property
    def ruled(self) -> str:
        return [self.written, *(each.name for each in self.nest.rivals if each.ruled)][-1]

    def costs(self, rounds: slice = slice(None)) -> dict[str, float]:
        """From the medians of those rounds."""
        logs = {name: _log_time(times, rounds) for name, times in self.nest.times.items()}
        return {name: value - logs["serial"] for name, value in logs.items()}


def _log_time(times: Times, rounds: slice) -> float:
    # Sizes rise, and programs spend their time in large loops.
    weights = [2**place for place in range(len(times))]
    medians = [statistics.median(each[rounds] or each) for each in times]
    return statistics.fmean(map(math.log2, medians), weights)


def prepare(sample: Sample, nests: Sequence[TimedNest]) -> Iterator[PreparedNest]:
    """Leaves out the nests for which today's analysis offers other plans than were timed."""
    if not nests:
        return
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        analysis = analyse_text(Path(folder, f"source{sample.suffix}"), sample.source, sample.flags)
    found, viewer = loop_candidates(analysis.loops), Viewer(analysis.loops, analysis.module)
    ruled = choose(analysis.loops)
    for nest in nests:
        candidates = nest_candidates(nest.sites, found)
        replacing = [each.name for each in nest.rivals]
        sites = {*nest.sites, *(each.site for each in nest.rivals)}
        written, on_device = candidates.plan_of(ruled), TARGET in replacing
        expected = {"serial", written} if on_device else set(candidates.plans)
        if {*expected, *replacing} != set(nest.times) or not sites <= set(range(len(ruled))):
            continue
        levels = tuple(
            _posed(about_threads(leader), candidates, depth, {}, nest.times)
            for depth, leader in enumerate(() if on_device else candidates.leaders)
        )
        replacements = tuple(
            _replacement(list(rivals), candidates, written, analysis.loops, found, nest.times)
            for _, rivals in groupby(nest.rivals, lambda each: (each.site, each.nested))
        )
        yield PreparedNest(nest, sample.machine, viewer, candidates, levels, replacements, written)


def _replacement(
    rivals: Sequence[Rival],
    candidates: NestCandidates,
    written: str,
    loops: Sequence[Loop],
    found: Sequence[LoopCandidates],
    timed: Collection[str],
) -> Posed:
    site, nested = rivals[0].site, rivals[0].nested
    options = (
        Option(r.name, None, tuple(r.details), r.sites, tuple(r.device), Tiling(*r.tiling))
        for r in rivals
    )
    question = with_written(Question(site, tuple(options), nested), loops, found)
    depths = {each.loop.site.id: d for d, level in enumerate(candidates.levels) for each in level}
    inside = question.options[0].threaded
    depth = depths.get(site, depths[inside] - 1 if inside is not None else len(candidates.levels))
    known = {each.name: each.name for each in rivals}
    is_alone = len(question.options) == len(rivals) + 1 and inside is None
    return _posed(
        question, candidates, depth, known | ({"serial": written} if is_alone else {}), timed
    )


def _posed(
    question: Question,
    candidates: NestCandidates,
    depth: int,
    known: Mapping[str, str],
    timed: Collection[str],
) -> Posed:
    """Options that were not timed are left out."""
    deeper = [
        plan_name(plan.text, further)
        for further, leader in enumerate(candidates.leaders)
        for plan in leader.plans
        if further > depth
    ]
    meanings = {"serial": ["serial"], "inner": deeper} | {k: [v] for k, v in known.items()}
    meant = {
        option: tuple(filter(timed.__contains__, names))
        for option in question.options
        for names in [meanings.get(option.name, [plan_name(option.name, depth)])]
    }
    options = tuple(option for option in meant if meant[option])
    return Posed(question._replace(options=options), tuple(meant[each] for each in options))
