"""What the network trains on: each question, on the machine that was timed and on others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from irgraph.training.contraph.examples import Example, Variants
from irgraph.training.ranker.projection import projected
from irgraph.training.ranker.races import TIE, PreparedNest

_OTHER_CORES = (2, 4, 8, 16)


def examples(race: PreparedNest) -> Iterator[Variants]:
    """The measured machine is drawn twice as often as each other."""
    own = race.machine
    machines = [(own, race.costs())] * 2 + [
        (replace(own, cores=cores), projected(race, cores))
        for cores in _OTHER_CORES
        if 1 < own.cores != cores
    ]
    for posed in (*race.levels, *race.rivalries):
        yield [
            Example(race.viewer.view(posed.question, machine), regrets(posed.costs(costs)))
            for machine, costs in machines
        ]


def regrets(costs: Sequence[float]) -> tuple[float, ...]:
    """Each beyond the least. Ties stay ties, and a disaster is no worse than half the speed."""
    least = min(costs)
    return tuple(0.0 if cost - least <= TIE else min(cost - least, 1.0) for cost in costs)
