"""Exactly which elements of each array a device needs, and which it must give back."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Literal

import islpy as isl

from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Access, Nest, Place, Statement
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.sets import Sets, polynomial_of
from irgraph.legality.nests.syntax import Assign, Element, If, Integer, Node, UnsupportedNestError
from irgraph.support.immutable import immutable

Direction = Literal["to", "from", "tofrom"]
Box = tuple[tuple[Polynomial, Polynomial], ...]  # the first and last index of each dimension


@immutable
class Footprint:
    """Sets of indices. The serial loops touch each of these elements, and write all of `fetched`.

    `sent` is empty if the nest writes every element before it reads it. There is a `block` if
    `touched` is one stretch of memory, whatever the sizes.
    """

    array: int
    touched: isl.Set
    sent: isl.Set
    fetched: isl.Set
    block: Box | None

    def is_whole(self, part: isl.Set) -> bool:
        return self.block is not None and bool(part.is_equal(self.touched))


def find_footprints(sets: Sets, admissible: isl.Set) -> list[Footprint]:
    """Raises UnsupportedNestError if the data decides what is touched."""
    arrays = enumerate(sets.nest.arrays)
    return [_footprint(sets, admissible, number) for number, each in arrays if each.strides]


def section_direction(nest: Nest, footprint: Footprint) -> Direction:
    """Which way a plain `map` clause must copy the section that spans the footprint.

    A section holds whole rows, and may have gaps, so it may skip the way there only if the nest
    writes all of it.
    """
    if footprint.fetched.is_empty():
        return "to"
    fills = _fills_rows(nest, footprint, len(first_subscript(nest, footprint.array)))
    is_replaced = footprint.sent.is_empty() and fills and footprint.is_whole(footprint.fetched)
    return "from" if is_replaced else "tofrom"


def first_subscript(nest: Nest, number: int) -> list[Polynomial]:
    """The model splits `a[i * n + j]` in two. This is the step of each part, here n and 1."""
    strides = nest.arrays[number].strides
    element = next(each for each, place in nest.places.items() if place.array == number)
    assert isinstance(element, Element)
    if len(strides) == len(element.strides) or not isinstance(element.strides[0], Integer):
        return [Polynomial.of(1)]
    unit = element.strides[0].value
    own = strides[: strides.index(Polynomial.of(unit)) + 1]
    return [stride.quotient((), unit) for stride in own]


def _fills_rows(nest: Nest, footprint: Footprint, outer: int) -> bool:
    array = nest.arrays[footprint.array]
    if footprint.block is None:
        return False
    size = Polynomial.of(bits(array.type) // 8)
    for first, last in footprint.block[outer:]:
        if first:
            return False
        size *= last + 1
    return size == array.strides[outer - 1]


def source_time(statement: Statement, outer: int, depth: int) -> list[Polynomial]:
    """Its instances' order in the source, below `outer` loops of a nest that is `depth` deep."""
    time = []
    for level in range(outer, statement.depth):
        time += [Polynomial.of(statement.path[level]), statement.source_order(level)]
    time.append(Polynomial.of(statement.path[statement.depth]))
    return time + [Polynomial()] * (2 * (depth - statement.depth))


def affine_value(function: isl.PwAff, known: isl.Set) -> Polynomial | None:
    """The function of the parameters, if one polynomial gives it for all `known` ones."""
    function = function.intersect_params(known)
    for _, piece in function.get_pieces():
        is_whole = function.is_equal(isl.PwAff.from_aff(piece).intersect_params(known))
        if is_whole and (value := polynomial_of(piece)) is not None:
            return value
    return None


def _footprint(sets: Sets, admissible: isl.Set, number: int) -> Footprint:
    nest = sets.nest
    _check_layout(nest, number)
    uses = nest.uses(number)
    reads = [sets.touched(s, a) for s, a in uses if not a.writes]
    writes = [sets.touched(s, a) for s, a in uses if a.writes]
    sure_writes = [sets.touched(s, a) for s, a in uses if a.writes and _is_sure(s, a, nest)]
    sure_reads = [sets.touched(s, a) for s, a in uses if a.certain and not a.writes]
    nothing = isl.Set.empty([*reads, *writes][0].range().get_space())

    def elements(accesses: Iterable[isl.Map]) -> isl.Set:
        found = reduce(isl.Set.union, (each.range() for each in accesses), nothing)
        return found.intersect_params(admissible).coalesce()

    read, written = elements(reads), elements(sure_writes)
    touched = (written | elements(sure_reads)).coalesce()
    if not (elements(writes) <= written and read <= touched) or touched.is_empty():
        raise UnsupportedNestError("an element is touched only under a condition")
    sent = read if _reads_old_values(sets, admissible, reads, sure_writes) else nothing
    return Footprint(number, touched, sent, written, _block(sets, admissible, number, touched))


def _check_layout(nest: Nest, number: int) -> None:
    """A device faults on a misaligned element, and could not follow the pointers of a table."""
    array = nest.arrays[number]
    size = bits(array.type) // 8
    used = {each: place for each, place in nest.places.items() if place.array == number}
    # A stride that is known only at run time is checked then.
    factors = (
        factor
        for place in used.values()
        for index, stride in zip(place.indices, array.strides, strict=True)
        if not stride.degree
        for _, factor in (index * stride).terms
    )
    if array.table or any(bits(each.type) != 8 * size for each in used):
        raise UnsupportedNestError("an array is a table of rows, or has elements of two sizes")
    if any(factor % size for factor in factors):
        raise UnsupportedNestError("an element may be misaligned")


def _is_sure(statement: Statement, write: Access, nest: Nest) -> bool:
    return write.certain or write.place in set(_always_written(nest, statement.nodes))


def _always_written(nest: Nest, nodes: Sequence[Node]) -> Iterator[Place]:
    for node in nodes:
        if isinstance(node, Assign) and node.target in nest.places:
            yield nest.places[node.target]
        elif isinstance(node, If):
            yield from {*_always_written(nest, node.then)} & {
                *_always_written(nest, node.otherwise)
            }


def _reads_old_values(
    sets: Sets, admissible: isl.Set, reads: Sequence[isl.Map], writes: Sequence[isl.Map]
) -> bool:
    if not reads or not writes:
        return bool(reads)

    def united(maps: Iterable[isl.Map]) -> isl.UnionMap:
        return reduce(isl.UnionMap.union, map(isl.UnionMap.from_map, maps))

    statements = sets.nest.statements
    depth = max(each.depth for each in statements)
    order = united(sets.values(each, source_time(each, 0, depth)) for each in statements)
    writers = united(reads).apply_range(united(writes).reverse())
    fresh = writers.intersect(order.lex_gt_union_map(order)).apply_range(united(writes))
    return not united(reads).subtract(fresh).intersect_params(admissible).is_empty()


def _block(sets: Sets, admissible: isl.Set, number: int, touched: isl.Set) -> Box | None:
    array = sets.nest.arrays[number]
    box, size = [], Polynomial.of(bits(array.type) // 8)
    for dimension, stride in reversed(list(enumerate(array.strides))):
        first = affine_value(touched.dim_min(dimension), admissible)
        last = affine_value(touched.dim_max(dimension), admissible)
        if first is None or last is None or (first != last and stride != size):
            return None
        box.append((first, last))
        size *= last - first + 1
    box.reverse()
    limits = ", ".join(f"x{at} = {first}:{last}" for at, (first, last) in enumerate(box))
    return tuple(box) if sets.set(f"[{limits}]").intersect_params(admissible) <= touched else None
