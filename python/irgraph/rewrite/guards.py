"""Prints the expressions and steps of `analysis.guards` as C."""

from collections.abc import Iterable, Sequence
from functools import reduce

from irgraph.analysis.guards import (
    Address,
    Claim,
    Constant,
    Counter,
    Disjoint,
    Expression,
    Let,
    Load,
    Operation,
    Require,
    Scan,
    Step,
    Temporary,
    Wrap,
)
from irgraph.rewrite.storage import Storage, c_type, load

_INFIX = {"add": "+", "mul": "*", "bitand": "&", "bitor": "|", "bitxor": "^"}
_TESTS = {"and": "&&", "or": "||", "lt": "<", "le": "<=", "eq": "=="}
_EMPTY = {"add": 0, "mul": 1, "and": 1, "or": 0}
_CALLS = {"min": "least", "max": "greatest", "div": "div", "rem": "rem", "floordiv": "floordiv"}


def constant(value: int) -> str:
    if abs(value) < 1 << 63:
        return f"((__pcc_i128){value}L)"
    high, low = divmod(value % (1 << 128), 1 << 64)
    return f"((__pcc_i128)((__pcc_u128){high}UL << 64 | {low}UL))"


class GuardPrinter:
    """Every value is a C expression of type `__pcc_i128`, and every step is a condition."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._temporaries: dict[str, str] = {}
        self._literals: dict[str, str] = {}

    def declarations(self) -> list[str]:
        """Of the temporaries in all that has been printed."""
        return [f"__pcc_i128 {name} = 0;" for name in self._temporaries.values()]

    def is_literal(self, expression: Expression) -> bool:
        """Whether its value names no variable, so that it means the same anywhere."""
        match expression:
            case Constant():
                return True
            case Temporary(name):
                return name in self._literals
            case Wrap(operand):
                return self.is_literal(operand)
            case Operation(_, operands):
                return all(map(self.is_literal, operands))
        return False

    def value(self, expression: Expression) -> str:
        match expression:
            case Constant(number):
                return constant(number)
            case Temporary(name):
                return self._literals.get(name) or self._temporary(name)
            case Address(variable):
                return f"((__pcc_i128)(__pcc_u64){self._storage.address(variable)})"
            case Load(address, size, signed):
                cell = c_type("signed" if signed else "unsigned", size)
                return f"((__pcc_i128){load(cell, self._pointer(address))})"
            case Wrap(operand, bits, signed):
                return _wrap(self.value(operand), bits, signed)
            case Operation(operator, operands):
                return _operation(operator, [self.value(each) for each in operands])

    def estimate(self, expression: Expression) -> str:
        """A value of type `__pcc_i64` whose sums and products saturate."""
        match expression:
            case Operation("add" | "mul" | "min" | "max" as operator, operands) if operands:
                return reduce(
                    lambda a, b: f"__pcc_clamp({_operation(operator, [f'(__pcc_i128){a}', b])})",
                    map(self.estimate, operands),
                )
            case Operation("select", (condition, then, otherwise)):
                arms = self.estimate(then), self.estimate(otherwise)
                return f"({self.value(condition)} ? {arms[0]} : {arms[1]})"
            case Operation("floordiv" | "div" as operator, operands):
                return f"__pcc_clamp({_operation(operator, list(map(self.estimate, operands)))})"
        return f"__pcc_clamp({self.value(expression)})"

    def conditions(self, steps: Iterable[Step]) -> list[str]:
        """To be joined by `&&`. A `Disjoint` step needs an open region, `__pcc_run`."""
        return [self._step(step) for step in steps]

    def _temporary(self, name: str) -> str:
        return self._temporaries.setdefault(name, f"__pcc_t{len(self._temporaries)}")

    def _pointer(self, address: Expression) -> str:
        # A variable whose address became an integer could no longer live in a register.
        match address:
            case Address(variable):
                return self._storage.address(variable)
            case Operation("add", (Address(variable), offset) | (offset, Address(variable))):
                return f"{self._storage.address(variable)} + (__pcc_i64){self.value(offset)}"
        return f"(__pcc_byte *)(__pcc_u64){self.value(address)}"

    def _step(self, step: Step) -> str:
        match step:
            case Let(name, value) if self.is_literal(value):
                self._literals[name] = self.value(value)
                return "1"
            case Let(name, value):
                printed = self.value(value)
                self._literals.pop(name, None)
                return f"({self._temporary(name)} = {printed}, 1)"
            case Require(condition):
                return self.value(condition)
            case Scan():
                return self._scan(step)
            case Disjoint(claims):
                body = " ".join(map(self._claim, claims))
                return f"__extension__({{ {body} __pcc_disjoint(__pcc_run); }})"

    def _scan(self, scan: Scan) -> str:
        visit = (
            f"__pcc_i64 __pcc_seen = (__pcc_i64){self.value(scan.value)};"
            " __pcc_low = __pcc_seen < __pcc_low ? __pcc_seen : __pcc_low;"
            " __pcc_high = __pcc_seen > __pcc_high ? __pcc_seen : __pcc_high;"
        )
        return (
            "__extension__({ __pcc_i64 __pcc_low = __pcc_largest, __pcc_high = -__pcc_largest - 1;"
            f" {self._nest(scan.nest, scan.when, visit)}"
            " if (__pcc_low > __pcc_high) __pcc_low = __pcc_high = 0;"
            f" {self._temporary(scan.low)} = __pcc_low;"
            f" {self._temporary(scan.high)} = __pcc_high; 1; }})"
        )

    def _claim(self, claim: Claim) -> str:
        low, high = (f"__pcc_clamp({self.value(end)})" for end in (claim.low, claim.high))
        owner = "-1" if claim.owner is None else f"(__pcc_i64){self.value(claim.owner)}"
        visit = f"__pcc_claim(__pcc_run, {low}, {high}, {owner}, {int(claim.writes)});"
        return self._nest(claim.nest, claim.when, visit)

    def _nest(self, nest: Sequence[Counter], when: Expression, visit: str) -> str:
        text = f"if ({self.value(when)}) {{ {visit} }}"
        for depth, counter in reversed(list(enumerate(nest))):
            at, end = f"__pcc_at{depth}", f"__pcc_end{depth}"
            text = (
                f"{{ __pcc_i64 {at}, {end} = __pcc_clamp({self.value(counter.trips)});"
                f" for ({at} = 0; {at} < {end}; ++{at})"
                f" {{ {self._temporary(counter.name)} = {at}; {text} }} }}"
            )
        return text


def _wrap(operand: str, bits: int, signed: bool) -> str:
    if bits in (8, 16, 32, 64):
        return f"((__pcc_i128)({c_type('signed' if signed else 'unsigned', bits // 8)}){operand})"
    spare = max(128 - bits, 0)
    top = f"({'__pcc_i128' if signed else '__pcc_u128'})((__pcc_u128){operand} << {spare})"
    return f"((__pcc_i128)({top} >> {spare}))"


def _operation(operator: str, operands: Sequence[str]) -> str:
    if not operands:
        return constant(_EMPTY[operator])
    if operator in _INFIX:
        return f"({f' {_INFIX[operator]} '.join(operands)})"
    if operator in _TESTS:
        padded = [*operands, str(_EMPTY[operator])] if len(operands) == 1 else operands
        return f"((__pcc_i128)({f' {_TESTS[operator]} '.join(padded)}))"
    if operator in _CALLS:
        return reduce(lambda a, b: f"__pcc_{_CALLS[operator]}({a}, {b})", operands)
    forms = {
        "not": "((__pcc_i128)!{})",
        "select": "({} ? {} : {})",
        "shl": "((__pcc_i128)((__pcc_u128){} << ({} & 63)))",
        "shr": "({} >> ({} & 63))",
    }
    return forms[operator].format(*operands)
