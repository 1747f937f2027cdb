"""Prints the host's side of an offloaded nest: its guard, its work test and what travels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import islpy as isl

from irgraph.emit.affine.entry import Entry
from irgraph.emit.affine.guard import memory_guard
from irgraph.emit.affine.ranges import LoopPrinter
from irgraph.emit.affine.spaces import repeated, trips, work
from irgraph.emit.offload.device import DevicePrinter
from irgraph.emit.offload.sections import map_clauses, transfer
from irgraph.facts.sites import Unit
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.offload.footprints import Footprint, find_footprints
from irgraph.plan.offload import profit
from irgraph.plan.plans import Code, Offloaded

LIBRARY = "__pcc_own_kernels"


class OffloadPrinter:
    """`plan` is the given one with its `maps`. May raise isl.Error."""

    def __init__(self, plan: Offloaded, unit: Unit) -> None:
        site = unit.sites[plan.sites[0]]
        self._entry = entry = Entry(plan.nest, site, f"__pcc_target{site.id}", cxx=unit.cxx)
        self._nest, self._names = plan.nest, entry.names
        self._footprints = find_footprints(entry.sets, entry.admissible)
        transfers = (transfer(entry.sets, entry.admissible, each) for each in self._footprints)
        self.plan = replace(plan, maps=map_clauses(transfers))

    def device(self, name: str) -> list[str]:
        """The function of that name, for the file of kernels."""
        printer = DevicePrinter(self.plan, self._entry, self._footprints)
        return [*self._entry.structure(), *printer.function(name)]

    def host(self, name: str) -> Code:
        """It calls the device's function of that name."""
        entry, names, count = self._entry, self._names, len(self._footprints)
        enough = f" && {work(self._nest.statements)} >= {profit.LEAST_CYCLES}"
        call = entry.call(entry.fits() + ("" if self.plan.forced else enough))
        body = [
            *memory_guard(entry.sets, entry.admissible, names, least_bytes=0, weighs_rows=False),
            *self._alignment_guard(),
            f"__pcc_bytes __spans[] = {{{', '.join(map(self._span, self._footprints))}}};",
            *self._emptiness_guard(),
            f"if (!__pcc_may_offload(&{LIBRARY}, __spans, {count})) return 0;",
            "__pcc_transfers __moved = {{0}, {0}, (__pcc_i64)1 << 56};",
            *([] if self.plan.forced else self._profit_test()),
            *(line for each in self._footprints for line in self._packing(each)),
            f'__pcc_i32 __outcome = __pcc_offload(&{LIBRARY}, "{name}", __in, __spans, &__moved);',
            "__pcc_end_roots(__outcome == __pcc_ran_negative_root);",
            "return __outcome;",
        ]
        lines = [
            f"static __pcc_i64 {names.prefix}_work;",
            *entry.structure(),
            *entry.tests,
            *entry.head(),
            *names.loads(body),
            "}",
        ]
        return Code(f"{entry.line_directive()}\n{' '.join(lines)}\n", call)

    def _profit_test(self) -> list[str]:
        firsts = ((self._nest.statements[it.statements[0]], it.depth) for it in self.plan.kernels)
        launches = (repeated(profit.CYCLES_PER_CALL, trips(it)[:depth]) for it, depth in firsts)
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
            if not self._entry.admissible <= each.touched.params():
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
        sets = self._entry.sets
        point = ", ".join(f"x{at}" for at in range(len(strides)))

        def ends(name: str, step: int, turn: int) -> isl.Map:
            found = part
            if strides[-1] == Polynomial.of(size):
                found = part.subtract(part.apply(sets.map(f"[{point}] -> [{point} + {step}]")))
            time = sets.map(f"{name}[{point}] -> [{point}, {turn}]")
            return time.intersect_domain(found.coalesce().set_tuple_name(name))

        def visit(name: str, indices: list[str]) -> list[str]:
            address = f"{self._names.base(array)} + ({self._offset(array, indices)})"
            if name == "first":
                return [f"{{ __first = {address}; }}"]
            arguments = f"&__moved, &__moved.{pieces}, __first, {address} + {size}, __joins"
            return [f"{{ __pcc_pack({arguments}); __joins = 1; }}"]

        loops = LoopPrinter(visit).lines(
            [ends("first", 1, 0), ends("last", -1, 1)], self._entry.known
        )
        return ["{ __pcc_pointer __first = 0; __pcc_i32 __joins = 0;", *loops, "}"]
