"""Whether a device pays: the rule, the ranker's question, and the run-time test's prices.

Prices are in estimated cycles of serial work, for about eight cores beside a card on PCI Express.
"""

import math
from typing import NamedTuple

from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Statement
from irgraph.plan.plans import TARGET, Offloaded
from irgraph.plan.questions import Option, Question

CYCLES_PER_BYTE = 16
CYCLES_PER_CALL = 200_000  # a launch, or the copy of one piece
LEAST_CYCLES = 20_000_000
# Starting a device takes some tenths of a second, so it waits until a nest would have gained this.
FIRST_CYCLES = 4_000_000_000

_LIKELY_TRIPS = (1 << 8, 1 << 10, 1 << 12, 1 << 16, 1 << 20)
_GUESSED_TRIPS = 1024  # for the ranker
_MOST_BYTES = 1 << 34


class Estimate(NamedTuple):
    """Of one entry of the nest."""

    cycles: int
    bytes: int
    launches: int

    @property
    def pays(self) -> bool:
        cost = self.bytes * CYCLES_PER_BYTE + self.launches * CYCLES_PER_CALL
        return self.cycles >= max(cost, LEAST_CYCLES) and self.bytes <= _MOST_BYTES


def estimate(plan: Offloaded, trips: int) -> Estimate:
    """If each loop whose size is not a constant runs `trips` times."""
    nest = plan.nest

    def counts(statement: Statement) -> list[int]:
        return [level.constant_trips or trips for level in statement.levels]

    elements: dict[int, int] = {}
    for statement in nest.statements:
        for place in (access.place for access in statement.accesses):
            names = {name for index in place.indices for name in index.names}
            pairs = zip(statement.counters, counts(statement), strict=True)
            own = sorted((count for name, count in pairs if name in names), reverse=True)
            # In `x[i + k]`, two counters walk one dimension.
            reach = math.prod(own[: sum(index.degree > 0 for index in place.indices)])
            elements[place.array] = max(reach, elements.get(place.array, 0))
    return Estimate(
        sum(each.cycles * math.prod(counts(each)) for each in nest.statements),
        sum(elements[n] * bits(a.type) // 8 for n, a in enumerate(nest.arrays) if a.strides),
        sum(math.prod(counts(nest.statements[k.statements[0]])[: k.depth]) for k in plan.kernels),
    )


def may_pay(plan: Offloaded) -> bool:
    """Whether it does at some likely size. The run-time test has the real one."""
    return any(estimate(plan, trips).pays for trips in _LIKELY_TRIPS)


def about_target(plan: Offloaded) -> Question:
    option = Option(TARGET, device=tuple(estimate(plan, _GUESSED_TRIPS)))
    return Question(plan.sites[0], (option,))
