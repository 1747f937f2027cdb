"""Polynomials over C expressions, and their text. Values are mathematical integers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import Literal

from irgraph.tools.annotate.source import Type

Range = tuple[int, int]
INT: Range = -(1 << 31), (1 << 31) - 1
ADDRESSES: Range = 0, 1 << 47


@dataclass(frozen=True, slots=True, order=True)
class Atom:
    """`text` binds as tightly as a cast does. `form` is its C type, once promoted."""

    text: str
    range: Range = field(compare=False)
    form: Literal["int", "long", "unsigned", "pointer"] = field(compare=False)
    # It follows a pointer, so it may be evaluated only where the analysis put it.
    fragile: bool = field(default=False, compare=False)
    target: Type | None = field(default=None, compare=False)  # of a pointer
    names: str = field(default="", compare=False)  # the object that a pointer is the address of
    quotient: tuple[Polynomial, int] | None = field(default=None, compare=False)  # rounded down


Monomial = tuple[Atom, ...]


@dataclass(frozen=True, slots=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(value: Polynomial | Atom | int) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return collected([((value,), 1) if isinstance(value, Atom) else ((), value)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return collected([*self.terms, *Polynomial.of(other).terms])

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + Polynomial.of(other) * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        pairs = product(self.terms, Polynomial.of(other).terms)
        return collected((tuple(sorted(a + b)), x * y) for (a, x), (b, y) in pairs)

    def __neg__(self) -> Polynomial:
        return self * -1

    def __floordiv__(self, divisor: int) -> Polynomial:
        """Of each coefficient."""
        return collected((atoms, factor // divisor) for atoms, factor in self.terms)

    @property
    def constant(self) -> int:
        return dict(self.terms).get((), 0)

    @property
    def varying(self) -> Polynomial:
        return self - self.constant

    @property
    def atoms(self) -> list[Atom]:
        return sorted({atom for atoms, _ in self.terms for atom in atoms})

    @property
    def atom(self) -> Atom | None:
        """If it is nothing but one."""
        return self.atoms[0] if self.atoms and self == Polynomial.of(self.atoms[0]) else None

    @property
    def fragile(self) -> bool:
        return any(atom.fragile for atom in self.atoms)

    @property
    def common_factor(self) -> int:
        return math.gcd(*(factor for _, factor in self.varying.terms)) or 1

    def substituted(self, value: Callable[[Atom], Polynomial]) -> Polynomial:
        total = Polynomial()
        for atoms, factor in self.terms:
            total += math.prod(map(value, atoms), start=Polynomial.of(factor))
        return total

    def bounds(self, range_of: Callable[[Atom], Range] = lambda atom: atom.range) -> Range:
        least = most = 0
        for atoms, factor in self.terms:
            ends = [factor * math.prod(corner) for corner in product(*map(range_of, atoms))]
            least, most = least + min(ends), most + max(ends)
        return least, most

    def reach(self, range_of: Callable[[Atom], Range] = lambda atom: atom.range) -> int:
        """No partial sum or product is larger."""
        return sum(
            abs(factor) * math.prod(max(1, *map(abs, range_of(atom))) for atom in atoms)
            for atoms, factor in self.terms
        )


def collected(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    """Addresses come first and the constant last, as people write them."""
    sums: dict[Monomial, int] = {}
    for atoms, factor in terms:
        sums[atoms] = sums.get(atoms, 0) + factor
    order = sorted(sums, key=lambda it: (all(a.form != "pointer" for a in it), -len(it), it))
    return Polynomial(tuple((atoms, sums[atoms]) for atoms in order if sums[atoms]))


def is_narrow(value: Polynomial) -> bool:
    """Whether its text has the type `int`."""
    if not all(atom.form == "int" for atom in value.atoms):
        return False
    return value.atom is not None or value.reach() <= INT[1]


def printed(value: Polynomial, wide: str = "long long") -> str:
    """In `int` if that cannot overflow, and else in the `wide` type."""
    is_wide, text = False, ""
    terms = sorted(value.terms, key=lambda term: term[1] < 0)
    for atoms, factor in terms:
        words = [_converted(atom, wide) for atom in atoms]
        suffix = ""
        if atoms and not is_narrow(value) and (len(atoms) > 1 or abs(factor) > 1 or not is_wide):
            is_plain = atoms[0].form == "int" or (atoms[0].form == "long" and wide == "double")
            if abs(factor) > 1:
                suffix = ".0" if wide == "double" else "LL" * is_plain
            elif is_plain:
                words[0] = f"({wide}){words[0]}"
        is_wide = is_wide or bool(atoms)
        term = " * ".join([f"{abs(factor)}{suffix}"] * (abs(factor) != 1 or not atoms) + words)
        text += (" - " if text else "-") + term if factor < 0 else " + " * bool(text) + term
    return text or "0"


def grouped(value: Polynomial) -> str:
    """As an operand of any operator."""
    is_single = value.atom is not None or (not value.atoms and value.constant >= 0)
    return _side(value, "long long") if is_single else f"({printed(value)})"


def compared(value: Polynomial, sign: str, wide: str = "long long") -> str:
    """`value sign 0`, where `sign` is `>=`, `==` or `!=`, with no negative term on either side."""
    more = collected(term for term in value.varying.terms if term[1] > 0)
    less, constant = more - value.varying, value.constant
    if not (more.terms and less.terms):
        side, limit = (more, -constant) if more.terms else (less, constant)
        is_bare = side.atom and side.atom.form == "unsigned" and limit >= 0
        text = side.atoms[0].text if is_bare else _side(side, wide)
        return f"{text} {sign if more.terms else sign.replace('>', '<')} {limit}"
    if sign == ">=" and constant == -1:
        return f"{_side(less, wide)} < {_side(more, wide)}"
    less, more = less + max(-constant, 0), more + max(constant, 0)
    return f"{_side(less, wide)} {sign.replace('>', '<')} {_side(more, wide)}"


def _converted(atom: Atom, wide: str) -> str:
    if atom.form in ("int", "long"):
        return atom.text
    step = "(long long)" if atom.form == "pointer" and wide == "double" else ""
    return f"({wide}){step}{atom.text}"


def _side(value: Polynomial, wide: str) -> str:
    atom = value.atom
    return atom.text if atom and atom.form in ("int", "long") else printed(value, wide)
