"""The hand-written baseline that the ranker has to beat."""

from typing import Literal

from irgraph.facts.verdicts import Shape
from irgraph.plan.candidates import Candidate, LoopCandidates
from irgraph.plan.plans import MIN_WORK_CYCLES

_FEWEST_TRIPS = 4  # fewer cannot be shared out evenly
_INSPECTOR_SHARE = 0.4  # inspectors are serial, and two threads save half the loop at best
_HOT_SHARE = 0.01


def schedule_by_rule(shape: Shape) -> Literal["static", "dynamic"]:
    return "dynamic" if shape.triangular or shape.irregular else "static"


def ruled_out(contest: LoopCandidates) -> tuple[Candidate, ...]:
    """The candidates that a profile speaks against. It never speaks for `serial`."""
    usage = contest.loop.usage
    if usage is None or usage.share < _HOT_SHARE:
        return ()
    inside = (each.loop.usage for each in contest.inner)
    covered = sum(each.share for each in inside if each and each.cycles >= MIN_WORK_CYCLES)
    if covered < usage.share / 2:
        return ("serial", "inner") if usage.trips >= _FEWEST_TRIPS else ("serial",)
    # The loops inside were large enough even then, so they will be at any larger size.
    return ("serial", "static", "dynamic") if usage.trips < _FEWEST_TRIPS else ("serial",)


def pick_by_rule(contest: LoopCandidates) -> Candidate:
    """Thread the outermost loop that has trips to share and no costly inspector."""
    shape, barred = contest.verdict.shape, ruled_out(contest)
    if "static" in barred:
        return "inner"
    if "inner" in barred:
        return schedule_by_rule(shape)
    if shape.inspector_cycles > _INSPECTOR_SHARE * shape.iteration_cycles:
        return "inner" if contest.inner else "serial"
    if contest.inner and shape.trips is not None and shape.trips < _FEWEST_TRIPS:
        return "inner"
    return schedule_by_rule(shape)
