"""Tells, without loading isl, whether a nest is worth a dependence analysis."""

import math
from collections.abc import Iterator, Sequence

from irgraph.legality.nests.model import Nest
from irgraph.legality.nests.products import find_product
from irgraph.legality.nests.syntax import For, If, Integer, Node, Operation
from irgraph.plan.nests.locality import deepest, innermost, strided, waits

LEAST_CYCLES = 40_000
# The first run also pays for loading its code, so small ones wait until they add up to this.
FIRST_CYCLES = 2_000_000
# Fusion and time tiling save nothing while the data fit a core's own cache.
LARGE_BYTES = 2 << 20
LONG_STRIP = 64  # trips of a loop that has moved innermost


def least_trips(depth: int) -> int:
    """Short inner loops are best left for clang to unroll."""
    return 12 if depth else 4


def has_long_loops(nodes: Sequence[Node]) -> bool:
    """False if each of the deepest loops is, or is inside, one with few and constant trips."""
    chains = list(_chains(nodes))
    most = max(map(len, chains))
    return any(
        all(_may_be_long(loop, depth) for depth, loop in enumerate(chain))
        for chain in chains
        if len(chain) == most
    )


def _chains(nodes: Sequence[Node]) -> Iterator[tuple[For, ...]]:
    """Each loop, after those around it."""
    for node in nodes:
        if isinstance(node, If):
            yield from _chains((*node.then, *node.otherwise))
        elif isinstance(node, For):
            yield from ((node, *inner) for inner in [(), *_chains(node.body)])


def _may_be_long(loop: For, depth: int) -> bool:
    match loop.start, loop.condition:
        case Integer(_, start), Operation(_, _, (_, Integer(_, end))):
            return abs(end - start) + 1 >= least_trips(depth)
    return True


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
