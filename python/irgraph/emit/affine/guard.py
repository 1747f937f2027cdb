"""Prints the check that a nest's arrays are the distinct memory that its proof took them for."""

from functools import reduce
from itertools import pairwise

import islpy as isl

from irgraph.emit.affine.names import Names
from irgraph.emit.affine.ranges import c_bounds
from irgraph.emit.nests.estimates import work
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Access, Statement
from irgraph.legality.nests.schedules import Restructuring
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import UnsupportedNestError

_WORK_PER_ROW = 600  # cycles: ten times what it takes to check a row of a table


def holders(names: Names) -> list[tuple[str, str]]:
    """Each input, with each lvalue that must not change under it. An assigned scalar may."""
    scalars = {array.key for array in names.nest.arrays if not array.strides}
    found: dict[str, str] = {}
    for key, given in names.nest.inputs.items():
        for holder in given.source.holders[: -1 if key in scalars else None]:
            found.setdefault(holder, key)
    return [(key, holder) for holder, key in found.items()]


def memory_guard(sets: Sets, admissible: isl.Set, names: Names, plan: Restructuring) -> list[str]:
    """Statements that return 0 unless the new order may run."""
    lines, extents = ["__pcc_i64 __bytes = 0, __rows = 0;"], []
    for number, array in enumerate(sets.nest.arrays):
        if not names.is_held(array):
            code, extent = _extent(sets, admissible, names, number)
            lines += code
            extents.append(extent)
    extents += [f"{{__in->__h{n}, 0, __in->__s{n}}}" for n in range(len(holders(names)))]
    if not plan.forced and any(array.table for array in sets.nest.arrays):
        lines.append(f"if (__rows > {work(sets.nest.statements)} / {_WORK_PER_ROW}) return 0;")
    return [
        *lines,
        f"__pcc_extent __extents[] = {{{', '.join([*extents, '{0}'])}}};",
        f"if (__bytes < {plan.least_bytes}) return 0;",
        f"if (!__pcc_may_reorder(__extents, {len(extents)})) return 0;",
    ]


def _extent(sets: Sets, admissible: isl.Set, names: Names, number: int) -> tuple[list[str], str]:
    array = sets.nest.arrays[number]
    uses = [(s, a) for s in sets.nest.statements for a in s.accesses if a.place.array == number]
    low, high, last = f"__low{number}", f"__high{number}", len(array.strides) - 1
    lines = [f"__pcc_i64 {low} = 0, {high} = {bits(array.type) // 8};"]
    for dimension in range(last, 0 if array.table else -1, -1):
        first, final = c_bounds(_indices(sets, uses, dimension), admissible)
        stride = f"((__pcc_i64){array.strides[dimension]})"
        # Fixed indices, such as fields, may leave gaps. In the last place they cannot overlap.
        fixed = {access.place.indices[dimension].constant for _, access in uses}
        gap = 1 if None in fixed else min(_gaps(fixed), default=1)
        spills = f"{stride} * {gap} < {high} - {low} && {first} < {final}"
        if not array.written or (dimension == last and None not in fixed):
            spills = "0"
        lines += [
            f"if ({stride} < 0 || ({spills})) return 0;",
            f"{low} += {first} * {stride}; {high} += {final} * {stride};",
        ]
    base, rows, step = names.base(number), "0", "0"
    if array.table:
        _check_rows(sets, admissible, uses)
        first, final = c_bounds(_indices(sets, uses, 0), admissible)
        step = str(array.strides[0])
        base, rows = f"{base} + {first} * {step}", f"({final} - {first} + 1)"
        lines.append(f"__rows += {rows};")
    lines.append(f"__bytes += __pcc_times(__pcc_greater({rows}, 1), {high} - {low});")
    return lines, f"{{{base}, {low}, {high}, {int(array.written)}, {rows}, {step}}}"


def _gaps(indices: set[int | None]) -> list[int]:
    return [b - a for a, b in pairwise(sorted(each or 0 for each in indices))]


def _indices(sets: Sets, uses: list[tuple[Statement, Access]], dimension: int) -> list[isl.Set]:
    wanted = {(s.number, a.when, a.place.indices[dimension]): s for s, a in uses}
    return [
        sets.instances(statement, when).apply(sets.values(statement, [index]))
        for (_, when, index), statement in wanted.items()
    ]


def _check_rows(sets: Sets, admissible: isl.Set, uses: list[tuple[Statement, Access]]) -> None:
    """The guard reads the pointers from the first row to the last, so the nest must do so too."""
    certain = [(statement, access) for statement, access in uses if access.certain]
    if certain:
        read, every = (
            reduce(isl.Set.union, _indices(sets, each, 0)).intersect_params(admissible)
            for each in (certain, uses)
        )
        # Only pieces that are never empty give exact bounds.
        pieces = [each.to_set() for each in every.remove_divs().coalesce().get_basic_sets()]
        between = every.apply(sets.map("[x] -> [y] : y >= x")) & every.apply(
            sets.map("[x] -> [y] : y <= x")
        )
        if between <= read and all(each <= read and admissible <= each.params() for each in pieces):
            return
    raise UnsupportedNestError("a table has rows that the nest may not read")
