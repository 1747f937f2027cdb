"""Prints the function that maps a nest's arrays and launches its kernels."""

from collections.abc import Sequence

from irgraph.emit.affine.entry import Entry
from irgraph.emit.affine.ranges import LoopPrinter
from irgraph.emit.affine.spaces import Space
from irgraph.emit.affine.statements import ROOTS, StatementPrinter, c_type, outer_name
from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.syntax import Operation, expressions
from irgraph.legality.offload.footprints import Footprint, source_time
from irgraph.legality.offload.proof import Kernel, by_loop
from irgraph.plan.plans import Offloaded

_MAP_TYPES = {(True, True): "tofrom", (True, False): "to", (False, True): "from"}


class DevicePrinter:
    """Array number n is mapped from `__mn` on, which is `__skipn` bytes after its base."""

    def __init__(self, plan: Offloaded, entry: Entry, footprints: Sequence[Footprint]) -> None:
        self._plan, self._nest, self._footprints = plan, plan.nest, footprints
        self._sets, self._known, self._names = entry.sets, entry.known, entry.names

    def function(self, name: str) -> list[str]:
        """It returns what `__pcc_offload` does. Arrays with gaps travel in pieces."""
        names, declarations, clauses = self._names, [], []
        for at, each in enumerate(self._footprints):
            n, whole = each.array, (each.is_whole(each.sent), each.is_whole(each.fetched))
            declarations += [
                f"__pcc_pointer __m{n} = __spans[{at}].__start;",
                f"__pcc_i64 __skip{n} = __m{n} - {names.base(n)};",
            ]
            clauses.append(f"map({_MAP_TYPES.get(whole, 'alloc')}: __m{n}[0:__spans[{at}].__size])")
        body = [
            f"if (!__pcc_can_map(__spans, {len(self._footprints)})) return 0;",
            *declarations,
            "int __any_negative = 0;",
            f"#pragma omp target data {' '.join(clauses)}{_root_map(self._nest.statements)}",
            "{ __pcc_send(__sent);",
            *self._loops(self._nest.statements, 0),
            "__pcc_fetch(__fetched); }",
            "return 1 + __any_negative;",
        ]
        return [
            "#line 1",  # kernels are named by function and line, and equal names must be equal code
            f"int {name}({names.structure} *__in, const __pcc_bytes *__spans,",
            "const __pcc_pieces *__sent, const __pcc_pieces *__fetched) {",
            *(line for line in names.loads(body) if not _loads_counter(line)),
            "}",
        ]

    def _loops(self, statements: Sequence[Statement], depth: int) -> list[str]:
        kernels = {(each.depth, each.statements[0]): each for each in self._plan.kernels}
        lines = []
        for group in by_loop(statements, depth):
            if kernel := kernels.get((depth, group[0].number)):
                lines += self._launch(kernel, group)
            else:
                counter = outer_name(depth)
                lines += [
                    "{",
                    *self._range(group, depth, depth),
                    f"for (__pcc_i64 __k{depth} = 0; __k{depth} < __trips{depth}; ++__k{depth}) {{",
                    f"__pcc_i64 {counter} = {_value(group, depth, f'__k{depth}')};",
                    *self._loops(group, depth + 1),
                    "} }",
                ]
        return lines

    def _range(self, group: Sequence[Statement], depth: int, outer: int) -> list[str]:
        """It covers at least the counter's values in one iteration of the `outer` loops."""
        level = group[0].levels[depth]
        row = {each.number: Polynomial.of(each.counters[depth]) for each in group}
        low, high = Space(self._sets, self._known, outer).bounds(row, ())
        start, end = (level.low, high) if level.step > 0 else (level.high, low)
        first = start.render({name: outer_name(d) for d, name in enumerate(group[0].counters)})
        return [
            f"__pcc_i64 __start{depth} = {first};",
            f"__pcc_i64 __trips{depth} = __pcc_trips(__start{depth}, {end}, {level.step});",
        ]

    def _launch(self, kernel: Kernel, group: Sequence[Statement]) -> list[str]:
        inner = kernel.depth + len(kernel.loops)
        shared = range(kernel.depth, inner)
        used = sorted({access.place.array for each in group for access in each.accesses})
        cells = {n: f"__t{n}" for n in used if not self._nest.arrays[n].strides}

        def visit(name: str, values: list[str]) -> list[str]:
            statement = self._nest.statements[int(name[1:])]
            pairs = zip(statement.counters, values, strict=True)
            counters = [f"__pcc_i64 {counter} = {value};" for counter, value in pairs]
            lines = StatementPrinter(self._names, cells).lines(statement.nodes)
            return ["{", *counters, *lines, "}"]

        space, deepest = Space(self._sets, self._known, inner), max(each.depth for each in group)
        times = (
            self._sets.values(
                each, source_time(each, inner, deepest), space.names
            ).intersect_domain(space.instances(each.number))
            for each in group
        )
        body = LoopPrinter(visit).lines(times, space.context())
        if roots := _root_map(group):
            body = ["int __negative = 0;", *body, "if (__negative) {"]
            body += ["#pragma omp atomic write", "__any_negative = 1; }"]
        return [
            "{",
            *(line for depth in shared for line in self._range(group, depth, kernel.depth)),
            f"__pcc_i64 __count = {' * '.join(f'__trips{depth}' for depth in shared)};",
            "if (__count) {",
            f"#pragma omp target teams __PCC_SHARING(__count){roots}",
            "__PCC_EACH(__at, __count) {",
            *_counters(group, shared),
            *(f"__pcc_pointer __a{n} = __m{n} - __skip{n};" for n in used if n not in cells),
            *(f"{c_type(self._nest.arrays[n].type)} {cell};" for n, cell in cells.items()),
            *body,
            "} } }",
        ]


def _value(group: Sequence[Statement], depth: int, iteration: str) -> str:
    return f"__start{depth} + ({iteration}) * {group[0].levels[depth].step}"


def _counters(group: Sequence[Statement], shared: range) -> list[str]:
    """Those of iteration `__at`. Neighbouring threads of a GPU should get neighbouring elements."""

    def last_subscripts(depth: int) -> int:
        places = ((each, access.place) for each in group for access in each.accesses)
        return sum(s.counters[depth] in p.indices[-1].names for s, p in places if p.indices)

    slowest, *others = sorted(shared, key=last_subscripts)
    lines = ["__pcc_u64 __rest = __at;"]
    for depth in reversed(others):
        value = _value(group, depth, f"(__pcc_i64)(__rest % __trips{depth})")
        lines += [f"__pcc_i64 {outer_name(depth)} = {value};", f"__rest /= __trips{depth};"]
    value = _value(group, slowest, "(__pcc_i64)__rest")
    return [*lines, f"__pcc_i64 {outer_name(slowest)} = {value};"]


def _loads_counter(line: str) -> bool:
    """Here the serial loops declare their own counters."""
    return "= __in->__o" in line


def _root_map(statements: Sequence[Statement]) -> str:
    """The root of a negative number sets errno, which only the host has."""
    found = expressions(node for each in statements for node in each.nodes)
    takes_root = any(isinstance(each, Operation) and each.callee in ROOTS for each in found)
    return " map(tofrom: __any_negative)" if takes_root else ""
