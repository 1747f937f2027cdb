"""Tells, without loading isl, whether a nest is worth a dependence analysis."""

import math

from irgraph.nests.model import Nest
from irgraph.nests.products import find_product
from irgraph.plan.nests.locality import deepest, innermost, strided, waits
from irgraph.plan.nests.sizes import LEAST_CYCLES, least_trips


def is_large(nest: Nest) -> bool:
    """Unless its constant sizes say otherwise."""
    for each in deepest(nest.statements):
        counts = [level.constant_trips for level in each.levels]
        if any(count is not None and count < least_trips(d) for d, count in enumerate(counts)):
            return False
    work = (
        each.cycles * math.prod(level.constant_trips or LEAST_CYCLES for level in each.levels)
        for each in nest.statements
    )
    return sum(work) >= LEAST_CYCLES


def has_poor_order(nest: Nest) -> bool:
    main = deepest(nest.statements)
    return main[0].depth > 1 and any(
        strided(nest, [each], innermost(each))
        or waits(nest, main, innermost(each))
        or find_product(nest, each, 0)
        for each in main
    )
