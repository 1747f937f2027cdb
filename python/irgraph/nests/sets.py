"""A nest's instances and accesses as isl's sets and maps."""

from collections.abc import Iterable, Sequence

import islpy as isl

from irgraph.nests.affine import ALWAYS, LARGEST
from irgraph.nests.model import Access, Nest, Statement
from irgraph.nests.polynomials import Polynomial, counter_name

# For one nest; a typical one takes a hundredth of this.
MOST_OPERATIONS = 6_000_000


class Sets:
    """Everything made here may fail with `isl.Error` once the nest has used up its operations."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.isl = isl.Context()
        self.isl.set_max_operations(MOST_OPERATIONS)

    def _text(self, body: str, names: Iterable[str]) -> str:
        return f"[{', '.join([*self.nest.parameters, *names])}] -> {{ {body} }}"

    def set(self, body: str, names: Iterable[str] = ()) -> isl.Set:
        """`names` are parameters beside the nest's."""
        return isl.Set(self._text(body, names), context=self.isl)

    def map(self, body: str, names: Iterable[str] = ()) -> isl.Map:
        return isl.Map(self._text(body, names), context=self.isl)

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

    def in_range(self) -> isl.Set:
        """The parameters that generated code can compute with."""
        limits = (
            f"{0 if expression.type[0] == 'u' else -LARGEST} <= {name} <= {LARGEST}"
            for name, expression in self.nest.parameters.items()
        )
        return self.condition(" and ".join([ALWAYS, *limits]))

    def admissible(self) -> isl.Set:
        """The parameters for which the model is exact and every statement runs."""
        found = self.in_range()
        for each in self.nest.statements:
            found &= self.instances(each).params()
        for duty in self.nest.obligations:
            broken = self.somewhere(duty.depth, f"{duty.where} and ({duty.violation})")
            found = found.subtract(broken).coalesce()
        return found.coalesce()


def point(statement: Statement, prefix: str = "") -> str:
    return f"S{statement.number}[{', '.join(prefix + name for name in statement.counters)}]"
