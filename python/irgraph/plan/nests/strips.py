"""Cuts an independent loop into strips for the threads, and picks the loop that runs innermost."""

from collections.abc import Sequence

from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.schedules import Phase, Tile, source_row
from irgraph.plan.nests.locality import deepest, hoists, innermost, strided, waits
from irgraph.plan.nests.proposals import Proposal, is_triangular, source_order
from irgraph.plan.plans import Style

_STREAM = 1024  # elements in a row: long enough for the prefetcher, short enough for the cache
_SQUARE = 32  # rows that are walked across, whose cache lines must last until they are used up
_SIDE_BY_SIDE = 8  # rows at once; with more, strides of a power of two overfill a cache set
_ROWS = 4
_VECTORS = 16  # threads get whole cache lines


def independent_depths(
    group: Sequence[Statement], dependences: Dependences, outer: int
) -> list[int]:
    nest = dependences.sets.nest
    scopes = [nest.arrays[number].scope or 0 for number in nest.temporaries(group, outer)]
    end = min([*scopes, *(each.depth for each in group)])
    return [d for d in range(outer, end) if dependences.stay_level(source_row(group, d))]


def in_strips(
    group: Sequence[Statement], dependences: Dependences, outer: int, free: list[int], style: Style
) -> Proposal:
    """`free` are the depths of the independent loops; the first goes to the threads."""
    shared, last = free[0], deepest(group)[0].depth - 1
    sizes = {shared: style.size(_STREAM if shared == last else _ROWS)}
    sunk, gain, inner_sizes = _inner_shape(group, dependences, free, style)
    sizes |= inner_sizes
    gains = {gain} - {""}
    for_large_data = gain in ("", "tiling") and shared == outer
    if shared > outer:
        gains.add("tiling")
    if len({each.path[outer] for each in deepest(group)}) > 1:
        gains.add("fusion")

    depths = list(sizes)
    phase = Phase(
        tuple(each.number for each in group),
        source_order(group, outer, sunk),
        tuple(Tile(source_row(group, depth), size) for depth, size in sizes.items()),
        "uneven" if is_triangular(group, shared, outer) else "even",
        min(sizes[shared], _VECTORS) if shared in (sunk, last) else 1,
        None if sunk is None else depths.index(sunk),
    )
    return Proposal((phase,), frozenset(gains), for_large_data)


def _inner_shape(
    group: Sequence[Statement], dependences: Dependences, free: list[int], style: Style
) -> tuple[int | None, str, dict[int, int]]:
    """The loop to move innermost, the name of that change, and the sizes of tiles by depth."""
    nest, main = dependences.sets.nest, deepest(group)
    last = main[0].depth - 1
    misses = {depth: strided(nest, main, {depth: 1}) for depth in (*free, last)}
    movable = [depth for depth in free if depth < last]
    if not movable or any(hoists(nest, each) for each in main):
        return None, "", {}
    best = min(reversed(movable), key=lambda depth: len(misses[depth]))
    chained = any(waits(nest, main, innermost(each)) for each in main)
    if len(misses[best]) < len(misses[last]) or (chained and not misses[best]):
        return best, "interchange", {best: style.size(_SQUARE if misses[best] else _STREAM)}
    if chained:
        streams = len({array for _, array in misses[movable[-1]]})
        lanes = _SIDE_BY_SIDE if streams == 1 else _SIDE_BY_SIDE // 2
        return movable[-1], "unroll-and-jam", {movable[-1]: style.size(lanes)}
    if misses[last] - misses[best]:  # as in a transpose: a few rows use up each cache line
        return best, "tiling", {best: style.size(_SIDE_BY_SIDE)}
    return None, "", {}
