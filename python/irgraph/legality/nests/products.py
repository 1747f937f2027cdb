"""Recognises statements that add a term to each of a rectangle of sums, as in a matrix product."""

from typing import NamedTuple

from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.polynomials import counter_name
from irgraph.legality.nests.syntax import Assign, Counter, Element, Expression, Operation, parts

_LANEWISE = ("+", "-", "*")
_MOST_PANELS = 4  # they are on the stack


class Product(NamedTuple):
    """`rows`, `columns` and `terms` are depths of loops. `packed` vary by column but not by row."""

    assignment: Assign
    rows: int
    columns: int
    terms: int
    packed: tuple[Element, ...]


def varies(nest: Nest, expression: Expression, depth: int) -> bool:
    def moves(part: Expression) -> bool:
        if isinstance(part, Element):
            return any(counter_name(depth) in index.names for index in nest.places[part].indices)
        return isinstance(part, Counter) and part.depth == depth

    return any(map(moves, parts(expression)))


def find_product(nest: Nest, statement: Statement, outer: int) -> Product | None:
    """Among the loops from depth `outer` down."""
    match statement.nodes:
        case (Assign("=" | "+=" | "-=", Element() as sums, value) as assignment,):
            pass
        case _:
            return None
    if value.type != sums.type or bits(sums.type) < 32:
        return None
    if assignment.operator == "=" and sums not in parts(value):
        return None
    # Clang drops an arm under a constant condition, and may then fuse the other.
    if any(isinstance(part, Operation) and part.operator == "?:" for part in parts(value)):
        return None
    if not all(access.certain and access.when == statement.domain for access in statement.accesses):
        return None
    depths = [d for d in range(outer, statement.depth) if statement.levels[d].step == 1]
    moving = [depth for depth in depths if varies(nest, sums, depth)]
    columns = next((depth for depth in moving if _is_dense(nest, sums, depth)), None)
    terms = next((depth for depth in reversed(depths) if depth not in moving), None)
    if columns is None or terms is None:
        return None
    leaves = _lanewise_leaves(nest, value, columns, sums.type)
    for rows in reversed(moving):
        if leaves is None or not _picks_rows(nest, sums, rows, columns):
            continue
        packed = tuple(each for each in leaves if not varies(nest, each, rows))
        if 0 < len(packed) <= _MOST_PANELS and all(
            each in packed or _is_dense(nest, each, columns) for each in leaves
        ):
            return Product(assignment, rows, columns, terms, packed)
    return None


def _is_dense(nest: Nest, element: Element, depth: int) -> bool:
    step = nest.offset(nest.places[element]).coefficient(counter_name(depth))
    return step.constant == bits(element.type) // 8


def _picks_rows(nest: Nest, sums: Element, rows: int, columns: int) -> bool:
    """Whether each row and column has a sum of its own."""
    names = [index.names for index in nest.places[sums].indices]
    return any(counter_name(rows) in each and counter_name(columns) not in each for each in names)


def _lanewise_leaves(
    nest: Nest, expression: Expression, columns: int, kind: str
) -> list[Element] | None:
    """The elements that vary by column, if vectors of one type can compute the expression."""
    if expression.type != kind:
        return None
    if not varies(nest, expression, columns):
        return []
    if isinstance(expression, Element):
        return [expression]
    operators = (*_LANEWISE, "/") if kind[0] == "f" else _LANEWISE
    if not isinstance(expression, Operation) or expression.operator not in operators:
        return None
    found = [_lanewise_leaves(nest, operand, columns, kind) for operand in expression.operands]
    if None in found:
        return None
    return list(dict.fromkeys(leaf for leaves in found for leaf in leaves or ()))
