"""Integer polynomials over a nest's counters and parameters."""

from collections.abc import Iterable, Mapping

from irgraph.support.immutable import immutable

Monomial = tuple[str, ...]  # sorted names, repeated for powers


def counter_name(depth: int) -> str:
    return f"__c{depth}"


@immutable
class Polynomial:
    """Printed, it is valid for C and for isl. `terms` run from the highest degree down."""

    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(value: int | str) -> "Polynomial":
        if isinstance(value, str):
            return Polynomial((((value,), 1),))
        return Polynomial((((), value),) if value else ())

    def __add__(self, other: "Polynomial | int") -> "Polynomial":
        return _collect((*self.terms, *_lift(other).terms))

    def __sub__(self, other: "Polynomial | int") -> "Polynomial":
        return self + other * -1

    def __mul__(self, other: "Polynomial | int") -> "Polynomial":
        if isinstance(other, int):
            return Polynomial(tuple((own, a * other) for own, a in self.terms if other))
        return _collect(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms
            for right, b in other.terms
        )

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        return self.render({})

    @property
    def degree(self) -> int:
        return len(self.terms[0][0]) if self.terms else 0

    @property
    def constant(self) -> int | None:
        return None if self.degree else sum(factor for _, factor in self.terms)

    @property
    def names(self) -> set[str]:
        return {name for monomial, _ in self.terms for name in monomial}

    def coefficient(self, name: str) -> "Polynomial":
        return self.quotient((name,), 1)

    def quotient(self, monomial: Monomial, factor: int) -> "Polynomial":
        """The terms that are exact multiples of this one, divided by it."""
        found = []
        for own, value in self.terms:
            rest = list(own)
            for name in monomial:
                if name in rest:
                    rest.remove(name)
            if len(rest) + len(monomial) == len(own) and value % factor == 0:
                found.append((tuple(rest), value // factor))
        return _collect(found)

    def render(self, spellings: Mapping[str, str]) -> str:
        def term(monomial: Monomial, factor: int) -> str:
            words = [spellings.get(name, name) for name in monomial]
            shown = words if abs(factor) == 1 and words else [str(abs(factor)), *words]
            return ("- " if factor < 0 else "+ ") + "*".join(shown)

        return " ".join(term(*each) for each in self.terms).removeprefix("+ ") or "0"


def _lift(value: Polynomial | int) -> Polynomial:
    return Polynomial.of(value) if isinstance(value, int) else value


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    sums: dict[Monomial, int] = {}
    for monomial, factor in terms:
        sums[monomial] = sums.get(monomial, 0) + factor
    ordered = sorted(sums.items(), key=lambda term: (-len(term[0]), term[0]))
    return Polynomial(tuple(term for term in ordered if term[1]))
