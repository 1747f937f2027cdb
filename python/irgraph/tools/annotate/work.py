"""The test that a loop is worth threads. It is an estimate, so it is cut down to its main terms."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from irgraph.facts.guards import Constant, Expression, Operation, Temporary
from irgraph.plan.plans import MIN_WORK_CYCLES
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.conditions import Conditions
from irgraph.tools.annotate.terms import Atom, Polynomial, collected, compared

_SATURATED = 1 << 24  # the analysis caps its estimates from here on
_GUESS = 100


def require_inner_trips(conditions: Conditions, work: Expression) -> None:
    """Ask that inner loops run at all, which takes most cases out of the tests for overlap."""
    for trips in _clamped(conditions, work):
        with suppress(Refusal):
            value = conditions.value(trips)
            if len(value.atoms) == 1:
                conditions.facts.require(value - 1)


def require_work(conditions: Conditions, work: Expression, trips: Expression) -> None:
    facts = conditions.facts
    cycles, scale = _estimate(conditions, work, _trip_atoms(conditions, trips))
    surplus = cycles - MIN_WORK_CYCLES * scale
    if facts.bounds(surplus)[0] >= 0 or not surplus.atoms:
        return
    if len(surplus.atoms) == 1 and surplus.terms[0][1] > 0:
        (atom,) = surplus.atoms
        sizes = range(max(facts.range(atom)[0], 0), min(facts.range(atom)[1], 1 << 40))
        enough = bisect_left(sizes, 0, key=lambda n: surplus.bounds(lambda _: (n, n))[0])
        if enough < len(sizes):
            facts.require(Polynomial.of(atom) - _rounded(sizes[enough]))
        return
    terms = surplus.varying.terms
    main = collected(
        term for term in terms if not any(Counter(term[0]) < Counter(it) for it, _ in terms)
    )
    unit = min(abs(factor) for _, factor in main.terms)
    main = collected((atoms, round(factor / unit)) for atoms, factor in main.terms)
    margin = main - _rounded(max(-surplus.constant // unit, 1))
    if margin.reach(facts.range) < 1 << 63:
        with suppress(Refusal):
            facts.require(margin)
    else:
        facts.require_text(compared(margin, ">=", "double"))


def _rounded(number: int) -> int:
    return round(number, 2 - len(str(number)))


def _clamped(conditions: Conditions, expression: Expression) -> Iterator[Expression]:
    match expression:
        case Temporary(name):
            yield from _clamped(conditions, conditions.meanings[name])
        case Operation("max", (Constant(0), trips)):
            yield trips
        case Operation("add" | "mul" | "min", operands):
            for operand in operands:
                yield from _clamped(conditions, operand)


def _trip_atoms(conditions: Conditions, trips: Expression) -> list[Atom]:
    try:
        return conditions.value(trips).atoms
    except Refusal:
        return []


def _estimate(
    conditions: Conditions, expression: Expression, own: list[Atom]
) -> tuple[Polynomial, int]:
    """As a numerator and a denominator."""
    match expression:
        case Temporary(name):
            return _estimate(conditions, conditions.meanings[name], own)
        case Operation("min", (inner, Constant(cap))) if cap >= _SATURATED:
            return _estimate(conditions, inner, own)
        case Operation("max", (Constant(0 | 1), inner)):
            return _estimate(conditions, inner, own)
        case Operation("floordiv" | "div", (inner, Constant(divisor))) if divisor > 0:
            value, scale = _estimate(conditions, inner, own)
            return value, scale * divisor
        case Operation("add" | "mul" as operator, operands):
            total, scale = Polynomial.of(int(operator == "mul")), 1
            for value, parts in (_estimate(conditions, each, own) for each in operands):
                total = total * value if operator == "mul" else total * parts + value * scale
                scale *= parts
            return total, scale
    with suppress(Refusal):
        value = conditions.value(expression)
        # Only the loop's `own` count is worth a subscript or a condition.
        if not any({"[", "?"} & set(atom.text) for atom in value.atoms if atom not in own):
            return value, 1
    return Polynomial.of(_GUESS), 1
