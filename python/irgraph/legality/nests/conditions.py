"""What a nest's proof leaves to be checked at run time, as sets for a printer to spell in C."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import reduce

import islpy as isl

from irgraph.legality.nests.model import Access, Input, Nest, Place, Statement
from irgraph.legality.nests.products import Product
from irgraph.legality.nests.schedules import Phase
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import UnsupportedNestError, Variable, parts

Uses = Sequence[tuple[Statement, Access]]


def holders(nest: Nest) -> list[tuple[str, str]]:
    """Each input, with each lvalue that must not change under it. An assigned scalar may."""
    scalars = {array.key for array in nest.arrays if not array.strides}
    found: dict[str, str] = {}
    for key, given in nest.inputs.items():
        for holder in given.source.holders[: -1 if key in scalars else None]:
            found.setdefault(holder, key)
    return [(key, holder) for holder, key in found.items()]


def indices(sets: Sets, uses: Uses, dimension: int) -> list[isl.Set]:
    """The values of that subscript, in pieces."""
    wanted = {(s.number, a.when, a.place.indices[dimension]): s for s, a in uses}
    return [
        sets.instances(statement, when).apply(sets.values(statement, [index]))
        for (_, when, index), statement in wanted.items()
    ]


def check_tables(sets: Sets, admissible: isl.Set) -> None:
    """Raises UnsupportedNestError unless the guard may read every table of row pointers."""
    for number, array in enumerate(sets.nest.arrays):
        if array.table and not _reads_all_rows(sets, admissible, sets.nest.uses(number)):
            raise UnsupportedNestError("a table has rows that the nest may not read")


def _reads_all_rows(sets: Sets, admissible: isl.Set, uses: Uses) -> bool:
    """The guard reads the pointers from the first row to the last, so the nest must do so too."""
    certain = [(statement, access) for statement, access in uses if access.certain]
    if not certain:
        return False
    read, every = (
        reduce(isl.Set.union, indices(sets, each, 0)).intersect_params(admissible)
        for each in (certain, uses)
    )
    # Only pieces that are never empty give exact bounds.
    pieces = [each.to_set() for each in every.remove_divs().coalesce().get_basic_sets()]
    later, earlier = (every.apply(sets.map(f"[x] -> [y] : y {sign} x")) for sign in (">=", "<="))
    return later & earlier <= read and all(p <= read and admissible <= p.params() for p in pieces)


def inputs_of(nest: Nest, parameter: str) -> set[str]:
    return {part.key for part in parts(nest.parameters[parameter]) if isinstance(part, Variable)}


def where_readable(sets: Sets, given: Input, earlier: Collection[str]) -> isl.Set:
    """Where the loops would get as far as following an input's pointers, so that a guard may.

    It is a set of those parameters that the `earlier` inputs decide.
    """
    named = sets.nest.parameters.keys() & re.findall(r"\w+", given.where)
    known = {name for name in named if inputs_of(sets.nest, name).issubset(earlier)}
    return _whatever(named - known, sets.somewhere(given.depth, given.where)) & sets.exact(known)


def _whatever(names: Iterable[str], parameters: isl.Set) -> isl.Set:
    """The other parameters for which all values of these are in the set."""
    outside, kind = parameters.complement(), isl.dim_type.param
    for name in names:
        outside = outside.eliminate(kind, outside.find_dim_by_name(kind, name), 1)
    return outside.complement()


def where_carried(sets: Sets, carried: str, instances: isl.Set) -> isl.Set:
    """The parameters for which a loop's `carried` dependence joins two of these instances."""
    pairs = isl.Map(carried, context=sets.isl)
    return pairs.intersect_domain(instances).intersect_range(instances).params()


def where_block_fails(
    sets: Sets, number: int, product: Product, box: isl.Set, inside: dict[int, isl.Set]
) -> isl.Set:
    """The parameters for which a box of that statement's instances is no register block.

    The statement must fill the box alone, and read no sum of it but as the sum. `inside` has the
    instances in the box, by statement.
    """
    statement = sets.nest.statements[number]
    faults = [box.subtract(inside[number]), *(each for n, each in inside.items() if n != number)]
    write = next(access for access in statement.accesses if access.writes)
    sums = box.apply(sets.touched(statement, write))
    faults += [
        box.apply(sets.touched(statement, write._replace(place=place))) & sums
        for part in parts(product.assignment.value)
        if part != product.assignment.target
        and (place := sets.nest.places.get(part))
        and place.array == write.place.array
    ]
    return reduce(isl.Set.union, (each.params() for each in faults))


def may_change_between_reads(
    sets: Sets, phase: Phase, number: int, place: Place, tiles: Sequence[int]
) -> bool:
    """Whether the phase may write an element between two of that statement's reads of it, at
    which the rows of these tiles have the same values.

    No dependence runs backward along a tile's row, so the write would have those values too.
    """

    def meetings(statement: Statement, access: Access) -> isl.Set:
        values = sets.values(statement, [phase.tiles[tile].row[statement.number] for tile in tiles])
        both = sets.touched(statement, access).flat_range_product(values)
        return sets.instances(statement).apply(both)

    reads = (
        meetings(each, access)
        for each, access in sets.nest.uses(place.array)
        if each.number == number and access.place == place
    )
    read = reduce(isl.Set.union, reads)
    return any(
        not read.is_disjoint(meetings(each, access))
        for each, access in sets.nest.uses(place.array)
        if access.writes and each.number in phase.statements
    )
