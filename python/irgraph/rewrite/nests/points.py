"""Prints the loops inside one tile. isl finds their bounds."""

from collections.abc import Iterator, Sequence
from functools import reduce

import islpy as isl

from irgraph.nests.model import Nest, Statement
from irgraph.nests.polynomials import Polynomial
from irgraph.nests.schedules import Phase, Step, Walk
from irgraph.nests.syntax import Operation, expressions
from irgraph.plan.nests.locality import deepest
from irgraph.rewrite.nests.names import Names, c_type
from irgraph.rewrite.nests.ranges import c_condition, c_text
from irgraph.rewrite.nests.spaces import Space
from irgraph.rewrite.nests.statements import StatementPrinter

# A tile of up to so many lanes gets code of its own when it is full, which clang then unrolls.
FEW_LANES = 8
# Neither hint lets clang reorder a floating-point sum: the first is for loops that have none.
_SIMD = "vectorize(assume_safety)"
_COMPACT = "interleave_count(1) unroll(disable)"


def point_loops(phase: Phase, space: Space, names: Names) -> list[str]:
    nest = space.sets.nest
    members = [nest.statements[number] for number in phase.statements]
    lanes = phase.tiles[phase.lanes] if phase.lanes is not None else None
    declarations = [
        f"{c_type(nest.arrays[array].type)} __t{array}[{lanes.size if lanes else 1}];"
        for array in sorted(nest.temporaries(members, space.depth))
    ]
    if not lanes or lanes.size > FEW_LANES:
        loops = _Printer(phase, space, names, hot=not phase.block).loops(space.context())
        return [*declarations, *loops]

    low, high = f"__lo{phase.lanes}", f"__hi{phase.lanes}"
    main = deepest(members)[0]
    full = space.context(f"{high} = {low} + {lanes.size - 1}")
    for end in (low, high):
        at_end = f"{space.box(main.number)} and {lanes.row[main.number]} = {end}"
        full &= space.sets.instances(main, at_end, space.names).params()
    return [
        *declarations,
        f"if {c_condition(full, space.context())} {{",
        *_Printer(phase, space, names, hot=True).loops(full),
        "} else {",
        *_Printer(phase, space, names, hot=False).loops(space.context()),
        "}",
    ]


def _orders(steps: Sequence[Step]) -> Iterator[tuple[int, list[Polynomial], Walk | None]]:
    """Each statement, its time as positions and rows in turn, and the loop just around it."""
    for position, step in enumerate(steps):
        if isinstance(step, int):
            yield step, [Polynomial.of(position)], None
            continue
        for number, time, walk in _orders(step.body):
            yield number, [Polynomial.of(position), step.row[number], *time], walk or step


def _is_plain(statement: Statement) -> bool:
    calls = (isinstance(each, Operation) and each.callee for each in expressions(statement.nodes))
    sure = (each.certain and each.when == statement.domain for each in statement.accesses)
    return all(sure) and not any(calls)


def _is_dense(nest: Nest, statement: Statement, walk: Walk) -> bool:
    """Whether the loop walks through neighbouring elements, or stays on one."""
    name = max(walk.row[statement.number].names & {*statement.counters}, default="")
    steps = (nest.offset(access.place).coefficient(name).constant for access in statement.accesses)
    return all(step is not None and abs(step) <= 8 for step in steps)


class _Printer:
    def __init__(self, phase: Phase, space: Space, names: Names, *, hot: bool) -> None:
        self._phase, self._space, self._names = phase, space, names
        self._nest = space.sets.nest
        self._times: dict[int, list[Polynomial]] = {}
        self._simd: set[tuple[int, str]] = set()  # statements and isl's names for their loops
        self._hot = {each.number for each in deepest(self._nest.statements) if hot}
        for number, time, walk in _orders(phase.body):
            self._times[number], each = time, self._nest.statements[number]
            if walk and walk.independent and _is_plain(each) and _is_dense(self._nest, each, walk):
                self._simd.add((number, f"__i{len(time) - 2}"))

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
        match node.get_type():
            case isl.ast_node_type.block:
                children = node.block_get_children()
                parts = [self._node(children.get_at(index)) for index in range(len(children))]
                return [x for lines, _ in parts for x in lines], [x for _, n in parts for x in n]
            case isl.ast_node_type.if_:
                lines, inside = self._node(node.if_get_then_node())
                if node.if_has_else_node():
                    otherwise, more = self._node(node.if_get_else_node())
                    lines, inside = [*lines, "} else {", *otherwise], inside + more
                return [f"if ({c_text(node.if_get_cond())}) {{", *lines, "}"], inside
            case isl.ast_node_type.for_:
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
        if None in inside or self._hot.isdisjoint(inside):
            hints.append(_COMPACT)
        test, step = c_text(node.for_get_cond()), c_text(node.for_get_inc())
        head = f"for (__pcc_i64 {name} = {start}; {test}; {name} += {step}) {{"
        pragma = [f"#pragma clang loop {' '.join(hints)}"] if hints else []
        return [*pragma, head, *lines, "}"], [*inside, None]

    def _cells(self, statement: Statement) -> dict[int, str]:
        lanes, lane = self._phase.lanes, "0"
        if lanes is not None:
            lane = f"{self._phase.tiles[lanes].row[statement.number]} - __lo{lanes}"
        temporaries = self._nest.temporaries([statement], self._space.depth)
        return {array: f"__t{array}[{lane}]" for array in temporaries}
