"""Which instances of a nest's statements must keep their order, exactly."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import islpy as isl

from irgraph.legality.nests.affine import ALWAYS
from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.schedules import Row
from irgraph.legality.nests.sets import Sets, point

_LATER = "later"


class Dependences(NamedTuple):
    """For two statements, the pairs of instances that touch one place, one of them writing."""

    sets: Sets
    pairs: Mapping[tuple[int, int], isl.Map]

    def among(self, numbers: Collection[int]) -> "Dependences":
        kept = {ends: each for ends, each in self.pairs.items() if {*ends} <= {*numbers}}
        return Dependences(self.sets, kept)

    def within(self, row: Row) -> "Dependences":
        """Those that remain inside one iteration of a loop over the row."""
        found = ((ends, self._where(ends, row, "=")) for ends in self.pairs)
        return Dependences(self.sets, {ends: each for ends, each in found if not each.is_empty()})

    def run_forward(self, row: Row) -> bool:
        return all(self._where(ends, row, ">").is_empty() for ends in self.pairs)

    def stay_level(self, row: Row) -> bool:
        forward = (self._where(ends, row, "<") for ends in self.pairs)
        return all(each.is_empty() for each in forward) and self.run_forward(row)

    def components(
        self, numbers: Sequence[int], ties: Collection[Collection[int]]
    ) -> list[list[int]]:
        """The smallest groups that can run one after another, each tie inside one group."""
        edges = {*self.pairs, *(pair for tie in ties for pair in product(tie, tie))}
        before = {
            one: {one} | {a for a, b in edges if b == one and a in numbers} for one in numbers
        }
        for middle, one in product(numbers, numbers):
            if middle in before[one]:
                before[one] |= before[middle]
        groups: list[list[int]] = []
        left = list(numbers)
        while left:
            first = next(n for n in left if all(n in before[m] for m in before[n] if m in left))
            groups.append([n for n in left if n in before[first]])
            left = [n for n in left if n not in before[first]]
        return groups

    def _where(self, ends: tuple[int, int], row: Row, relation: str) -> isl.Map:
        source, sink = (self.sets.nest.statements[number] for number in ends)
        formula = f"{row[source.number]} {relation} {_later(row[sink.number], sink)}"
        return self.pairs[ends] & _related(self.sets, source, sink, formula)


def find_dependences(sets: Sets, admissible: isl.Set) -> Dependences:
    """Distinct arrays and distinct indices are taken to be distinct memory: a guard checks it."""
    nest = sets.nest
    uses: dict[int, dict[tuple[int, bool], isl.Map]] = {}
    for each in nest.statements:
        for access in each.accesses:
            if nest.arrays[access.place.array].written:
                known = uses.setdefault(access.place.array, {})
                key, touched = (each.number, access.writes), sets.touched(each, access)
                known[key] = known[key] | touched if key in known else touched

    found: dict[tuple[int, int], list[isl.Map]] = {}
    for array, known in uses.items():
        for (first, first_writes), (second, second_writes) in product(known, known):
            source, sink = nest.statements[first], nest.statements[second]
            if first_writes or second_writes:
                order = _precedes(source, sink, nest.arrays[array].scope or 0)
                meet = known[first, first_writes].apply_range(
                    known[second, second_writes].reverse()
                )
                meet &= _related(sets, source, sink, order)
                found.setdefault((first, second), []).append(meet)
    # Sizes that make a dependence vanish are rare, and their constraints slow isl down.
    merged = {ends: reduce(isl.Map.union, each).coalesce() for ends, each in found.items()}
    real = {e: m for e, m in merged.items() if not m.intersect_params(admissible).is_empty()}
    return Dependences(sets, real)


def _later(value: Polynomial, sink: Statement) -> str:
    return value.render({name: _LATER + name for name in sink.counters})


def _related(sets: Sets, source: Statement, sink: Statement, formula: str) -> isl.Map:
    return sets.map(f"{point(source)} -> {point(sink, _LATER)} : {formula}")


def _precedes(source: Statement, sink: Statement, scope: int) -> str:
    """Where the source runs first, in the same iteration of the outer `scope` loops."""
    cases, same = [], [ALWAYS]
    for depth in range(min(source.depth, sink.depth)):
        if source.path[depth] != sink.path[depth]:
            break
        own = source.source_order(depth)
        if depth >= scope:
            cases.append(" and ".join([*same, f"{own} < {_later(own, sink)}"]))
        same.append(f"{own} = {_later(own, sink)}")
    if source.number < sink.number:
        cases.append(" and ".join(same))
    return " or ".join(f"({case})" for case in cases) or "0 = 1"
