"""Reads C's integer expressions as polynomials, and its conditions as formulas for isl.

C's sums and products agree with the polynomial's up to wrapping. Wherever a value is widened,
compared or used as a subscript, the polynomial is obliged to fit the value's type.
"""

from collections.abc import Collection
from typing import NamedTuple

from irgraph.legality.nests.polynomials import Polynomial, counter_name
from irgraph.legality.nests.syntax import (
    Counter,
    Element,
    Expression,
    Integer,
    Operation,
    Real,
    UnsupportedNestError,
    parts,
)

ALWAYS = "0 = 0"
COMPARISONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}  # and opposites
# With larger numbers, generated bounds could overflow.
LARGEST = 1 << 30


class Obligation(NamedTuple):
    """At no point of `where`, a formula over `depth` counters, may `violation` hold."""

    depth: int
    where: str
    violation: str


def bits(kind: str) -> int:
    return int(kind[1:])


def limits(kind: str) -> tuple[int, int]:
    size = 1 << bits(kind)
    return (0, size - 1) if kind[0] == "u" else (-size // 2, size // 2 - 1)


class AffineReader:
    """Set `depth` and `where` to the place at which the expressions are evaluated."""

    def __init__(self, changing: Collection[Expression], *, signed_wraps: bool) -> None:
        self.parameters: dict[Expression, str] = {}
        self.obligations: dict[Obligation, None] = {}
        self.depth, self.where = 0, ALWAYS
        self._changing = changing
        self._signed_wraps = signed_wraps

    def value(self, expression: Expression) -> Polynomial:
        found = self.congruent(expression)
        if self._may_wrap(expression):
            self.must_fit(found, expression.type)
        return found

    def linear(self, expression: Expression) -> Polynomial:
        found = self.value(expression)
        if found.degree > 1:
            raise UnsupportedNestError("a bound or condition is not affine")
        return found

    def must_fit(self, value: Polynomial, kind: str) -> None:
        low, high = limits(kind)
        if value.degree > 1:
            raise UnsupportedNestError("a product may wrap")
        if value.constant is None or not low <= value.constant <= high:
            self.forbid(f"{value} < {low} or {value} > {high}")

    def forbid(self, violation: str) -> None:
        self.obligations[Obligation(self.depth, self.where, violation)] = None

    def wraps(self, kind: str) -> bool:
        return kind[0] == "u" or self._signed_wraps or bits(kind) < 32

    def congruent(self, expression: Expression) -> Polynomial:
        """Equal to the expression modulo the size of its type."""
        found = self._congruent(expression)
        if any(abs(factor) > LARGEST for _, factor in found.terms):
            raise UnsupportedNestError("a constant is too large")
        return found

    def _congruent(self, expression: Expression) -> Polynomial:
        if expression.type[0] == "f":
            raise UnsupportedNestError("a subscript or bound is computed in floating point")
        match expression:
            case Integer(_, number):
                return Polynomial.of(number)
            case Counter(_, depth):
                return Polynomial.of(counter_name(depth))
            case Operation(kind, "cast", (operand,)) if operand.type[0] != "f":
                widens = bits(kind) > bits(operand.type)
                return self.value(operand) if widens else self.congruent(operand)
            case Operation(_, "+" | "rounded", (operand,)):
                return self.congruent(operand)
            case Operation(_, "-", (operand,)):
                return self.congruent(operand) * -1
            case Operation(_, "+", (left, right)):
                return self.congruent(left) + self.congruent(right)
            case Operation(_, "-", (left, right)):
                return self.congruent(left) - self.congruent(right)
            case Operation(_, "*", (left, right)):
                return self.congruent(left) * self.congruent(right)
            case Operation(_, "/", (Integer(_, left), Integer(_, right))) if left >= 0 < right:
                return Polynomial.of(left // right)
        if not all(map(self._is_safe_and_steady, parts(expression))):
            raise UnsupportedNestError("a subscript or bound is not affine")
        return Polynomial.of(self.parameters.setdefault(expression, f"__p{len(self.parameters)}"))

    def _is_safe_and_steady(self, part: Expression) -> bool:
        """Whether it can be evaluated in front of the nest, even if the nest never would."""
        match part:
            case Operation(_, "/" | "%" | ">>", (_, divisor)):
                while isinstance(divisor, Operation) and divisor.operator == "cast":
                    divisor = divisor.operands[0]
                return isinstance(divisor, Integer) and 0 < divisor.value < 32
            case Operation(kind, operator):
                return kind[0] != "f" and operator not in ("call", "<<")
        steady = not isinstance(part, Counter | Element | Real) and part not in self._changing
        return steady and part.type[0] != "f"

    def _may_wrap(self, expression: Expression) -> bool:
        if not isinstance(expression, Operation) or expression in self.parameters:
            return False
        if expression.operator == "rounded":
            return self._may_wrap(expression.operands[0])
        if expression.operator == "cast":
            (operand,) = expression.operands
            low, high = limits(expression.type)
            if not all(low <= end <= high for end in limits(operand.type)):
                return True
            return bits(operand.type) == bits(expression.type) and self._may_wrap(operand)
        return self.wraps(expression.type) or any(map(self._may_wrap, expression.operands))

    def formula(self, condition: Expression, *, holds: bool) -> str:
        """Exactly where the condition has this value."""
        match condition:
            case Operation(_, "!" | "!!" as operator, (operand,)):
                return self.formula(operand, holds=holds == (operator == "!!"))
            case Operation(_, "&&" | "||" as operator, (left, right)):
                word = "and" if holds == (operator == "&&") else "or"
                first, second = (self.formula(side, holds=holds) for side in (left, right))
                return f"(({first}) {word} ({second}))"
            case Operation(_, operator, (left, right)) if operator in COMPARISONS:
                relation = (operator if holds else COMPARISONS[operator]).replace("==", "=")
                return f"{self.linear(left)} {relation} {self.linear(right)}"
        return f"{self.linear(condition)} {'!=' if holds else '='} 0"

    def implied(self, condition: Expression, *, holds: bool) -> str | None:
        """The exact formula if there is one that depends on a counter."""
        if not any(isinstance(part, Counter) for part in parts(condition)):
            return None
        saved = dict(self.parameters), dict(self.obligations)
        try:
            return self.formula(condition, holds=holds)
        except UnsupportedNestError:
            self.parameters, self.obligations = saved
            return None
