"""Prints the steps of `analysis.guards` as short C tests over the user's variables."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import reduce

from irgraph.facts.guards import (
    Address,
    Constant,
    Expression,
    Let,
    Load,
    Operation,
    Require,
    Step,
    Temporary,
    Variable,
    Wrap,
)
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.facts import Facts, normalised
from irgraph.tools.annotate.places import integer_range, loaded
from irgraph.tools.annotate.terms import (
    Atom,
    Polynomial,
    Range,
    compared,
    grouped,
    is_narrow,
    printed,
)

Test = str | bool
_TRUTHS = ("and", "or", "not", "lt", "le", "eq")
_BITWISE = {"bitand": "&", "bitor": "|", "bitxor": "^"}
_INVOLVED = "its guard is too involved to be written out"
_LONGEST_TEST = 400


class Conditions:
    """Adds tests to `facts`.

    `held` gives a variable's value if it has no address at the guard, and `address` the rest.
    Two addresses that `are_apart` for another reason need no test for overlap.
    """

    def __init__(
        self,
        facts: Facts,
        held: Callable[[Variable], Polynomial | None],
        address: Callable[[Variable], Polynomial],
        are_apart: Callable[[Sequence[Atom]], bool],
    ) -> None:
        self.facts = facts
        self.meanings: dict[str, Expression] = {}
        self.is_fragile = False  # whether a pointer was followed
        self._held, self._address, self._are_apart = held, address, are_apart

    def run(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if isinstance(step, Let):
                self.meanings[step.name] = step.value
            elif isinstance(step, Require):
                self._require(step.condition)
            else:
                raise Refusal("its guard has to inspect an array of indices or pointers")

    def value(self, expression: Expression) -> Polynomial:
        match expression:
            case Constant(number):
                return Polynomial.of(number)
            case Temporary(name):
                return self.value(self.meanings[name])
            case Address(variable):
                return self._address(variable)
            case Load(address, size, signed):
                found = self._held(address.variable) if isinstance(address, Address) else None
                if found is None:
                    found = loaded(self.value(address), size, self.facts)
                self.is_fragile |= found.fragile
                return self._wrapped(found, 8 * size, signed)
            case Wrap(operand, bits, signed):
                return self._wrapped(self.value(operand), bits, signed)
            case Operation(operator, _) if operator in _TRUTHS:
                return self._select(expression, Constant(1), Constant(0))
            case Operation("select", (condition, chosen, other)):
                return self._select(condition, chosen, other)
            case Operation(operator, operands):
                return self._operation(operator, [self.value(each) for each in operands])

    def _require(self, condition: Expression) -> None:
        match condition:
            case Temporary(name):
                self._require(self.meanings[name])
            case Operation("and", operands):
                for operand in operands:
                    self._require(operand)
            case Operation("le" | "lt" as operator, (a, b)):
                self.facts.require(self.value(b) - self.value(a) - int(operator == "lt"))
            case _ if not self._is_needless(condition):
                self._require_test(condition)

    def _is_needless(self, condition: Expression) -> bool:
        match condition:
            case Operation("or", (Operation("le", (Constant(0), gap)), Operation("le"), *_)):
                bases = [atom for atom in self.value(gap).atoms if atom.form == "pointer"]
                return len(bases) == 2 and self._are_apart(bases)
            case Operation("not", (Operation("eq", (_, Operation("errno"))),)):
                return True  # The loop gets no pragma in a file that uses errno.
        return False

    def _require_test(self, condition: Expression) -> None:
        test = self._test(condition)
        if test is False:
            raise Refusal("its guard would never pass")
        if test is True:
            return
        match condition:
            case Operation("not", (Operation("eq", (a, b)),)):
                self.facts.require_nonzero(self.value(b) - self.value(a))
                return
            case Operation("or", operands):
                with self.facts.conditional():
                    open_ones = [each for each in operands if self._test(each) is not False]
                if len(open_ones) == 1:
                    self._require(open_ones[0])
                    return
        self.facts.require_text(test)

    def _test(self, condition: Expression, holds: bool = True) -> Test:
        """Text that binds more tightly than `&&`, for the condition or for its opposite."""
        match condition:
            case Temporary(name):
                return self._test(self.meanings[name], holds)
            case Operation("not", (operand,)):
                return self._test(operand, not holds)
            case Operation("and" | "or" as operator, operands):
                return self._junction(operands, (operator == "or") == holds, holds)
            case Operation("le" | "lt" as operator, (a, b)):
                margin = self.value(b) - self.value(a) - int(operator == "lt")
                margin = normalised(margin if holds else -margin - 1)
                low, high = self.facts.bounds(margin)
                return low >= 0 if low >= 0 or high < 0 else compared(self.facts.fit(margin), ">=")
            case Operation("eq", (a, b)):
                return self._is_zero(self.value(b) - self.value(a), holds)
        return self._is_zero(self.value(condition), not holds)

    def _is_zero(self, value: Polynomial, holds: bool) -> Test:
        low, high = self.facts.bounds(value)
        if low > 0 or high < 0 or value.constant % value.common_factor:
            return not holds
        if low == high:
            return holds
        return compared(self.facts.fit(value // value.common_factor), "==" if holds else "!=")

    def _junction(self, operands: Sequence[Expression], is_any: bool, holds: bool) -> Test:
        texts: dict[str, None] = {}
        for operand in operands:
            with self.facts.conditional() if texts else nullcontext():
                test = self._test(operand, holds)
            if test is is_any:
                return is_any
            if isinstance(test, str):
                texts[test] = None
        if len(texts) < 2:
            return next(iter(texts), not is_any)
        return f"({(' || ' if is_any else ' && ').join(texts)})"

    def _select(self, condition: Expression, chosen: Expression, other: Expression) -> Polynomial:
        test = self._test(condition)
        if isinstance(test, bool):
            return self.value(chosen if test else other)
        with self.facts.conditional():
            arms = [self.facts.fit(self.value(each)) for each in (chosen, other)]
        ends = [end for arm in arms for end in self.facts.bounds(arm)]
        text = f"({test} ? {printed(arms[0])} : {printed(arms[1])})"
        return self._atom(text, (min(ends), max(ends)), arms, fragile=self.is_fragile)

    def _atom(
        self, text: str, values: Range, operands: Sequence[Polynomial], fragile: bool = False
    ) -> Polynomial:
        if len(text) > _LONGEST_TEST:
            raise Refusal(_INVOLVED)
        # Its range holds only after earlier tests, so no test of it may move in front of those.
        fragile = fragile or any(each.fragile for each in operands)
        is_int = all(map(is_narrow, operands))
        return Polynomial.of(Atom(text, values, "int" if is_int else "long", fragile))

    def _wrapped(self, value: Polynomial, bits: int, signed: bool) -> Polynomial:
        """Values that wrap are rare in loops worth threads, so the guard turns them down."""
        low, high = integer_range(bits, signed)
        if not value.atoms:
            return Polynomial.of((value.constant - low) % (1 << bits) + low)
        least, most = self.facts.bounds(value)
        if low <= least and most <= high:
            return value
        if bits == 64 and signed and not value.atom:
            return self.facts.fit(value)
        if bits == 64:
            self.facts.require(value)
            self.facts.require(-value + min(high, 10**12))
        else:
            self.facts.require(value - low)
            self.facts.require(-value + high)
        return value

    def _operation(self, operator: str, values: Sequence[Polynomial]) -> Polynomial:
        match operator, values:
            case "add", _:
                return sum(values, Polynomial())
            case "mul", _:
                return math.prod(values, start=Polynomial.of(1))
            case "max", _:
                return reduce(self._larger, values)
            case "min", _:
                return -reduce(self._larger, (-each for each in values))
            case "floordiv" | "div" | "rem", [a, b]:
                return self._division(operator, a, b)
            case "shl" | "shr", [a, b] if not b.atoms:
                power = Polynomial.of(1 << b.constant % 64)
                return a * power if operator == "shl" else self._division("floordiv", a, power)
            case "shl", [a, b]:
                self.facts.require(b)
                self.facts.require(-b + 40)
                return a * self._atom(f"(1LL << {grouped(b)})", (1, 1 << 40), [b, b + (1 << 40)])
            case "shr", [a, b]:
                for margin in (self.facts.fit(a), b, -b + 30):
                    self.facts.require(margin)
                text = f"({grouped(a)} >> {grouped(b)})"
                return self._atom(text, (0, self.facts.bounds(a)[1]), [a])
            case _, [a, b] if operator in _BITWISE:
                return self._bitwise(operator, self.facts.fit(a), self.facts.fit(b))
        raise Refusal(_INVOLVED)

    def _bitwise(self, operator: str, a: Polynomial, b: Polynomial) -> Polynomial:
        ranges = [self.facts.bounds(a), self.facts.bounds(b)]
        bits = max(abs(end) for ends in ranges for end in ends).bit_length()
        masks = [high for low, high in ranges if low >= 0 and operator == "bitand"]
        values = (0, min(masks)) if masks else integer_range(min(bits + 1, 64), signed=True)
        return self._atom(f"({grouped(a)} {_BITWISE[operator]} {grouped(b)})", values, [a, b])

    def _larger(self, a: Polynomial, b: Polynomial) -> Polynomial:
        low, high = self.facts.bounds(a - b)
        if low >= 0 or high <= 0:
            return a if low >= 0 else b
        factor = math.gcd((a - b).common_factor, (a - b).constant)
        excess = (a - b) // factor
        # One spelling for both signs lets like terms cancel.
        if excess.terms[0][1] < 0:
            return self._larger(b, a)
        text = f"({compared(self.facts.fit(excess), '>=')} ? {printed(excess)} : 0)"
        return b + self._atom(text, (0, high // factor), [excess]) * factor

    def _division(self, operator: str, a: Polynomial, b: Polynomial) -> Polynomial:
        if not b.atoms and b.constant < 0:
            quotient = self._division(operator, -a, -b)
            return -quotient if operator == "rem" else quotient
        self.facts.require(b - 1)
        divisor = 0 if b.atoms else b.constant
        low, high = self.facts.bounds(a)
        divides = bool(divisor) and not (a.varying - a.varying // divisor * divisor).terms
        if divides and (operator == "floordiv" or low >= 0 or a.constant % divisor == 0):
            return Polynomial.of(a.constant % divisor) if operator == "rem" else a // divisor
        if operator == "floordiv" and low < 0:
            # C rounds towards zero.
            self.facts.require(a)
            low = 0
        operands = [self.facts.fit(a), self.facts.fit(b)]
        text = f"({grouped(a)} {'%' if operator == 'rem' else '/'} {grouped(b)})"
        if operator == "rem":
            most = self.facts.bounds(b)[1] - 1
            return self._atom(text, (-most if low < 0 else 0, most), operands, fragile=not divisor)
        found = self._atom(text, (min(low, 0), max(high, 0)), operands, fragile=not divisor)
        if divisor and low >= 0 and (atom := found.atom):
            ends = low // divisor, high // divisor
            return Polynomial.of(Atom(text, ends, atom.form, atom.fragile, quotient=(a, divisor)))
        return found
