"""C expressions for mathematical integers, each in 64 bits if its bounds allow, or else in 128.

The work test runs whenever a loop starts, however small the loop and however little the program is
optimised, so it should need neither wide arithmetic nor calls.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

_NARROW = 1 << 63
_WIDE = 1 << 127


class Integer(NamedTuple):
    """`text` needs no parentheses, and has the type `c_type`."""

    text: str
    low: int = -_WIDE
    high: int = _WIDE - 1

    @property
    def narrow(self) -> bool:
        return self.low >= -_NARROW and self.high < _NARROW

    @property
    def c_type(self) -> str:
        return "__pcc_i64" if self.narrow else "__pcc_i128"

    def __str__(self) -> str:
        return self.text


def converted(text: str, low: int, high: int) -> Integer:
    """For `text` of any integer type, with a value between the bounds."""
    bounded = Integer("", max(low, -_WIDE), min(high, _WIDE - 1))
    return Integer(f"(({bounded.c_type})({text}))", bounded.low, bounded.high)


def of_width(text: str, bits: int, signed: bool) -> Integer:
    low = -(1 << (bits - 1)) if signed else 0
    return converted(text, low, low + (1 << bits) - 1)


def constant(value: int) -> Integer:
    if abs(value) < _NARROW:
        return Integer(f"({value}L)", value, value)
    high, low = divmod(value % (1 << 128), 1 << 64)
    return converted(f"(__pcc_u128){high}UL << 64 | {low}UL", value, value)


def clamped(value: Integer) -> Integer:
    """The nearest 64-bit value."""
    return value if value.narrow else Integer(f"__pcc_clamp({value})", -_NARROW, _NARROW - 1)


def wrapped(value: Integer, bits: int, signed: bool) -> Integer:
    sign = "i" if signed else "u"
    if bits in (8, 16, 32, 64):
        return of_width(f"(__pcc_{sign}{bits}){value}", bits, signed)
    spare = max(128 - bits, 0)
    return of_width(f"(__pcc_{sign}128)((__pcc_u128){value} << {spare}) >> {spare}", bits, signed)


def operation(operator: str, operands: Sequence[Integer]) -> Integer:
    match operator, operands:
        case "and" | "or", _:
            joint, neutral = (" && ", "1") if operator == "and" else (" || ", "0")
            return converted(joint.join([*map(str, operands), neutral]), 0, 1)
        case "not", [operand]:
            return converted(f"!{operand}", 0, 1)
        case "select", [condition, a, b]:
            return converted(f"{condition} ? {a} : {b}", min(a.low, b.low), max(a.high, b.high))
        case "add" | "mul", []:
            return constant(int(operator == "mul"))
    return reduce(_BINARY[operator], operands)


def saturating(operator: str, operands: Sequence[Integer]) -> Integer:
    """A 64-bit sum or product of 64-bit estimates, which is the largest value if it overflows."""

    def combine(a: Integer, b: Integer) -> Integer:
        exact = _BINARY[operator](a, b)
        if exact.narrow:
            return exact
        overflows = f"__builtin_{operator}_overflow({a}, {b}, &__pcc_exact)"
        text = f"__pcc_i64 __pcc_exact; {overflows} ? __pcc_largest : __pcc_exact;"
        return Integer(f"__extension__({{ {text} }})", -_NARROW, _NARROW - 1)

    return reduce(combine, operands)


def _arithmetic(a: Integer, sign: str, b: Integer, results: Sequence[int]) -> Integer:
    result = Integer("", min(results), max(results))
    widen = "" if result.narrow else "(__pcc_i128)"
    return converted(f"{widen}{a} {sign} {b}", result.low, result.high)


def _bitwise(a: Integer, sign: str, b: Integer) -> Integer:
    return of_width(f"{a} {sign} {b}", 64 if a.narrow and b.narrow else 128, signed=True)


def _extreme(a: Integer, name: str, b: Integer, pick: Callable[[int, int], int]) -> Integer:
    # The built-in makes one instruction, where `?:` makes branches for the optimiser to remove.
    widen = "" if a.narrow and b.narrow else "(__pcc_i128)"
    text = f"__builtin_elementwise_{name}({widen}{a}, {widen}{b})"
    return converted(text, pick(a.low, b.low), pick(a.high, b.high))


def _division(a: Integer, operator: str, b: Integer) -> Integer:
    if b.low == b.high > 0 and operator == "floordiv" and b.low.bit_count() == 1:
        return converted(f"{a} >> {b.low.bit_length() - 1}", a.low // b.low, a.high // b.low)
    size = max(-a.low, a.high)
    if a.narrow and b.narrow and b.low > 0 and (operator != "floordiv" or a.low >= 0):
        text = f"{a} {'%' if operator == 'rem' else '/'} {b}"
        return converted(text, min(a.low, 0), max(a.high, 0))
    return converted(f"__pcc_{operator}({a}, {b})", -size, size)


_BINARY: dict[str, Callable[[Integer, Integer], Integer]] = {
    "add": lambda a, b: _arithmetic(a, "+", b, [a.low + b.low, a.high + b.high]),
    "mul": lambda a, b: _arithmetic(
        a, "*", b, [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    ),
    "min": lambda a, b: _extreme(a, "min", b, min),
    "max": lambda a, b: _extreme(a, "max", b, max),
    "lt": lambda a, b: converted(f"{a} < {b}", 0, 1),
    "le": lambda a, b: converted(f"{a} <= {b}", 0, 1),
    "eq": lambda a, b: converted(f"{a} == {b}", 0, 1),
    "div": lambda a, b: _division(a, "div", b),
    "rem": lambda a, b: _division(a, "rem", b),
    "floordiv": lambda a, b: _division(a, "floordiv", b),
    "bitand": lambda a, b: _bitwise(a, "&", b),
    "bitor": lambda a, b: _bitwise(a, "|", b),
    "bitxor": lambda a, b: _bitwise(a, "^", b),
    "shl": lambda a, b: of_width(f"(__pcc_u128){a} << ({b} & 63)", 128, signed=True),
    "shr": lambda a, b: converted(f"{a} >> ({b} & 63)", min(a.low, 0), max(a.high, 0)),
}
