"""Cuts an independent loop into strips for the threads, and picks the loop that runs innermost."""

from collections.abc import Sequence

from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.schedules import WHOLE, Phase, Tile, source_row
from irgraph.plan.candidates import MANY_TRIPS
from irgraph.plan.nests.locality import deepest, hoists, innermost, strided, waits
from irgraph.plan.nests.prefilter import least_trips
from irgraph.plan.nests.proposals import Proposal, sharing_of, source_order
from irgraph.plan.plans import Style

_STREAM = 1024  # elements in a row: long enough for the prefetcher, short enough for the cache
_SQUARE = 32  # rows that are walked across, whose cache lines must last until they are used up
_SIDE_BY_SIDE = 8  # rows at once; with more, strides of a power of two overfill a cache set
_ROWS = 4
_VECTORS = 16  # threads get whole cache lines
_MOST_SPARES = 2  # each adds two parameters to the sets from which isl prints the loops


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
    """`free` are the depths of the independent loops; threads share the first ones."""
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

    fastest = last if sunk is None else sunk
    spares = _spare_depths(group, dependences.sets.nest, free, fastest)
    sizes = {shared: sizes[shared]} | dict.fromkeys(spares, WHOLE) | sizes
    grains = {d: min(size, _VECTORS) if d == fastest else 1 for d, size in sizes.items()}
    depths = list(sizes)
    phase = Phase(
        tuple(each.number for each in group),
        source_order(group, outer, sunk),
        tuple(Tile(source_row(group, depth), sizes[depth], grains[depth]) for depth in depths),
        sharing_of(group, depths, outer),
        None if sunk is None else depths.index(sunk),
    )
    return Proposal((phase,), frozenset(gains), for_large_data)


def _spare_depths(
    group: Sequence[Statement], nest: Nest, free: list[int], fastest: int
) -> list[int]:
    """Further loops for the threads, in case the first has few trips. Clang unrolls short ones.

    Cutting the `fastest` loop, which runs innermost, shortens the streams, so it is a last resort.
    """
    main = deepest(group)[0]

    def has(depth: int, trips: int) -> bool:
        count = main.levels[depth].constant_trips
        return count is None or count >= trips

    if (main.levels[free[0]].constant_trips or 0) >= MANY_TRIPS:
        return []
    if found := [d for d in free[1:] if d != fastest and has(d, least_trips(d))]:
        return found[:_MOST_SPARES]
    is_main = main.depth == deepest(nest.statements)[0].depth
    return [fastest] if is_main and fastest in free[1:] and has(fastest, _STREAM) else []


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
