"""An affine nest as plain data. Formulas are in isl's syntax, over counters and parameters."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from irgraph.legality.nests.affine import Obligation
from irgraph.legality.nests.polynomials import Polynomial, counter_name
from irgraph.legality.nests.syntax import Expression, Node, Source


class Level(NamedTuple):
    """One source loop. `low` and `high` serve estimates; the statements' domains are exact."""

    begin: int
    step: int
    low: Polynomial
    high: Polynomial

    @property
    def constant_trips(self) -> int | None:
        span = (self.high - self.low).constant
        return None if span is None else span // abs(self.step) + 1


class Array(NamedTuple):
    """Memory that the nest indexes or assigns. An assigned scalar has no dimensions.

    `scope` is set for a scalar declared in the nest: the number of loops around its declaration.
    """

    key: str
    type: str  # of its widest element
    strides: tuple[Polynomial, ...]  # in bytes
    table: bool
    written: bool
    scope: int | None = None


class Place(NamedTuple):
    array: int
    indices: tuple[Polynomial, ...]


class Access(NamedTuple):
    """It happens only where `when` holds, and everywhere there if it is `certain`."""

    place: Place
    writes: bool
    when: str
    certain: bool


class Statement(NamedTuple):
    """Source statements with no loop in them, which stay together.

    `path` has its position in each enclosing body, outermost first.
    """

    number: int
    levels: tuple[Level, ...]
    path: tuple[int, ...]
    domain: str
    nodes: tuple[Node, ...]
    accesses: tuple[Access, ...]
    cycles: int

    @property
    def depth(self) -> int:
        return len(self.levels)

    @property
    def counters(self) -> list[str]:
        return [counter_name(depth) for depth in range(self.depth)]

    def source_order(self, depth: int) -> Polynomial:
        """Grows from one iteration of that loop to the next."""
        return Polynomial.of(counter_name(depth)) * (1 if self.levels[depth].step > 0 else -1)


class Input(NamedTuple):
    """A value from in front of the nest. Reading it is safe if `where` holds at some point."""

    source: Source
    depth: int
    where: str


class Nest(NamedTuple):
    statements: tuple[Statement, ...]
    arrays: tuple[Array, ...]
    places: Mapping[Expression, Place]
    parameters: Mapping[str, Expression]
    inputs: Mapping[str, Input]  # in an order in which they can be read
    obligations: tuple[Obligation, ...]
    lines: frozenset[tuple[str, int]]
    vector_bytes: int

    def offset(self, place: Place) -> Polynomial:
        """In bytes. Rows of a table count as far apart."""
        array = self.arrays[place.array]
        strides = (Polynomial.of("far"), *array.strides[1:]) if array.table else array.strides
        products = (index * stride for index, stride in zip(place.indices, strides, strict=True))
        return sum(products, Polynomial())

    def uses(self, array: int) -> list[tuple[Statement, Access]]:
        return [(s, a) for s in self.statements for a in s.accesses if a.place.array == array]

    def temporaries(self, statements: Iterable[Statement], depth: int) -> set[int]:
        """The scalars that they use and that live for less than an iteration of `depth` loops."""
        used = {access.place.array for each in statements for access in each.accesses}
        return {number for number in used if (self.arrays[number].scope or 0) > depth}
