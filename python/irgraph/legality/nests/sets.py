"""A nest's instances and accesses as isl's sets and maps."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial

import islpy as isl

from irgraph.legality.nests.affine import ALWAYS, LARGEST
from irgraph.legality.nests.model import Access, Nest, Statement
from irgraph.legality.nests.polynomials import Polynomial, counter_name
from irgraph.legality.nests.syntax import UnsupportedNestError

# A nest's budget of isl's operations. No nest of PolyBench takes a quarter of its own.
_FOR_ANY_NEST, _PER_ACCESS, _MOST_OPERATIONS = 1_000_000, 80_000, 6_000_000


class Sets:
    """Everything made here may fail with `isl.Error` once the nest has used up its operations."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.isl = isl.Context()
        accesses = sum(len(each.accesses) for each in nest.statements)
        self.isl.set_max_operations(min(_FOR_ANY_NEST + _PER_ACCESS * accesses, _MOST_OPERATIONS))
        # isl's parser is slow, and about half of the texts come again.
        self._set = cache(partial(isl.Set, context=self.isl))
        self._map = cache(partial(isl.Map, context=self.isl))

    def _text(self, body: str, names: Iterable[str]) -> str:
        return f"[{', '.join([*self.nest.parameters, *names])}] -> {{ {body} }}"

    def set(self, body: str, names: Iterable[str] = ()) -> isl.Set:
        """`names` are parameters beside the nest's."""
        return self._set(self._text(body, names))

    def map(self, body: str, names: Iterable[str] = ()) -> isl.Map:
        return self._map(self._text(body, names))

    def condition(self, formula: str = ALWAYS, names: Iterable[str] = ()) -> isl.Set:
        return self.set(f": {formula}", names)

    def somewhere(self, depth: int, formula: str) -> isl.Set:
        """The parameters for which the formula holds at some values of that many counters."""
        counters = ", ".join(map(counter_name, range(depth)))
        return self.set(f"[{counters}] : {formula}").params()

    def instances(self, each: Statement, where: str = ALWAYS, names: Iterable[str] = ()) -> isl.Set:
        return self.set(f"{point(each)} : {each.domain} and {where}", names)

    def values(
        self, each: Statement, rows: Sequence[Polynomial], names: Iterable[str] = ()
    ) -> isl.Map:
        return self.map(f"{point(each)} -> [{', '.join(map(str, rows))}]", names)

    def touched(self, each: Statement, access: Access) -> isl.Map:
        indices = ", ".join(map(str, access.place.indices))
        return self.map(f"{point(each)} -> [{indices}] : {access.when}")

    def in_range(self, names: Collection[str] | None = None) -> isl.Set:
        """The values of these parameters, or of all, that generated code can compute with."""
        limits = (
            f"{0 if expression.type[0] == 'u' else -LARGEST} <= {name} <= {LARGEST}"
            for name, expression in self.nest.parameters.items()
            if names is None or name in names
        )
        return self.condition(" and ".join([ALWAYS, *limits]))

    def exact(self, names: Collection[str]) -> isl.Set:
        """Where nothing wraps, of all that depends on these parameters alone."""
        found = self.in_range(names)
        for duty in self.nest.obligations:
            formula = f"{duty.where} and ({duty.violation})"
            if self.nest.parameters.keys() & re.findall(r"\w+", formula) <= set(names):
                found = found.subtract(self.somewhere(duty.depth, formula)).coalesce()
        return found

    def admissible(self) -> isl.Set:
        """The parameters for which the model is exact and every statement runs.

        Raises UnsupportedNestError if there are none.
        """
        found = self.exact(self.nest.parameters)
        for each in self.nest.statements:
            found &= self.instances(each).params()
        if found.is_empty():
            raise UnsupportedNestError("no sizes make every statement run without wrapping")
        return found.coalesce()


def polynomial_of(function: isl.Aff, inputs: Sequence[str] = ()) -> Polynomial | None:
    """Its terms in the parameters and in these names for its inputs, if it has no fractions."""
    if function.dim(isl.dim_type.div) or not function.get_denominator_val().is_one():
        return None
    kind = isl.dim_type.param
    parameters = [str(function.get_dim_name(kind, n)) for n in range(function.dim(kind))]
    terms = (
        Polynomial.of(name) * function.get_coefficient_val(kind, index).to_python()
        for kind, names in ((kind, parameters), (isl.dim_type.in_, inputs))
        for index, name in enumerate(names)
    )
    return sum(terms, Polynomial.of(function.get_constant_val().to_python()))


def point(statement: Statement, prefix: str = "") -> str:
    return f"S{statement.number}[{', '.join(prefix + name for name in statement.counters)}]"
