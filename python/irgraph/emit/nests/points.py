"""Prints the loops inside one tile. isl finds their bounds."""

from collections.abc import Iterator, Sequence

import islpy as isl

from irgraph.emit.affine.ranges import LoopPrinter, c_condition, c_text
from irgraph.emit.affine.spaces import Space
from irgraph.emit.affine.statements import ROOTS, Names, StatementPrinter, c_type
from irgraph.legality.nests.conditions import where_carried
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.schedules import Phase, Step, Walk
from irgraph.legality.nests.syntax import Operation, expressions
from irgraph.plan.nests.locality import deepest

# A tile of up to so many lanes gets code of its own when it is full, which clang then unrolls.
FEW_LANES = 8
# No hint lets clang reorder a floating-point sum: the first is for loops that have none.
_SIMD = "vectorize(assume_safety)"
_SCALAR = "vectorize(disable)"  # gathers are slower than plain loads
_COMPACT = "interleave_count(1) unroll(disable)"


def point_loops(phase: Phase, space: Space, names: Names) -> list[str]:
    nest = space.sets.nest
    members = [nest.statements[number] for number in phase.statements]
    lanes = phase.tiles[phase.lanes] if phase.lanes is not None else None
    declarations = [
        f"{c_type(nest.arrays[array].type)} __t{array}[{lanes.size if lanes else 1}];"
        for array in sorted(nest.temporaries(members, space.depth))
    ]
    usual = _Printer(phase, space, names, hot=not phase.block)
    if lanes and lanes.size <= FEW_LANES:
        special, usual = usual, _Printer(phase, space, names, hot=False)
        where = context = _full_tiles(phase, space, phase.lanes or 0)
    elif (free := _tiles_without_dependence(phase, space)) is not None:
        special = _Printer(phase, space, names, hot=True, independent=True)
        where, context = free, space.context()
    else:
        return [*declarations, *usual.loops(space.context())]
    return [
        *declarations,
        f"if {c_condition(where, space.context())} {{",
        *special.loops(context),
        "} else {",
        *usual.loops(space.context()),
        "}",
    ]


def _full_tiles(phase: Phase, space: Space, number: int) -> isl.Set:
    """Those in which the costliest statement runs at both ends of a whole stretch of that row."""
    tile, low, high = phase.tiles[number], f"__lo{number}", f"__hi{number}"
    main = deepest([space.sets.nest.statements[each] for each in phase.statements])[0]
    full = space.context(f"{high} = {low} + {tile.size - 1}")
    for end in (low, high):
        at_end = f"{space.box(main.number)} and {tile.row[main.number]} = {end}"
        full &= space.sets.instances(main, at_end, space.names).params()
    return full


def _tiles_without_dependence(phase: Phase, space: Space) -> isl.Set | None:
    """If the innermost loop depends on itself only at a pivot, most tiles can use vectors."""
    (number, _, walk), *others = _orders(phase.body)
    if others or not walk or not walk.carried or not phase.tiles or phase.block:
        return None
    statement, inside = space.sets.nest.statements[number], space.instances(number)
    if walk.row != phase.tiles[-1].row or not _suits_vectors(space.sets.nest, statement, walk):
        return None
    free = space.context().subtract(where_carried(space.sets, walk.carried, inside))
    return None if (free & _full_tiles(phase, space, len(phase.tiles) - 1)).is_empty() else free


def _orders(steps: Sequence[Step]) -> Iterator[tuple[int, list[Polynomial], Walk | None]]:
    """Each statement, its time as positions and rows in turn, and the loop just around it."""
    for position, step in enumerate(steps):
        if isinstance(step, int):
            yield step, [Polynomial.of(position)], None
            continue
        for number, time, walk in _orders(step.body):
            yield number, [Polynomial.of(position), step.row[number], *time], walk or step


def _is_plain(statement: Statement) -> bool:
    calls = {each.callee for each in expressions(statement.nodes) if isinstance(each, Operation)}
    accesses = statement.accesses
    sure = {each.place for each in accesses if each.certain and each.when == statement.domain}
    return all(each.place in sure for each in accesses) and calls <= {"", *ROOTS}


def _suits_vectors(nest: Nest, statement: Statement, walk: Walk) -> bool:
    return _is_plain(statement) and _is_dense(nest, statement, walk)


def _is_dense(nest: Nest, statement: Statement, walk: Walk) -> bool:
    """Whether the loop walks through neighbouring elements, or stays on one."""
    name = max(walk.row[statement.number].names & {*statement.counters}, default="")
    steps = (nest.offset(access.place).coefficient(name).constant for access in statement.accesses)
    return all(step is not None and abs(step) <= 8 for step in steps)


class _Printer(LoopPrinter):
    def __init__(
        self, phase: Phase, space: Space, names: Names, *, hot: bool, independent: bool = False
    ) -> None:
        super().__init__(self._point)
        self._phase, self._space, self._names = phase, space, names
        self._nest = space.sets.nest
        self._times: dict[int, list[Polynomial]] = {}
        self._simd: set[tuple[str, str]] = set()  # isl's names for statements and their loops
        self._scalar: set[tuple[str, str]] = set()
        self._hot = {f"S{each.number}" for each in deepest(self._nest.statements) if hot}
        for number, time, walk in _orders(phase.body):
            self._times[number], each = time, self._nest.statements[number]
            if (
                walk
                and (independent or walk.independent)
                and _suits_vectors(self._nest, each, walk)
            ):
                self._simd.add((f"S{number}", f"__i{len(time) - 2}"))
            elif (
                walk
                and (phase.block or phase.sharing == "pipeline")
                and not _is_dense(self._nest, each, walk)
            ):
                self._scalar.add((f"S{number}", f"__i{len(time) - 2}"))

    def loops(self, context: isl.Set) -> list[str]:
        length = max(map(len, self._times.values()))
        times = (
            self._space.sets.values(
                self._nest.statements[number], [*time, *[Polynomial()] * (length - len(time))]
            ).intersect_domain(self._space.instances(number))
            for number, time in self._times.items()
        )
        return self.lines(times, context)

    def loop(self, node: isl.AstNode, body: list[str], inside: Sequence[str | None]) -> list[str]:
        name = c_text(node.for_get_iterator())
        if node.for_is_degenerate():
            return [f"{{ __pcc_i64 {name} = {c_text(node.for_get_init())};", *body, "}"]
        hints = [_SIMD] if all((each, name) in self._simd for each in inside) else []
        if any((each, name) in self._scalar for each in inside):
            hints.append(_SCALAR)
        if None in inside or self._hot.isdisjoint(inside):
            hints.append(_COMPACT)
        pragma = [f"#pragma clang loop {' '.join(hints)}"] if hints else []
        # In C89 a `for` opens no scope.
        return ["{", *pragma, *super().loop(node, body, inside)[:-1], "} }"]

    def otherwise(self, body: list[str]) -> list[str]:
        """Unoptimised, an empty branch costs a jump."""
        return super().otherwise(body) if body else []

    def _point(self, name: str, values: list[str]) -> list[str]:
        statement = self._nest.statements[int(name[1:])]
        counters = (
            f"__pcc_i64 {c} = {v};" for c, v in zip(statement.counters, values, strict=True)
        )
        lines = StatementPrinter(self._names, self._cells(statement)).lines(statement.nodes)
        return [" ".join(["{", *counters]), *lines, "}"]

    def _cells(self, statement: Statement) -> dict[int, str]:
        lanes, lane = self._phase.lanes, "0"
        if lanes is not None:
            lane = f"{self._phase.tiles[lanes].row[statement.number]} - __lo{lanes}"
        temporaries = self._nest.temporaries([statement], self._space.depth)
        return {array: f"__t{array}[{lane}]" for array in temporaries}
