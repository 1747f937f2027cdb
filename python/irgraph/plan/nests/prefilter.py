"""Tells, without loading isl, whether a nest is worth a dependence analysis."""

import math
from collections.abc import Iterator, Sequence

from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.products import find_product
from irgraph.legality.nests.schedules import Phase
from irgraph.legality.nests.syntax import For, If, Integer, Node, Operation
from irgraph.plan.nests.locality import deepest, innermost, strided, waits

LEAST_CYCLES = 40_000
# The first run also pays for loading its code, so small ones wait until they add up to this.
FIRST_CYCLES = 2_000_000
# Fusion and time tiling save nothing while the data fit a core's own cache.
LARGE_BYTES = 2 << 20
LONG_STRIP = 64  # trips of a loop that has moved innermost
_BATCH_LOOPS = 2  # of constant size, such as samples and heads


def least_trips(depth: int) -> int:
    """Short inner loops are best left for clang to unroll."""
    return 12 if depth else 4


def trips_needed(phase: Phase, statement: Statement) -> list[int]:
    """For each loop around the statement. A batch needs none: the order gains in each member.

    Its loops are shared ones outside those that change places, with at least two more inside.
    """
    depths = {statement.source_order(depth): depth for depth in range(statement.depth)}
    tiles = [depths.get(tile.row[statement.number], 0) for tile in phase.tiles]
    block = phase.block
    moved = (block.rows, block.columns, block.terms) if block else (phase.lanes,)
    inside = min([statement.depth - 2, *(tiles[each] for each in moved if each is not None)])
    shared = [] if phase.sharing == "pipeline" else [tiles[number] for number in phase.shared]
    others = [d for d in range(statement.depth) if d >= inside or d not in shared]
    return [least_trips(others.index(d)) if d in others else 0 for d in range(statement.depth)]


def _batch_loops(depth: int, is_independent: bool) -> int:
    """How many of the outer loops may turn out to be a batch, in a nest of that depth."""
    return max(0, min(_BATCH_LOOPS, depth - 2)) if is_independent else 0


def has_long_loops(nodes: Sequence[Node], *, is_independent: bool = False) -> bool:
    """False if each of the deepest loops is, or is inside, one with few and constant trips."""
    chains = list(_chains(nodes))
    most = max(map(len, chains))
    batch = _batch_loops(most, is_independent)
    return any(
        all(_may_be_long(loop, depth) for depth, loop in enumerate(chain[batch:]))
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


def is_large(nest: Nest, *, is_independent: bool = False) -> bool:
    """Unless its constant sizes say otherwise."""
    for each in deepest(nest.statements):
        batch = _batch_loops(each.depth, is_independent)
        counts = [level.constant_trips for level in each.levels[batch:]]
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
