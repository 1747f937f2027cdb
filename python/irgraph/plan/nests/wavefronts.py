"""Tiles nests in which every loop carries a dependence, and runs the tiles as a pipeline."""

from collections.abc import Sequence
from itertools import product

from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.products import find_product
from irgraph.legality.nests.schedules import Block, Phase, Row, Step, Tile, Walk
from irgraph.plan.nests import blocks
from irgraph.plan.nests.bands import permutable_rows
from irgraph.plan.nests.locality import Direction, deepest, strided, waits
from irgraph.plan.nests.orders import source_order
from irgraph.plan.nests.proposals import Proposal
from irgraph.plan.nests.styles import Style

_MOST_STATEMENTS = 8  # isl's scheduler slows down steeply
# By the number of rows. A tile's data should fit the second cache, and its last loop be long.
_SIZES = {2: (8, 256), 3: (16, 32, 512), 4: (8, 8, 16, 1024)}
_SHORT_ROWS = (32, 32, 32, 32)  # where another loop runs inside the tile's
_LONG_CHAIN = 8  # cycles
_BLOCK_ROWS, _BLOCK_COLUMNS = 96, 128


def in_wavefront(
    group: Sequence[Statement], dependences: Dependences, outer: int, style: Style, *, needed: bool
) -> Proposal | None:
    """`needed` says that the nest would get no threads otherwise."""
    nest, main = dependences.sets.nest, deepest(group)
    levels = main[0].depth - outer
    if levels not in _SIZES or len(group) > _MOST_STATEMENTS or nest.temporaries(group, outer):
        return None
    rows = permutable_rows(group, dependences, outer)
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
    sizes = style.size(_BLOCK_ROWS, height), style.size(_BLOCK_COLUMNS, width)
    phase = Phase(
        tuple(each.number for each in group),
        _points(group, dependences, outer, [ordered[2], ordered[0], ordered[1]]),
        tuple(map(Tile, ordered, (*sizes, style.size(blocks.TERMS)))),
        "pipeline",
        height,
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
