"""Tiles nests in which every loop carries a dependence, and runs the tiles as a pipeline."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

import islpy as isl

from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.products import find_product
from irgraph.legality.nests.schedules import Block, Phase, Row, Step, Tile, Walk
from irgraph.legality.nests.sets import polynomial_of
from irgraph.plan.nests import blocks
from irgraph.plan.nests.locality import Direction, deepest, strided, waits
from irgraph.plan.nests.proposals import Proposal, source_order
from irgraph.plan.plans import Style

_MOST_STATEMENTS = 8  # isl's scheduler slows down steeply
# By the number of rows. A tile's data should fit the second cache, and its last loop be long.
_SIZES = {2: (8, 256), 3: (16, 32, 512), 4: (8, 8, 16, 1024)}
_SHORT_ROWS = (32, 32, 32, 32)  # where another loop runs inside the tile's
_LONG_CHAIN = 8  # cycles
_BLOCK_ROWS = 96
_STEEPEST_SKEW = 4
_LONGEST_SHIFT = 8


def in_wavefront(
    group: Sequence[Statement], dependences: Dependences, outer: int, style: Style, *, needed: bool
) -> Proposal | None:
    """`needed` says that the nest would get no threads otherwise."""
    nest, main = dependences.sets.nest, deepest(group)
    levels = main[0].depth - outer
    if levels not in _SIZES or len(group) > _MOST_STATEMENTS or nest.temporaries(group, outer):
        return None
    rows = _permutable_rows(group, dependences, outer)
    whole = len(rows) == levels
    if not whole and not (needed and 2 <= len(rows) < levels):
        return None
    numbers = tuple(each.number for each in group)
    if whole and (blocked := _with_blocks(group, dependences, outer, rows, style)):
        return blocked

    order, chained = _point_order(nest, main, outer, rows) if whole else (rows, False)
    sizes = _SIZES[levels] if whole else _SHORT_ROWS
    tiles = tuple(Tile(row, style.size(size)) for row, size in zip(rows, sizes, strict=False))
    body = _points(group, dependences, outer, order)
    gains = {"wavefront", "tiling"}
    if any(len(row[each.number].names) > 1 for row in order for each in main):
        gains.add("skewing")
    phase = Phase(numbers, body, tiles, "pipeline")
    return Proposal((phase,), frozenset(gains), for_large_data=not chained)


def _with_blocks(
    group: Sequence[Statement], dependences: Dependences, outer: int, rows: list[Row], style: Style
) -> Proposal | None:
    """Factorisations: away from the diagonal, their tiles are matrix products."""
    nest, main = dependences.sets.nest, deepest(group)
    products = [find_product(nest, each, outer) for each in main]
    first = products[0]
    if first is None or len(rows) != 3:
        return None
    ordered = []
    for depth in (first.rows, first.columns, first.terms):
        ordered += [
            row for row in rows if all(row[s.number] == s.source_order(depth) for s in main)
        ]
    roles = {p and (p.rows, p.columns, p.terms, p.assignment.target.type) for p in products}
    if len(ordered) != 3 or len(roles) > 1:
        return None
    height, width = blocks.block_shape(nest, first)
    columns = blocks.tile_columns([each for each in products if each], width, style)
    sizes = style.size(_BLOCK_ROWS, height), columns
    phase = Phase(
        tuple(each.number for each in group),
        _points(group, dependences, outer, [ordered[2], ordered[0], ordered[1]]),
        tuple(map(Tile, ordered, (*sizes, style.size(blocks.TERMS)), (height, 0, 0))),
        "pipeline",
        block=Block(tuple(each.number for each in main), 0, 1, 2, height, width),
    )
    return Proposal((phase,), blocks.GAINS | {"wavefront"})


def _point_order(
    nest: Nest, main: Sequence[Statement], outer: int, rows: list[Row]
) -> tuple[list[Row], bool]:
    """The loops inside a tile, and whether they break a chain that the source has."""
    last = _direction(main[0], outer, rows, len(rows) - 1)
    if last is None or not (waits(nest, main, last) or strided(nest, main, last)):
        return rows, False
    *others, before, inner = rows
    across = _direction(main[0], outer, rows, len(rows) - 2)
    if across and not waits(nest, main, across):
        fewer = len(strided(nest, main, across)) < len(strided(nest, main, last))
        if fewer or waits(nest, main, last):
            return [*others, inner, before], True
    # Walking across rows that are in no cache costs more than a short chain does.
    is_cheap = len(rows) == 2 and max(each.cycles for each in main) < _LONG_CHAIN
    if is_cheap or not waits(nest, main, last):
        return rows, False
    # The points of one diagonal do not wait for one another.
    diagonal = {number: before[number] + inner[number] for number in before}
    return [*others, diagonal, before], True


def _direction(statement: Statement, outer: int, rows: list[Row], moving: int) -> Direction | None:
    """The change of counters that advances one row and no other."""
    depths = range(outer, statement.depth)
    factors = [
        [row[statement.number].coefficient(statement.counters[d]).constant or 0 for d in depths]
        for row in rows
    ]
    wanted = [int(index == moving) for index in range(len(rows))]
    for change in product(range(-2, 3), repeat=len(depths)):
        if [sum(map(int.__mul__, row, change)) for row in factors] == wanted:
            return {depth: by for depth, by in zip(depths, change, strict=True) if by}
    return None


def _points(
    group: Sequence[Statement], dependences: Dependences, outer: int, rows: Sequence[Row]
) -> tuple[Step, ...]:
    """Statements part as early as they can, so that inner loops are simple."""
    steps: list[Step] = []
    for numbers in dependences.components([each.number for each in group], ()):
        members = [each for each in group if each.number in numbers]
        own = dependences.among(numbers)
        if rows:
            row = {number: rows[0][number] for number in numbers}
            steps.append(Walk(row, _points(members, own.within(row), outer, rows[1:])))
        else:
            steps += source_order(members, outer) if own.pairs else numbers
    return tuple(steps)


def _permutable_rows(group: Sequence[Statement], dependences: Dependences, outer: int) -> list[Row]:
    """Ask isl's scheduler for loops that can be tiled together, skewed if need be.

    No dependence runs backward along these rows, in one iteration of the `outer` loops.
    """
    sets = dependences.sets
    fixed = group[0].counters[:outer]

    def inside(each: Statement) -> isl.Map:
        own = [f"x{depth}" for depth in range(outer, each.depth)]
        name = f"S{each.number}"
        return sets.map(f"{name}[{', '.join([*fixed, *own])}] -> {name}[{', '.join(own)}]", fixed)

    drop = {each.number: inside(each) for each in group}
    domains = (sets.instances(each).apply(drop[each.number]).to_union_set() for each in group)
    order = reduce(
        isl.UnionMap.union,
        (
            _without_sizes(pairs.apply_domain(drop[source]).apply_range(drop[sink])).to_union_map()
            for (source, sink), pairs in dependences.pairs.items()
        ),
    )
    sets.isl.set_schedule_maximize_band_depth(1)
    sets.isl.set_schedule_outer_coincidence(0)
    sets.isl.set_schedule_treat_coalescing(0)
    sets.isl.set_schedule_max_coefficient(_STEEPEST_SKEW)
    sets.isl.set_schedule_max_constant_term(_LONGEST_SHIFT)
    wishes = isl.ScheduleConstraints.on_domain(reduce(isl.UnionSet.union, domains))
    band = wishes.set_validity(order).compute_schedule().get_root().child(0)
    if isl.schedule_node_type(band.get_type()).name != "band" or not band.band_get_permutable():
        return []

    by_name = {f"S{each.number}": each for each in group}
    members = band.band_get_partial_schedule()
    rows: list[Row] = []
    for member in range(band.band_n_member()):
        row: Row = {}
        functions = members.get_union_pw_aff(member).get_pw_aff_list()
        for function in map(functions.get_at, range(len(functions))):
            each = by_name[function.get_domain_space().get_tuple_name(isl.dim_type.set)]
            pieces = function.get_pieces()
            value = polynomial_of(pieces[0][1], each.counters[outer:]) if len(pieces) == 1 else None
            if value is not None:
                row[each.number] = value
        if len(row) < len(group):
            break
        rows.append({each.number: row[each.number] for each in group})
    return rows


def _without_sizes(pairs: isl.Map) -> isl.Map:
    """A superset with no far ends, which cannot shape a tile and slow the scheduler down."""
    space = pairs.project_out_all_params().get_space()
    found = isl.Map.empty(space)
    for piece in pairs.project_out_all_params().remove_divs().get_basic_maps():
        kept = isl.BasicMap.universe(space)
        for constraint in piece.get_constraints():
            if abs(constraint.get_constant_val().to_python()) <= _LONGEST_SHIFT:
                kept = kept.add_constraint(constraint)
        found |= kept.to_map()
    return found.coalesce()
