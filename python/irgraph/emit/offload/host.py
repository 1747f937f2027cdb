"""Prints the host's side of an offloaded nest: its guard, its work test and what travels."""

import os
from collections.abc import Iterator, Sequence

import islpy as isl

from irgraph.emit.affine.guard import memory_guard
from irgraph.emit.affine.loops import visiting
from irgraph.emit.affine.names import Names
from irgraph.emit.nests.estimates import trips, work
from irgraph.emit.nests.kernel import _Kernel
from irgraph.emit.offload.device import DevicePrinter
from irgraph.emit.threads.region import string_literal
from irgraph.facts.sites import Site
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.schedules import Restructuring
from irgraph.legality.offload.footprints import Footprint, find_footprints
from irgraph.legality.offload.plans import Offloading
from irgraph.plan.offload import profit
from irgraph.plan.plans import TARGET

LIBRARY = "__pcc_own_kernels"


class NestPrinter(_Kernel):
    """Reads the inputs and checks the sizes as for a restructured nest. May raise isl.Error."""

    def __init__(self, plan: Offloading, site: Site, *, cxx: bool) -> None:
        super().__init__(Restructuring(TARGET, plan.nest, (), (), forced=True), site, cxx)
        self._offloading = plan
        self._names = Names(plan.nest, f"__pcc_target{site.id}")
        self._known = self._admissible.simple_hull().remove_divs().to_set()
        self._footprints = find_footprints(self._sets, self._admissible)
        self.call = self._call()

    def device(self, entry: str) -> list[str]:
        """The function `entry`, for the file of kernels."""
        printer = DevicePrinter(self._offloading, self._sets, self._known, self._footprints)
        return [*self._structure(), *printer.function(entry)]

    def host(self, entry: str) -> str:
        """What `call` needs, for the front of the user's file."""
        names, count = self._names, len(self._footprints)
        body = [
            *memory_guard(self._sets, self._admissible, names, self._plan),
            *self._alignment_guard(),
            f"__pcc_bytes __spans[] = {{{', '.join(map(self._span, self._footprints))}}};",
            *self._emptiness_guard(),
            f"if (!__pcc_may_offload(&{LIBRARY}, __spans, {count})) return 0;",
            "__pcc_transfers __moved = {{0}, {0}, (__pcc_i64)1 << 56};",
            *([] if self._offloading.forced else self._profit_test()),
            *(line for each in self._footprints for line in self._packing(each)),
            f'__pcc_i32 __outcome = __pcc_offload(&{LIBRARY}, "{entry}", __in, __spans, &__moved);',
            "__pcc_end_roots(__outcome == __pcc_ran_negative_root);",
            "return __outcome;",
        ]
        lines = [
            f"static __pcc_i64 {names.prefix}_work;",
            *self._structure(),
            *self._tests,
            f"static __attribute__((__noinline__)) __pcc_i32 {names.prefix}",
            f"({names.structure} *__in) {{",
            *names.loads(body),
            "}",
        ]
        position = self._site.instances[0].position
        start = f"#line {position.line} {string_literal(os.fsencode(position.file))}"
        return f"{start}\n{' '.join(lines)}\n"

    def _is_worthwhile(self) -> str:
        fits = super()._is_worthwhile()
        enough = f"{work(self._nest.statements)} >= {profit.LEAST_CYCLES}"
        return fits if self._offloading.forced else f"{fits} && {enough}"

    def _profit_test(self) -> list[str]:
        launches = []
        for kernel in self._offloading.kernels:
            cycles = str(profit.CYCLES_PER_CALL)
            for count in trips(self._nest.statements[kernel.statements[0]])[: kernel.depth]:
                cycles = f"__pcc_times({cycles}, {count})"
            launches.append(cycles)
        cost = " + ".join([f"__pcc_times(__bytes, {profit.CYCLES_PER_BYTE})", *launches])
        total = f"&{self._names.prefix}_work"
        return [
            f"__pcc_i64 __gain = {work(self._nest.statements)} - ({cost});",
            f"if (!__pcc_adds_up({total}, __gain, 0, {profit.FIRST_CYCLES})) return 0;",
            f"__moved.__spare = __gain / {profit.CYCLES_PER_CALL};",
        ]

    def _alignment_guard(self) -> Iterator[str]:
        for each in self._footprints:
            array = self._nest.arrays[each.array]
            for stride in (stride for stride in array.strides if stride.degree):
                yield f"if (({stride}) % {bits(array.type) // 8}) return 0;"

    def _emptiness_guard(self) -> Iterator[str]:
        """At sizes that leave an array untouched, its span may end before it starts."""
        for at, each in enumerate(self._footprints):
            if not self._admissible <= each.touched.params():
                yield f"if (__spans[{at}].__size <= 0) return 0;"

    def _span(self, footprint: Footprint) -> str:
        n = footprint.array
        low, high = f"__low{n}", f"__high{n}"  # the guard's
        if footprint.block:
            first, last = ([str(each[end]) for each in footprint.block] for end in (0, 1))
            low, high = self._offset(n, first), f"{self._offset(n, last)} + {self._size(n)}"
        return f"{{{self._names.base(n)} + ({low}), {high} - ({low})}}"

    def _size(self, array: int) -> int:
        return bits(self._nest.arrays[array].type) // 8

    def _offset(self, array: int, indices: Sequence[str]) -> str:
        steps = zip(indices, self._nest.arrays[array].strides, strict=True)
        return " + ".join(f"(__pcc_i64)({index}) * ({stride})" for index, stride in steps)

    def _packing(self, footprint: Footprint) -> Iterator[str]:
        for part, pieces in ((footprint.sent, "__sent"), (footprint.fetched, "__fetched")):
            if not part.is_empty() and not footprint.is_whole(part):
                yield from self._pieces(footprint.array, part, pieces)

    def _pieces(self, array: int, part: isl.Set, pieces: str) -> list[str]:
        """Visits only the two ends of each stretch of neighbouring elements."""
        strides, size = self._nest.arrays[array].strides, self._size(array)
        point = ", ".join(f"x{at}" for at in range(len(strides)))

        def ends(name: str, step: int, turn: int) -> isl.Map:
            found = part
            if strides[-1] == Polynomial.of(size):
                found = part.subtract(
                    part.apply(self._sets.map(f"[{point}] -> [{point} + {step}]"))
                )
            time = self._sets.map(f"{name}[{point}] -> [{point}, {turn}]")
            return time.intersect_domain(found.coalesce().set_tuple_name(name))

        def visit(name: str, indices: list[str]) -> list[str]:
            address = f"{self._names.base(array)} + ({self._offset(array, indices)})"
            if name == "first":
                return [f"__first = {address};"]
            arguments = f"&__moved, &__moved.{pieces}, __first, {address} + {size}, __joins"
            return [f"__pcc_pack({arguments}); __joins = 1;"]

        loops = visiting([ends("first", 1, 0), ends("last", -1, 1)], self._known, visit)
        return ["{ __pcc_pointer __first = 0; __pcc_i32 __joins = 0;", *loops, "}"]
