"""The tests of a guard so far, and what follows from them.

A guard may ask for more than the analysis does, since failing it only keeps the loop serial.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.terms import Atom, Polynomial, Range, compared

_LIMIT = (1 << 63) - 1
_CAPS = (10**12, 10**9, 10**8, 10**7, 10**6, 10**5, 10**4)


class Facts:
    def __init__(self) -> None:
        # In the order of evaluation. A polynomial's test is that it is at least its `_least`.
        self._tests: dict[Polynomial | str, None] = {}
        self._least: dict[Polynomial, int] = {}
        self._unequal: dict[str, Polynomial] = {}
        self._conditional = 0

    def tests(self) -> list[str]:
        """To be joined by `&&`."""
        return [
            test if isinstance(test, str) else compared(test - self._least[test], ">=")
            for test in self._tests
        ]

    def require_text(self, test: str) -> None:
        self._tests[test] = None

    def require_nonzero(self, value: Polynomial) -> None:
        self._tests[test := compared(value, "!=")] = None
        self._unequal[test] = value

    def require(self, value: Polynomial) -> None:
        """Add the test `value >= 0`."""
        value = normalised(value)
        if self.bounds(value)[0] >= 0:
            return
        if self.bounds(value)[1] < 0:
            raise Refusal("its guard would never pass")
        if self._conditional and value.fragile:
            raise Refusal("its guard is too involved to be written out")
        if not value.varying.atom and not (-value.varying).atom:
            self.fit(value)
        self._least[value.varying] = -value.constant
        self._tests[value.varying] = None
        for test, other in list(self._unequal.items()):
            low, high = self.bounds(other)
            if (low > 0 or high < 0) and not value.fragile:
                # The stronger test takes the place of the weaker, which may protect later ones.
                order = (value.varying if each == test else each for each in self._tests)
                self._tests = dict.fromkeys(order)
                del self._unequal[test]

    @contextmanager
    def conditional(self) -> Iterator[None]:
        """For an operand that the guard evaluates only if others allow it."""
        self._conditional += 1
        try:
            yield
        finally:
            self._conditional -= 1

    def fit(self, value: Polynomial) -> Polynomial:
        """Limit its variables, if need be, so that 64 bits hold every step of `value`."""
        if value.reach(self.range) <= _LIMIT:
            return value
        for cap in _CAPS:
            capped = {
                atom: (max(low, -cap), min(high, cap)) if atom.form != "pointer" else (low, high)
                for atom in value.atoms
                for low, high in [self.range(atom)]
            }
            if value.reach(capped.__getitem__) <= _LIMIT:
                for atom, (low, high) in capped.items():
                    self.require(Polynomial.of(atom) - low)
                    self.require(-Polynomial.of(atom) + high)
                return value
        raise Refusal("its guard needs more than 64 bits")

    def range(self, atom: Atom) -> Range:
        value = Polynomial.of(atom)
        low, high = atom.range
        if atom.quotient:
            low, high = (end // atom.quotient[1] for end in self.bounds(atom.quotient[0]))
        return max(low, self._least.get(value, low)), min(high, -self._least.get(-value, -high))

    def bounds(self, value: Polynomial) -> Range:
        return self._lowest(value), -self._lowest(-value)

    def _lowest(self, value: Polynomial) -> int:
        ranges = {atom: self.range(atom) for atom in value.atoms}
        # Counted from their least values, the variables show that n * n - n is not negative.
        shifted = value.substituted(lambda atom: Polynomial.of(atom) + ranges[atom][0])
        found = [
            value.bounds(ranges.__getitem__)[0],
            shifted.bounds(lambda atom: (0, ranges[atom][1] - ranges[atom][0]))[0],
        ]
        factors = dict(value.terms)
        for known, least in self._least.items():
            monomial, factor = known.terms[0]
            times = factors.get(monomial, 0) // factor
            if times > 0 and len(known.terms) > 1 and set(known.atoms) <= ranges.keys():
                found.append((value - known * times).bounds(ranges.__getitem__)[0] + least * times)
        return max(found)


def normalised(value: Polynomial) -> Polynomial:
    """A simpler polynomial that is negative exactly where this one is."""
    value //= value.common_factor
    for sign in (1, -1):
        atom = (value.varying * sign).atom
        if atom and atom.quotient:
            dividend, divisor = atom.quotient
            slack = divisor - 1 if sign < 0 else 0
            return normalised(dividend * sign + value.constant * divisor + slack)
    return value
