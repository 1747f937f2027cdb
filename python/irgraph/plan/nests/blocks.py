"""Tiles and register blocks for matrix products and their like."""

from collections.abc import Sequence

from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.products import Product, find_product
from irgraph.legality.nests.schedules import Block, Phase, Step, Tile, Walk, source_row
from irgraph.plan.nests.locality import innermost, strided
from irgraph.plan.nests.proposals import Proposal, sharing_of
from irgraph.plan.plans import Style

GAINS = frozenset({"interchange", "tiling", "register blocking", "packing"})
# A block's rows of TERMS factors stay in the first cache, and a tile's packed columns in the
# second. Those are packed again for each tile of rows.
_ROWS, TERMS = 768, 256
_PACKED_BYTES = 256 << 10
# Rows and vectors of sums, by the bytes of a vector. They leave a few registers for the factors.
_SHAPES = {16: (4, 2), 32: (6, 2), 64: (8, 2)}


def block_shape(nest: Nest, product: Product) -> tuple[int, int]:
    height, vectors = _SHAPES[nest.vector_bytes]
    return height, vectors * nest.vector_bytes * 8 // bits(product.assignment.target.type)


def tile_columns(products: Sequence[Product], width: int, style: Style) -> int:
    """Even tiny tiles are two blocks wide, so that small programs use more than one panel."""
    most = max(len(each.packed) * bits(each.assignment.target.type) // 8 for each in products)
    return max(style.size(_PACKED_BYTES // (TERMS * most), width), 2 * width)


def _is_vector_code(nest: Nest, statement: Statement, product: Product) -> bool:
    """Clang reorders an integer sum by itself, and then beats the ragged edges of blocks."""
    is_dot_product = product.terms == statement.depth - 1
    is_dense = not strided(nest, [statement], innermost(statement))
    return product.assignment.target.type[0] != "f" and is_dot_product and is_dense


def in_blocks(
    group: Sequence[Statement], dependences: Dependences, outer: int, style: Style
) -> Proposal | None:
    nest, statement = dependences.sets.nest, group[0]
    product = find_product(nest, statement, outer) if len(group) == 1 else None
    if not product or _is_vector_code(nest, statement, product):
        return None
    rows = {depth: source_row(group, depth) for depth in range(outer, statement.depth)}
    if not all(map(dependences.run_forward, rows.values())):
        return None
    height, width = block_shape(nest, product)
    own = {
        product.terms: style.size(TERMS),
        product.rows: style.size(_ROWS, height),
        product.columns: tile_columns([product], width, style),
    }
    sizes = {depth: 1 for depth in rows if depth not in own} | own
    free = [d for d in sizes if d != product.terms and dependences.stay_level(rows[d])]
    if not free:
        return None
    shared = free[0]
    grains = {d: {product.rows: height, product.columns: width}.get(d, 1) for d in free}
    depths = list(dict.fromkeys([shared, *sizes]))
    body: tuple[Step, ...] = (statement.number,)
    for depth in reversed(sizes):
        body = (Walk(rows[depth], body),)
    roles = (depths.index(depth) for depth in (product.rows, product.columns, product.terms))
    phase = Phase(
        (statement.number,),
        body,
        tuple(Tile(rows[depth], sizes[depth], grains.get(depth, 0)) for depth in depths),
        sharing_of(group, free, outer),
        block=Block((statement.number,), next(roles), next(roles), next(roles), height, width),
    )
    return Proposal((phase,), GAINS)
