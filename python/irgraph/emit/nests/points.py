"""Prints the loops inside one tile. isl finds their bounds."""

from collections.abc import Iterator, Sequence
from functools import reduce

import islpy as isl

from irgraph.emit.affine.names import Names, c_type
from irgraph.emit.affine.ranges import c_condition, c_text
from irgraph.emit.affine.spaces import Space
from irgraph.emit.affine.statements import ROOTS, StatementPrinter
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
    pairs = isl.Map(walk.carried, context=space.sets.isl)
    free = space.context().subtract(pairs.intersect_domain(inside).intersect_range(inside).params())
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


class _Printer:
    def __init__(
        self, phase: Phase, space: Space, names: Names, *, hot: bool, independent: bool = False
    ) -> None:
        self._phase, self._space, self._names = phase, space, names
        self._nest = space.sets.nest
        self._times: dict[int, list[Polynomial]] = {}
        self._simd: set[tuple[int, str]] = set()  # statements and isl's names for their loops
        self._scalar: set[tuple[int, str]] = set()
        self._hot = {each.number for each in deepest(self._nest.statements) if hot}
        for number, time, walk in _orders(phase.body):
            self._times[number], each = time, self._nest.statements[number]
            if (
                walk
                and (independent or walk.independent)
                and _suits_vectors(self._nest, each, walk)
            ):
                self._simd.add((number, f"__i{len(time) - 2}"))
            elif (
                walk
                and (phase.block or phase.sharing == "pipeline")
                and not _is_dense(self._nest, each, walk)
            ):
                self._scalar.add((number, f"__i{len(time) - 2}"))

    def loops(self, context: isl.Set) -> list[str]:
        length = max(map(len, self._times.values()))
        maps = (
            self._space.sets.values(
                self._nest.statements[number], [*time, *[Polynomial()] * (length - len(time))]
            )
            .intersect_domain(self._space.instances(number))
            .to_union_map()
            for number, time in self._times.items()
        )
        schedule = reduce(isl.UnionMap.union, maps)
        tree = isl.AstBuild.from_context(context).node_from_schedule_map(schedule)
        return self._node(tree)[0]

    def _node(self, node: isl.AstNode) -> tuple[list[str], list[int | None]]:
        """Its lines, and the statements in it. None stands for a loop."""
        match isl.ast_node_type(node.get_type()).name:
            case "block":
                children = node.block_get_children()
                parts = [self._node(children.get_at(index)) for index in range(len(children))]
                return [x for lines, _ in parts for x in lines], [x for _, n in parts for x in n]
            case "if_":
                lines, inside = self._node(node.if_get_then_node())
                if node.if_has_else_node():
                    otherwise, more = self._node(node.if_get_else_node())
                    lines, inside = [*lines, "} else {", *otherwise], inside + more
                return [f"if ({c_text(node.if_get_cond())}) {{", *lines, "}"], inside
            case "for_":
                return self._loop(node)
        call = node.user_get_expr()
        name, *values = (c_text(call.get_op_arg(index)) for index in range(call.get_op_n_arg()))
        statement = self._nest.statements[int(name[1:])]
        counters = (
            f"__pcc_i64 {c} = {v};" for c, v in zip(statement.counters, values, strict=True)
        )
        lines = StatementPrinter(self._names, self._cells(statement)).lines(statement.nodes)
        return [" ".join(["{", *counters]), *lines, "}"], [statement.number]

    def _loop(self, node: isl.AstNode) -> tuple[list[str], list[int | None]]:
        name, start = c_text(node.for_get_iterator()), c_text(node.for_get_init())
        lines, inside = self._node(node.for_get_body())
        if node.for_is_degenerate():
            return [f"{{ __pcc_i64 {name} = {start};", *lines, "}"], inside
        hints = [_SIMD] if all((each, name) in self._simd for each in inside) else []
        if any((each, name) in self._scalar for each in inside):
            hints.append(_SCALAR)
        if None in inside or self._hot.isdisjoint(inside):
            hints.append(_COMPACT)
        test, step = c_text(node.for_get_cond()), c_text(node.for_get_inc())
        head = f"for (__pcc_i64 {name} = {start}; {test}; {name} += {step}) {{"
        # In C89 a `for` opens no scope.
        pragma = [f"#pragma clang loop {' '.join(hints)}"] if hints else []
        return ["{", *pragma, head, *lines, "} }"], [*inside, None]

    def _cells(self, statement: Statement) -> dict[int, str]:
        lanes, lane = self._phase.lanes, "0"
        if lanes is not None:
            lane = f"{self._phase.tiles[lanes].row[statement.number]} - __lo{lanes}"
        temporaries = self._nest.temporaries([statement], self._space.depth)
        return {array: f"__t{array}[{lane}]" for array in temporaries}
