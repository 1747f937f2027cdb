"""Recovers the rows and columns of an array that is indexed as `a[i * n + j]`.

Any guess is safe: before the nest runs, its guard checks that no dimension spills into the next.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from irgraph.legality.nests.polynomials import Monomial, Polynomial
from irgraph.legality.nests.syntax import UnsupportedNestError

_SHORTEST_CONSTANT_ROW = 16


def split_subscripts(
    subscripts: Sequence[Polynomial],
) -> tuple[list[Polynomial], list[list[Polynomial]]]:
    """The lengths of the rows, longest first and 1 last, and each subscript's affine indices."""
    lengths = _row_lengths(subscripts)
    found = [_indices(subscript, lengths) for subscript in subscripts]
    if any(index.degree > 1 for indices in found for index in indices):
        raise UnsupportedNestError("a subscript is not affine")
    return [*lengths, Polynomial.of(1)], found


def _row_lengths(subscripts: Sequence[Polynomial]) -> list[Polynomial]:
    seen: Counter[Polynomial] = Counter()
    for subscript in subscripts:
        for name in sorted(subscript.names):
            if name.startswith("__c"):
                factor = subscript.coefficient(name)
                seen[factor * -1 if factor.terms[0][1] < 0 else factor] += 1
    if any(name.startswith("__c") for factor in seen for name in factor.names):
        raise UnsupportedNestError("a subscript multiplies two counters")

    # `a[i * n + i]` steps by n + 1, but its rows are those of the other subscripts.
    symbolic: dict[Monomial, Polynomial] = {}
    for factor in sorted(seen, key=lambda each: (each.terms[0][1], -seen[each], len(each.terms))):
        if factor.degree:
            symbolic.setdefault(factor.terms[0][0], factor)
    for subscript in subscripts:
        for monomial, _ in subscript.terms:
            if rest := _fixed_row_length(monomial, symbolic):
                symbolic[rest] = Polynomial(((rest, 1),))
    constants: list[int] = []
    for size in sorted(factor.constant or 0 for factor in seen):
        if size >= max([_SHORTEST_CONSTANT_ROW, *(2 * each for each in constants)]):
            constants.append(size)
    by_degree = sorted(symbolic.values(), key=lambda factor: -factor.degree)
    return [*by_degree, *map(Polynomial.of, reversed(constants))]


def _fixed_row_length(term: Monomial, lengths: Collection[Monomial]) -> Monomial:
    """In `a[row * n + j]` no counter may pick the row. Empty if the term needs no new length."""
    rests = [(*term[:at], *term[at + 1 :]) for at in range(len(term))]
    if len(term) < 2 or any(name.startswith("__c") for name in term):
        return ()
    if any(each in lengths for each in (term, *rests)):
        return ()
    known = {name for length in lengths for name in length}
    return max(rests, key=lambda rest: sum(name in known for name in rest))


def _indices(subscript: Polynomial, lengths: Sequence[Polynomial]) -> list[Polynomial]:
    indices = []
    for length in lengths:
        if size := length.constant:
            nearest = ((own, (2 * value + size) // (2 * size)) for own, value in subscript.terms)
            index = Polynomial(tuple(term for term in nearest if term[1]))
        else:
            index = subscript.quotient(*length.terms[0])
        indices.append(index)
        subscript -= index * length
    return [*indices, subscript]
