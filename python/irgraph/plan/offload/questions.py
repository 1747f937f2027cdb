"""What the ranker is asked of a nest that may run on a device."""

from dataclasses import astuple

from irgraph.legality.offload.plans import Offloading
from irgraph.plan.offload.profit import estimate
from irgraph.plan.plans import TARGET
from irgraph.plan.questions import Option, Question

_GUESSED_TRIPS = 1024


def about_target(plan: Offloading) -> Question:
    option = Option(TARGET, device=astuple(estimate(plan, _GUESSED_TRIPS)))
    return Question(plan.sites[0], (option,))
