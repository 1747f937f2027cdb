"""Estimates of the memory that an affine nest touches, and of how well it walks it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.products import find_product
from irgraph.plan.nests.locality import deepest, innermost, strided, waits

_GUESSED_SIZE = 256


@dataclass(frozen=True, slots=True)
class Traffic:
    """For one run of the nest. Unless it is `exact`, sizes known only at run time are guessed."""

    exact: bool
    footprint: float  # bytes
    written: float  # bytes
    cycles: float
    levels: int
    innermost_trips: float
    least_trips: float
    strided_arrays: int  # that the innermost loop leaves the cache line of at each step
    chained: bool  # the innermost loop waits on a floating-point result
    product: bool


def traffic_of(nest: Nest) -> Traffic:
    trips = {each.number: _trips(each) for each in nest.statements}
    touched: dict[int, float] = {}
    for each in nest.statements:
        for access in each.accesses:
            moving = {name for index in access.place.indices for name in index.names}
            cells = math.prod(n for name, n in trips[each.number].items() if name in moving)
            size = cells * bits(nest.arrays[access.place.array].type) / 8
            touched[access.place.array] = max(touched.get(access.place.array, 0), size)
    main = deepest(nest.statements)
    bounds = (end for each in main for level in each.levels for end in (level.low, level.high))
    counts = list(trips[main[0].number].values())
    return Traffic(
        exact=all(end.names <= set(main[0].counters) for end in bounds),
        footprint=sum(touched.values()),
        written=sum(size for array, size in touched.items() if nest.arrays[array].written),
        cycles=sum(s.cycles * math.prod(trips[s.number].values()) for s in nest.statements),
        levels=len(counts),
        innermost_trips=counts[-1],
        least_trips=min(counts),
        strided_arrays=len({a for s in main for _, a in strided(nest, [s], innermost(s))}),
        chained=waits(nest, main, innermost(main[0])),
        product=any(find_product(nest, each, 0) for each in main),
    )


def _trips(statement: Statement) -> dict[str, float]:
    """By counter, with the counters around it at the middle of their ranges."""
    middles: dict[str, float] = {}
    found = {}
    for name, level in zip(statement.counters, statement.levels, strict=True):
        span = _value(level.high - level.low, middles)
        if span < 1 and (level.high - level.low).degree:  # the guesses cancel, as in `n - k`
            span = _GUESSED_SIZE / 2
        found[name] = max(span, 0) / abs(level.step) + 1
        middles[name] = _value(level.low, middles) + span / 2
    return found


def _value(polynomial: Polynomial, known: Mapping[str, float]) -> float:
    return sum(
        factor * math.prod(known.get(name, _GUESSED_SIZE) for name in names)
        for names, factor in polynomial.terms
    )
