"""What the network trains on: each question, on the machine that was timed and on others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from irgraph.plan.plans import TARGET
from irgraph.training.contraph.examples import Example, Variants
from irgraph.training.ranker.candidates import plan_name
from irgraph.training.ranker.prepared import TIE, Costs, PreparedNest

_OTHER_CORES = (2, 4, 8, 16)


def examples(prepared: PreparedNest) -> Iterator[Variants]:
    """The measured machine is drawn twice as often as each other."""
    own = prepared.machine
    machines = [(own, prepared.costs())] * 2 + [
        (replace(own, cores=cores), projected(prepared, cores))
        for cores in _OTHER_CORES
        if 1 < own.cores != cores
    ]
    for posed in (*prepared.levels, *prepared.replacements):
        yield [
            Example(prepared.viewer.view(posed.question, machine), regrets(posed.costs(costs)))
            for machine, costs in machines
        ]


def regrets(costs: Sequence[float]) -> tuple[float, ...]:
    """Each beyond the least. Ties stay ties, and a disaster is no worse than half the speed."""
    least = min(costs)
    return tuple(0.0 if cost - least <= TIE else min(cost - least, 1.0) for cost in costs)


def projected(prepared: PreparedNest, cores: int) -> Costs:
    """The measured gains, carried over to another number of cores. They are modelled, not timed.

    A loop of few trips cannot fill many cores, which no time on few cores shows. So each doubling
    of the cores that a plan can use is taken to gain what one did on the machine that was timed.
    The result is scaled back to the measured range, so that noise weighs no more than it did.
    """
    costs, own = prepared.costs(), prepared.machine.cores
    growth = math.log2(cores) / math.log2(own)
    found = dict(costs)
    for depth, leader in enumerate(prepared.candidates.leaders):
        for plan in leader.plans:
            trips, name = leader.verdict.shape.trips, plan_name(plan.text, depth)
            if plan.collapsed:
                columns = plan.collapsed.verdicts[0].shape.trips
                trips = trips and columns and trips * columns
            if costs.get(name, 0) < 0:
                found[name] *= _doublings(trips, cores) / _doublings(trips, own)
    # A new order gains from more cores what the loops as written do, and a device gains nothing.
    from_threads = max(
        -math.log2(own), min(costs.get(name, 0) for name in prepared.candidates.plans)
    )
    for rival in prepared.nest.rivals:
        if rival.name != TARGET and costs[rival.name] < 0:
            found[rival.name] += max(costs[rival.name], from_threads) * (growth - 1)
    return {name: cost / max(growth, 1) for name, cost in found.items()}


def _doublings(trips: int | None, cores: int) -> float:
    """Of the speed, at best."""
    return math.log2(trips / math.ceil(trips / cores) if trips else cores)
