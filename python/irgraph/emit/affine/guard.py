"""Prints the check that a nest's arrays are the distinct memory that its proof took them for."""

from itertools import pairwise

import islpy as isl

from irgraph.emit.affine.ranges import c_bounds
from irgraph.emit.affine.spaces import work
from irgraph.emit.affine.statements import Names
from irgraph.emit.c.text import string_literal
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.conditions import holders, indices
from irgraph.legality.nests.sets import Sets

_WORK_PER_ROW = 600  # cycles: ten times what it takes to check a row of a table


def memory_guard(
    sets: Sets,
    admissible: isl.Set,
    names: Names,
    *,
    least_bytes: int,
    weighs_rows: bool,
    site: str | None = None,
) -> list[str]:
    """Statements that return 0 unless the plan may run, and its arrays have `least_bytes`.

    With `weighs_rows` they also do so where checking a table's rows would cost too much. A check
    that fails is counted at the `site`, for PCC_STATS.
    """

    def refuse(failure: str) -> str:
        count = (
            f"__pcc_check_failed({site}, {string_literal(failure.encode())}, 1), " if site else ""
        )
        return f"return {count}0;"

    lines, extents = ["__pcc_i64 __bytes = 0, __rows = 0;"], []
    for number, array in enumerate(sets.nest.arrays):
        if not names.is_held(array):
            code, extent = _extent(
                sets, admissible, names, number, refuse("rows may run into one another")
            )
            lines += code
            extents.append(extent)
    extents += [f"{{__in->__h{n}, 0, __in->__s{n}}}" for n in range(len(holders(sets.nest)))]
    if weighs_rows and any(array.table for array in sets.nest.arrays):
        lines.append(f"if (__rows > {work(sets.nest.statements)} / {_WORK_PER_ROW}) return 0;")
    return [
        *lines,
        f"__pcc_extent __extents[] = {{{', '.join([*extents, '{0}'])}}};",
        f"if (__bytes < {least_bytes}) return 0;",
        f"if (!__pcc_may_reorder(__extents, {len(extents)}))",
        refuse("arrays overlap, or traps are on"),
    ]


def _extent(
    sets: Sets, admissible: isl.Set, names: Names, number: int, refusal: str
) -> tuple[list[str], str]:
    array = sets.nest.arrays[number]
    uses = sets.nest.uses(number)
    low, high, last = f"__low{number}", f"__high{number}", len(array.strides) - 1
    lines = [f"__pcc_i64 {low} = 0, {high} = {bits(array.type) // 8};"]
    for dimension in range(last, 0 if array.table else -1, -1):
        first, final = c_bounds(indices(sets, uses, dimension), admissible)
        stride = f"((__pcc_i64){array.strides[dimension]})"
        # Fixed indices, such as fields, may leave gaps. In the last place they cannot overlap.
        fixed = {access.place.indices[dimension].constant for _, access in uses}
        gap = 1 if None in fixed else min(_gaps(fixed), default=1)
        spills = f"{stride} * {gap} < {high} - {low} && {first} < {final}"
        if not array.written or (dimension == last and None not in fixed):
            spills = "0"
        lines += [
            f"if ({stride} < 0 || ({spills})) {refusal}",
            f"{low} += {first} * {stride}; {high} += {final} * {stride};",
        ]
    base, rows, step = names.base(number), "0", "0"
    if array.table:
        first, final = c_bounds(indices(sets, uses, 0), admissible)
        step = str(array.strides[0])
        base, rows = f"{base} + {first} * {step}", f"({final} - {first} + 1)"
        lines.append(f"__rows += {rows};")
    lines.append(f"__bytes += __pcc_times(__pcc_greater({rows}, 1), {high} - {low});")
    return lines, f"{{{base}, {low}, {high}, {int(array.written)}, {rows}, {step}}}"


def _gaps(fixed: set[int | None]) -> list[int]:
    return [b - a for a, b in pairwise(sorted(each or 0 for each in fixed))]
