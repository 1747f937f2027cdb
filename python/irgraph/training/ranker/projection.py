"""Carries measured gains over to another number of cores. These costs are modelled, not timed.

A loop of few trips cannot fill many cores, which no time on few cores shows. So each doubling of
the cores that a plan can use is taken to gain what one did on the machine that was timed.
"""

import math

from irgraph.plan.plans import TARGET
from irgraph.training.ranker.arenas import plan_name
from irgraph.training.ranker.races import Costs, PreparedNest


def projected(race: PreparedNest, cores: int) -> Costs:
    """Scaled back to the measured range, so that noise weighs no more than it did."""
    costs, own = race.costs(), race.machine.cores
    growth = math.log2(cores) / math.log2(own)
    found = dict(costs)
    for depth, leader in enumerate(race.arena.leaders):
        for plan in leader.plans:
            trips, name = leader.verdict.shape.trips, plan_name(plan.text, depth)
            if plan.collapsed:
                columns = plan.collapsed.verdicts[0].shape.trips
                trips = trips and columns and trips * columns
            if costs.get(name, 0) < 0:
                found[name] *= _doublings(trips, cores) / _doublings(trips, own)
    # A new order gains from more cores what the loops as written do, and a device gains nothing.
    from_threads = max(-math.log2(own), min(costs.get(name, 0) for name in race.arena.plans))
    for rival in race.nest.rivals:
        if rival.name != TARGET and costs[rival.name] < 0:
            found[rival.name] += max(costs[rival.name], from_threads) * (growth - 1)
    return {name: cost / max(growth, 1) for name, cost in found.items()}


def _doublings(trips: int | None, cores: int) -> float:
    """Of the speed, at best."""
    return math.log2(trips / math.ceil(trips / cores) if trips else cores)
