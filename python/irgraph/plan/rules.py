"""The hand-written baseline that the ranker has to beat."""

from irgraph.analysis.verdicts import Shape
from irgraph.plan.candidates import Candidate, Contest
from irgraph.plan.plans import Schedule

_FEWEST_TRIPS = 4  # fewer cannot be shared out evenly
_INSPECTOR_SHARE = 0.4  # inspectors are serial, and two threads save half the loop at best


def schedule_by_rule(shape: Shape) -> Schedule:
    return "dynamic" if shape.triangular or shape.irregular else "static"


def pick_by_rule(contest: Contest) -> Candidate:
    """Thread the outermost loop that has trips to share and no costly inspector."""
    shape = contest.verdict.shape
    if shape.inspector_cycles > _INSPECTOR_SHARE * shape.iteration_cycles:
        return "inner" if contest.inner else "serial"
    if contest.inner and shape.trips is not None and shape.trips < _FEWEST_TRIPS:
        return "inner"
    return schedule_by_rule(shape)
