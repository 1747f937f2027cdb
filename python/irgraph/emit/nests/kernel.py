"""Puts a restructured nest's functions together, with the call that tries them."""

import os
import re
from collections.abc import Iterator

import islpy as isl

from irgraph.emit.affine.guard import holders, memory_guard
from irgraph.emit.affine.names import Names, outer_name
from irgraph.emit.affine.ranges import c_condition
from irgraph.emit.affine.spaces import Space
from irgraph.emit.affine.statements import StatementPrinter
from irgraph.emit.c.storage import address_of
from irgraph.emit.nests.estimates import trips, work
from irgraph.emit.nests.points import FEW_LANES
from irgraph.emit.nests.stages import StagePrinter
from irgraph.emit.threads.region import site_declaration, string_literal
from irgraph.facts.sites import Site
from irgraph.legality.nests.extraction import MOST_LEVELS
from irgraph.legality.nests.schedules import Code, Restructuring, phases
from irgraph.legality.nests.sets import Sets, whatever
from irgraph.legality.nests.syntax import UnsupportedNestError
from irgraph.plan.nests.locality import deepest
from irgraph.plan.nests.sizes import FIRST_CYCLES, LEAST_CYCLES, LONG_STRIP, least_trips

_PARAMETER = r"__p\d+"
_INLINE = "static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i32"


def print_kernel(plan: Restructuring, site: Site, *, cxx: bool) -> Code:
    """`site` is the nest's first loop. Raises UnsupportedNestError."""
    try:
        return _Kernel(plan, site, cxx).code()
    except isl.Error as error:
        raise UnsupportedNestError(str(error)) from error


class _Kernel:
    def __init__(self, plan: Restructuring, site: Site, cxx: bool) -> None:
        self._plan, self._nest, self._site, self._cxx = plan, plan.nest, site, cxx
        self._sets = Sets(plan.nest)
        self._admissible = self._sets.admissible()
        self._names = Names(plan.nest, f"__pcc_nest{site.id}")
        self._tests: list[str] = []

    def code(self) -> Code:
        names, known = self._names, self._admissible.simple_hull().remove_divs().to_set()
        printer = StagePrinter(self._plan, names)
        stages = printer.stages(self._plan.stages, Space(self._sets, known, 0))
        guard = memory_guard(self._sets, self._admissible, names, self._plan)
        call = self._call()
        lines = [
            site_declaration(self._site, f"{names.prefix}_site", "restructured "),
            # In `.bss` it could follow an array so large that code cannot reach past it.
            f'static __pcc_i64 {names.prefix}_work __attribute__((__section__(".data")));',
            *self._structure(),
            *self._tests,
            *printer.functions,
            f"static __attribute__((__noinline__)) __pcc_i32 {names.prefix}",
            f"({names.structure} *__in) {{",
            *names.loads([*guard, *stages]),
            "return 1; }",
        ]
        position = self._site.instances[0].position
        start = f"#line {position.line} {string_literal(os.fsencode(position.file))}"
        placed = (line if line[:1] == "#" else f"#line {position.line}\n{line}" for line in lines)
        return Code("\n".join([start, *placed, ""]), call)

    def _structure(self) -> list[str]:
        names = self._names
        integers = [*self._nest.parameters, *map(outer_name, range(MOST_LEVELS))]
        return [
            "typedef struct {",
            *(f"{names.field_type(key)} {field};" for key, field in names.fields.items()),
            *(f"__pcc_pointer __h{n}; __pcc_i64 __s{n};" for n in range(len(holders(names)))),
            f"__pcc_i64 {', '.join(integers)}; }} {names.structure};",
        ]

    def _test(self, condition: str, *, keep: bool = False) -> str:
        """Define a function of the inputs read so far, and return its call."""
        names, printer = self._names, StatementPrinter(self._names)
        wanted = self._nest.parameters if keep else dict.fromkeys(re.findall(_PARAMETER, condition))
        values = [(name, printer.value(self._nest.parameters[name])) for name in wanted]
        fields = dict.fromkeys(re.findall(r"__v\d+", " ".join(value for _, value in values)))
        function = f"{names.prefix}_test{len(self._tests)}"
        self._tests += [
            f"{_INLINE} {function}({names.structure} *__in) {{",
            *(f"__typeof__(__in->{field}) {field} = __in->{field};" for field in fields),
            *(f"__pcc_i64 {name} = (__pcc_i64){value};" for name, value in values),
            f"if (!({condition})) return 0;",
            *(f"__in->{name} = {name};" for name in wanted if keep),
            "return 1; }",
        ]
        return f"{function}(&__pcc_in)"

    def _is_worthwhile(self) -> str:
        in_range = self._sets.in_range()
        tests = [c_condition(in_range, self._sets.condition())]
        if not self._plan.forced:
            tests += [*self._has_long_loops(), *self._fills_blocks()]
            cycles, total = work(self._nest.statements), f"&{self._names.prefix}_work"
            tests.append(f"__pcc_adds_up({total}, {cycles}, {LEAST_CYCLES}, {FIRST_CYCLES})")
        return " && ".join(dict.fromkeys([*tests, c_condition(self._admissible, in_range)]))

    def _has_long_loops(self) -> Iterator[str]:
        """Around long strips a loop may be short, unless clang knows its trips and unrolls it."""
        main = deepest(self._nest.statements)
        for phase, _ in phases(self._plan.stages):
            strip = phase.tiles[phase.lanes] if phase.lanes is not None else None
            for each in (each for each in main if each.number in phase.statements):
                counts = dict(zip(each.counters, trips(each), strict=True))
                lanes = strip.row[each.number].names if strip and strip.size > FEW_LANES else ()
                for depth, (name, count) in enumerate(counts.items()):
                    excuses = (
                        f"({counts[lane]} >= {LONG_STRIP} && !__builtin_constant_p({count}))"
                        for lane in lanes
                        if lane != name
                    )
                    yield f"({' || '.join([f'{count} >= {least_trips(depth)}', *excuses])})"

    def _fills_blocks(self) -> Iterator[str]:
        for phase, _ in phases(self._plan.stages):
            if block := phase.block:
                each = self._nest.statements[block.statements[0]]
                for tile, least in ((block.rows, block.height), (block.columns, block.width)):
                    (name,) = phase.tiles[tile].row[each.number].names
                    yield f"{trips(each)[each.counters.index(name)]} >= {least}"

    def _read(self, key: str, earlier: set[str]) -> list[str]:
        names, given = self._names, self._nest.inputs[key]
        kind, value = names.field_type(key), given.source.text
        if kind == "__pcc_pointer" and given.source.type != "pointer":
            value = address_of(value, self._cxx)
        stores = [f"__pcc_in.{names.fields[key]} = ({kind})({value})"]
        for number, (owner, holder) in enumerate(holders(names)):
            if owner == key:
                stores.append(f"__pcc_in.__h{number} = {address_of(holder, self._cxx)}")
                stores.append(f"__pcc_in.__s{number} = sizeof({holder})")
        read = f"({', '.join(stores)}, 1)"
        if not given.source.followed:
            return [read]
        # A pointer may be followed only if the loops would get as far as following it.
        named = set(re.findall(_PARAMETER, given.where))
        known = {name for name in named if names.inputs_of(name) <= earlier}
        reached = whatever(named - known, self._sets.somewhere(given.depth, given.where))
        reached &= self._sets.exact(known)
        return [self._test(c_condition(reached, self._sets.condition())), read]

    def _call(self) -> str:
        names, inputs = self._names, self._nest.inputs
        sizes = {key for name in self._nest.parameters for key in names.inputs_of(name)}
        first = [key for key in inputs if key in sizes and not inputs[key].source.followed]
        first += [key for key in inputs if inputs[key].source.followed]
        tests = [test for at, key in enumerate(first) for test in self._read(key, {*first[:at]})]
        tests.append(f"__builtin_expect({self._test(self._is_worthwhile(), keep=True)}, 0)")
        tests += [test for key in inputs if key not in first for test in self._read(key, {*first})]
        results = (
            f"{inputs[array.key].source.text} = __pcc_in.{names.fields[array.key]};"
            for array in self._nest.arrays
            if array.key in inputs and names.is_held(array)
        )
        run = " && ".join([*tests, f"{names.prefix}(&__pcc_in)"])
        return f"{names.structure} __pcc_in; if ({run}) {{ {' '.join(results)} }}"
