"""A stage's instances in one iteration of the loops around it and in one tile, and their count."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import islpy as isl

from irgraph.emit.affine.ranges import c_bounds
from irgraph.emit.affine.statements import outer_name, tile_names
from irgraph.legality.nests.affine import ALWAYS
from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.polynomials import counter_name
from irgraph.legality.nests.schedules import Row
from irgraph.legality.nests.sets import Sets


class Space(NamedTuple):
    """`depth` serial loops are outside. Row n of `rows` runs from `__lon` to `__hin`."""

    sets: Sets
    known: isl.Set  # of the nest's parameters
    depth: int
    rows: Sequence[Row] = ()

    @property
    def names(self) -> list[str]:
        return [*map(outer_name, range(self.depth)), *tile_names(len(self.rows))]

    def box(self, number: int, tiles: Sequence[int] | None = None) -> str:
        """Confines a statement to these tiles, or to all."""
        limits = [ALWAYS, *(f"{counter_name(d)} = {outer_name(d)}" for d in range(self.depth))]
        for tile in range(len(self.rows)) if tiles is None else tiles:
            limits.append(f"__lo{tile} <= {self.rows[tile][number]} <= __hi{tile}")
        return " and ".join(limits)

    def instances(self, number: int, tiles: Sequence[int] | None = None) -> isl.Set:
        statement = self.sets.nest.statements[number]
        return self.sets.instances(statement, self.box(number, tiles), self.names)

    def context(self, formula: str = ALWAYS, tiles: Sequence[int] | None = None) -> isl.Set:
        chosen = range(len(self.rows)) if tiles is None else tiles
        filled = [formula, *(f"__lo{tile} <= __hi{tile}" for tile in chosen)]
        return self.sets.condition(" and ".join(filled), self.names) & self.known

    def bounds(self, row: Row, tiles: Sequence[int]) -> tuple[str, str]:
        statements = self.sets.nest.statements
        values = (
            self.instances(number, tiles).apply(self.sets.values(statements[number], [value]))
            for number, value in row.items()
        )
        return c_bounds(values, self.context(tiles=tiles))


def trips(statement: Statement, outer: int = 0) -> list[str]:
    """Estimates for its loops from depth `outer` down, with each counter in mid-range."""
    middles = {name: outer_name(depth) for depth, name in enumerate(statement.counters[:outer])}
    found = []
    for name, level in list(zip(statement.counters, statement.levels, strict=True))[outer:]:
        found.append(f"(({(level.high - level.low).render(middles)}) / {abs(level.step)} + 1)")
        middles[name] = f"(((__pcc_i64){(level.high + level.low).render(middles)}) / 2)"
    return found


def repeated(cycles: int, counts: Iterable[str]) -> str:
    """Their product, which saturates."""
    return reduce("__pcc_times({}, {})".format, counts, str(cycles))


def work(statements: Iterable[Statement], outer: int = 0) -> str:
    return f"({' + '.join(repeated(each.cycles, trips(each, outer)) for each in statements)})"
