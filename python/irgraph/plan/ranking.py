"""The `model` policy: show each contest to the ranker."""

import math
from collections.abc import Sequence

from irgraph._native import Module
from irgraph.graphs.perfograph import loop_graph
from irgraph.models.features import LoopView, PlanView, loop_facts
from irgraph.models.inference import TEMPERATURE, Runner, distances
from irgraph.plan.candidates import Candidate, Contest, constant_work
from irgraph.plan.rules import ruled_out

Ranking = list[tuple[Candidate, float]]

# Threading a loop in vain costs one run-time work test; failing to thread it costs every other
# core. So a candidate that leaves this loop serial has to be this many times likelier to win.
_ODDS_TO_DECLINE = 3


def rankings(contests: Sequence[Contest], module: Module, runner: Runner) -> dict[int, Ranking]:
    """The ranking of each contest, by site id."""
    found = distances((view(contest, module) for contest in contests), runner)
    return {
        contest.loop.site.id: rank(contest.candidates, one, ruled_out(contest))
        for contest, one in zip(contests, found, strict=True)
    }


def rank(
    candidates: Sequence[Candidate], found: Sequence[float], barred: Sequence[Candidate] = ()
) -> Ranking:
    """Turn the candidates' distances into scores that add up to 1, best first."""
    odds = {
        candidate: math.exp(-(distance**2) / 2 / TEMPERATURE)
        / (_ODDS_TO_DECLINE if candidate in ("serial", "inner") else 1)
        for candidate, distance in zip(candidates, found, strict=True)
        if candidate not in barred
    }
    total = sum(odds.values())
    # Rounded, so that the last bits of one run time or processor do not break a tie.
    scores = [(candidate, round(value / total, 3)) for candidate, value in odds.items()]
    return sorted(scores, key=lambda pair: -pair[1])


def view(contest: Contest, module: Module) -> LoopView:
    """The ranker's input, with a plan for each of the contest's candidates, in order."""
    own = _facts(contest)

    def plan(candidate: Candidate) -> PlanView:
        if candidate == "serial":
            return PlanView(candidate)
        return PlanView(
            candidate, _facts(costliest(contest.inner)) if candidate == "inner" else own
        )

    graph = loop_graph(module, contest.verdict.function, contest.verdict.position)
    return LoopView(graph, own, tuple(map(plan, contest.candidates)))


def costliest(contests: Sequence[Contest]) -> Contest:
    return max(contests, key=lambda contest: contest.verdict.shape.iteration_cycles)


def _facts(contest: Contest) -> tuple[float, ...]:
    threading = contest.verdict.threading
    return loop_facts(contest.verdict, constant_work(threading) if threading else None)
