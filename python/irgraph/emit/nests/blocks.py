"""Cuts a tile into register blocks. Edges and diagonals go to the tile's ordinary loops."""

from irgraph.emit.affine.ranges import c_condition
from irgraph.emit.affine.spaces import Space
from irgraph.emit.affine.statements import Names, outer_name
from irgraph.emit.nests.registers import RegisterBlock, vector_types
from irgraph.legality.nests.conditions import where_block_fails
from irgraph.legality.nests.polynomials import counter_name
from irgraph.legality.nests.products import Product, find_product
from irgraph.legality.nests.schedules import Block, Phase
from irgraph.legality.nests.sets import point

# Where a diagonal crosses a block's terms, it is sought in steps of this many.
_FEW_TERMS = 8


def block_loops(phase: Phase, space: Space, names: Names, points: str) -> list[str]:
    """`points` is the call that runs the box between `__lon` and `__hin` in the ordinary way."""
    block, nest = phase.block, space.sets.nest
    assert block
    products = {n: find_product(nest, nest.statements[n], space.depth) for n in block.statements}
    found = {number: product for number, product in products.items() if product}
    rows, columns, terms = block.rows, block.columns, block.terms
    clean = {n: _is_clean(phase, space, n, product) for n, product in found.items()}
    which = f"({' '.join(f'{test} ? {n} :' for n, test in clean.items())} -1)"
    others = [tile for tile in range(len(phase.tiles)) if tile not in (rows, columns, terms)]
    panels = max(len(product.packed) for product in found.values())
    few = min(_FEW_TERMS, phase.tiles[terms].size)

    def cut(tile: int, inside: list[int]) -> str:
        low, high = space.bounds(phase.tiles[tile].row, [*others, *inside])
        return (
            f"for (__pcc_i64 __end{tile} = __pcc_lesser(__last{tile}, {high}),"
            f" __lo{tile} = __pcc_greater(__first{tile}, {low}), __hi{tile};"
            f" __lo{tile} <= __end{tile}; __lo{tile} = __hi{tile} + 1) {{"
        )

    def up_to(tile: int, count: int) -> str:
        return f"__hi{tile} = __pcc_lesser(__lo{tile} + {count - 1}, __end{tile});"

    lines = [
        *vector_types(next(iter(found.values())), block),
        f"__row __panels[{phase.tiles[terms].size}][{panels}];",
        *(f"__pcc_i64 __first{t} = __lo{t}, __last{t} = __hi{t};" for t in (rows, columns, terms)),
        "{",
        cut(columns, [rows, terms]),
        up_to(columns, block.width),
        "__pcc_i64 __packed = -1, __packed_from = 0, __packed_to = 0;",
        cut(rows, [columns, terms]),
        up_to(rows, block.height),
        cut(terms, [rows, columns]),
        f"__pcc_i64 __full = __hi{rows} - __lo{rows} == {block.height - 1}",
        f"&& __hi{columns} - __lo{columns} == {block.width - 1}, __alone = -1;",
        f"__hi{terms} = __end{terms};",
        f"if (__full && (__alone = {which}) < 0) {{",
        up_to(terms, few),
        f"for (__alone = {which}; __alone >= 0 && __hi{terms} + {few} <= __end{terms};) {{",
        f"__hi{terms} += {few};",
        f"if ({which} != __alone) {{ __hi{terms} -= {few}; break; }}",
        "} }",
    ]
    for number, product in found.items():
        lines += _run_block(phase, space, names, number, product)
    return [*lines, f"if (__alone < 0) {{ {points} {_forget(phase, space, found)} }}", "} } } }"]


def _forget(phase: Phase, space: Space, products: dict[int, Product]) -> str:
    nest = space.sets.nest
    packed = {nest.places[each].array for p in products.values() for each in p.packed}
    accesses = (access for n in phase.statements for access in nest.statements[n].accesses)
    return "__packed = -1;" if any(a.writes and a.place.array in packed for a in accesses) else ""


def _run_block(
    phase: Phase, space: Space, names: Names, number: int, product: Product
) -> list[str]:
    block = phase.block
    assert block
    registers, terms = RegisterBlock(product, block, names), block.terms
    fixed = {counter_name(depth): outer_name(depth) for depth in range(space.depth)}
    for index, tile in enumerate(phase.tiles):
        if index not in (block.rows, block.columns, terms):
            (name,) = tile.row[number].names
            fixed[name] = f"({tile.row[number].render({name: f'__lo{index}'})})"
    # A block writes nothing that it reads, but may write what was packed for a longer one.
    stale = _forget(phase, space, {number: product})
    exact = f"__lo{terms} == __packed_from && __hi{terms} == __packed_to"
    return [
        f"if (__alone == {number}) {{",
        *(f"__pcc_i64 {name} = {value};" for name, value in fixed.items()),
        f"if (__packed != {number} || __lo{terms} < __packed_from || __hi{terms} > __packed_to) {{",
        f"__packed = {number}; __packed_from = __lo{terms}; __packed_to = __hi{terms};",
        *registers.pack(),
        "}",
        *registers.compute(),
        f"if (!({exact})) {{ {stale} }} }}",
    ]


def _is_clean(phase: Phase, space: Space, number: int, product: Product) -> str:
    """The condition under which the statement's instances in the box form a register block."""
    sets, block = space.sets, phase.block
    assert block
    box = sets.set(f"{point(sets.nest.statements[number])} : {space.box(number)}", space.names)
    inside = {each: space.instances(each) for each in phase.statements}
    whole = space.context(_full_size(phase, block))
    return f"!{c_condition(where_block_fails(sets, number, product, box, inside) & whole, whole)}"


def _full_size(phase: Phase, block: Block) -> str:
    sizes = dict.fromkeys(range(len(phase.tiles)), 1)
    sizes |= {block.rows: block.height, block.columns: block.width}
    del sizes[block.terms]
    return " and ".join(f"__hi{tile} = __lo{tile} + {size - 1}" for tile, size in sizes.items())
