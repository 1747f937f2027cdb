"""Estimates of how well an innermost loop suits caches and the processor's pipeline."""

from collections.abc import Mapping, Sequence

from irgraph.legality.nests.model import Access, Nest, Place, Statement
from irgraph.legality.nests.polynomials import Polynomial, counter_name
from irgraph.legality.nests.products import varies
from irgraph.legality.nests.syntax import (
    Expression,
    If,
    Operation,
    assigned,
    descendants,
    expressions,
    parts,
)

_CACHE_LINE = 64
# How a step of the innermost loop changes the counters, by depth.
Direction = Mapping[int, int]


def deepest(statements: Sequence[Statement]) -> list[Statement]:
    """Those in which the time goes."""
    most = max(each.depth for each in statements)
    return [each for each in statements if each.depth == most]


def _step(nest: Nest, place: Place, direction: Direction) -> Polynomial:
    offset = nest.offset(place)
    steps = (offset.coefficient(counter_name(depth)) * by for depth, by in direction.items())
    return sum(steps, Polynomial())


def strided(
    nest: Nest, statements: Sequence[Statement], direction: Direction
) -> set[tuple[int, int]]:
    """The statements and arrays that touch a new cache line at each step."""
    return {
        (each.number, access.place.array)
        for each in statements
        for access in each.accesses
        if (size := _step(nest, access.place, direction).constant) is None
        or abs(size) > _CACHE_LINE
    }


def waits(nest: Nest, statements: Sequence[Statement], direction: Direction) -> bool:
    """Whether each step needs a floating-point result of the step before."""
    loops: dict[tuple[int, ...], list[Access]] = {}
    for each in statements:
        loops.setdefault(each.path[:-1], []).extend(each.accesses)
    return any(_has_chain(nest, accesses, direction) for accesses in loops.values())


def _has_chain(nest: Nest, accesses: Sequence[Access], direction: Direction) -> bool:
    for write in accesses:
        array = nest.arrays[write.place.array]
        if not write.writes or array.type[0] != "f" or (array.scope or 0) > min(direction):
            continue
        for read in accesses:
            if not read.writes and read.place.array == write.place.array:
                gap = nest.offset(write.place) - nest.offset(read.place)
                if gap == _step(nest, write.place, direction) == _step(nest, read.place, direction):
                    return True
    return False


def hoists(nest: Nest, statement: Statement) -> bool:
    """Whether clang can take a condition or a call out of the innermost loop, while it is that."""
    costly = [node.condition for node in descendants(statement.nodes) if isinstance(node, If)]
    for part in expressions(statement.nodes):
        if isinstance(part, Operation) and part.operator in ("?:", "call"):
            costly.append(part.operands[0] if part.operator == "?:" else part)
    changing = set(assigned(statement.nodes))

    def moves(part: Expression) -> bool:
        place = nest.places.get(part)
        return part in changing or bool(place and nest.arrays[place.array].written)

    return any(
        not varies(nest, each, statement.depth - 1)
        and not any(map(moves, parts(each)))
        and any(varies(nest, each, depth) for depth in range(statement.depth))
        for each in costly
    )


def innermost(statement: Statement) -> Direction:
    return {statement.depth - 1: statement.levels[-1].step}
