"""Cuts a tile into register blocks. Diagonals go to the tile's ordinary loops."""

from collections.abc import Iterator, Sequence

from irgraph.emit.affine.ranges import c_condition
from irgraph.emit.affine.spaces import Space
from irgraph.emit.affine.statements import Names, outer_name
from irgraph.emit.nests.registers import RegisterBlock, vector_types
from irgraph.legality.nests.affine import ALWAYS
from irgraph.legality.nests.conditions import may_change_between_reads, where_block_fails
from irgraph.legality.nests.polynomials import counter_name
from irgraph.legality.nests.products import find_product
from irgraph.legality.nests.schedules import Phase
from irgraph.legality.nests.sets import point

# Where a diagonal crosses a block's terms, it is sought in steps of this many.
_FEW_TERMS = 8


def block_loops(phase: Phase, space: Space, names: Names, points: str) -> list[str]:
    """`points` is the call that runs the box between `__lon` and `__hin` in the ordinary way.

    The blocks go along the rows, as the sums lie in memory. Each strip of columns is packed by its
    first block, for those below it too.
    """
    block, nest = phase.block, space.sets.nest
    assert block
    products = {n: find_product(nest, nest.statements[n], space.depth) for n in block.statements}
    found = {n: RegisterBlock(n, each, phase, names) for n, each in products.items() if each}
    rows, columns, terms = block.rows, block.columns, block.terms
    clean = {n: _is_clean(phase, space, n, each) for n, each in found.items()}
    which = f"({' '.join(f'{test} ? {n} :' for n, test in clean.items())} -1)"
    others = [tile for tile in range(len(phase.tiles)) if tile not in (rows, columns, terms)]
    panels = max(len(each.product.packed) for each in found.values())
    strips = -(-phase.tiles[columns].size // block.width)
    few = min(_FEW_TERMS, phase.tiles[terms].size)

    def cut(tile: int, inside: list[int]) -> str:
        low, high = space.bounds(phase.tiles[tile].row, [*others, *inside])
        return (
            f"for (__pcc_i64 __end{tile} = __pcc_lesser(__last{tile}, {high}),"
            f" __lo{tile} = __pcc_greater(__first{tile}, {low}), __hi{tile};"
            f" __lo{tile} <= __end{tile}; __lo{tile} = __hi{tile} + 1) {{"
        )

    def up_to(tile: int, count: int, start: str = "") -> str:
        return f"__hi{tile} = __pcc_lesser({start or f'__lo{tile}'} + {count - 1}, __end{tile});"

    lines = [
        *vector_types(next(iter(found.values())).product, block),
        f"__row __panels[{strips * phase.tiles[terms].size}][{panels}];",
        f"__pcc_packing __strips[{strips}] = {{{{0}}}};",
        *(line for each in found.values() for line in each.row_panels()),
        *(f"__pcc_i64 __first{t} = __lo{t}, __last{t} = __hi{t};" for t in (rows, columns, terms)),
        "{",
        cut(rows, [columns, terms]),
        "__pcc_packing __band[1] = {{0}};",
        up_to(rows, block.height),
        cut(columns, [rows, terms]),
        f"__pcc_i64 __number = (__pcc_u64)(__lo{columns} - __first{columns}) / {block.width};",
        "__pcc_packing *__strip = __strips + __number;",
        f"__row (*__panel)[{panels}] = __panels + __number * (__last{terms} - __first{terms} + 1);",
        up_to(columns, block.width, f"__first{columns} + __number * {block.width}"),
        cut(terms, [rows, columns]),
        "__pcc_i64 __alone;",
        f"__hi{terms} = __end{terms};",
        f"if ((__alone = {which}) < 0) {{",
        up_to(terms, few),
        f"for (__alone = {which}; __alone >= 0 && __hi{terms} + {few} <= __end{terms};) {{",
        f"__hi{terms} += {few};",
        f"if ({which} != __alone) {{ __hi{terms} -= {few}; break; }}",
        "} }",
    ]
    fragile = sorted({record for n in found for record in _fragile(phase, space, n, found[n])})
    for number, each in found.items():
        lines += _run_block(phase, space, number, each, fragile)
    forget = (f"{record}->__statement = 0;" for record in fragile)
    return [*lines, f"if (__alone < 0) {{ {points}", *forget, "} } } } }"]


def _fragile(phase: Phase, space: Space, number: int, registers: RegisterBlock) -> Iterator[str]:
    """The records of copies that may go stale. Only a box of their own strip or band does that."""
    places, terms = space.sets.nest.places, registers.block.terms
    for packing in registers.packings():
        if any(
            may_change_between_reads(space.sets, phase, number, places[each], (packing.tile, terms))
            for each in packing.elements
        ):
            yield packing.record


def _run_block(
    phase: Phase, space: Space, number: int, registers: RegisterBlock, fragile: Sequence[str]
) -> list[str]:
    block = registers.block
    fixed = {counter_name(depth): outer_name(depth) for depth in range(space.depth)}
    for index, tile in enumerate(phase.tiles):
        if index not in (block.rows, block.columns, block.terms):
            (name,) = tile.row[number].names
            fixed[name] = f"({tile.row[number].render({name: f'__lo{index}'})})"
    lines = [f"if (__alone == {number}) {{"]
    lines += (f"__pcc_i64 {name} = {value};" for name, value in fixed.items())
    terms = f"__lo{block.terms}, __hi{block.terms}"
    for packing in registers.packings():
        wanted = f"{packing.record}, {number + 1}, __lo{packing.tile}, __hi{packing.tile}, {terms}"
        lines += [f"if (__pcc_must_pack({wanted})) {{", *packing.lines, "}"]
    # A block writes nothing that it reads, but may write what was packed for another.
    forget = (f"__pcc_keep_only({record}, {number + 1}, {terms});" for record in fragile)
    return [*lines, *registers.compute(), *forget, "}"]


def _is_clean(phase: Phase, space: Space, number: int, registers: RegisterBlock) -> str:
    """The condition under which the statement's instances in the box form a register block."""
    sets, block = space.sets, registers.block
    box = sets.set(f"{point(sets.nest.statements[number])} : {space.box(number)}", space.names)
    inside = {each: space.instances(each) for each in phase.statements}
    single = set(range(len(phase.tiles))) - {block.rows, block.columns, block.terms}
    known = space.context(" and ".join([ALWAYS, *(f"__hi{n} = __lo{n}" for n in sorted(single))]))
    fails = where_block_fails(sets, number, registers.product, box, inside)
    return f"({registers.is_wide_enough()} && !{c_condition(fails & known, known)})"
