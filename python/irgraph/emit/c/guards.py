"""Prints the expressions and steps of `facts.guards` as C."""

import collections
import os
from collections.abc import Iterable, Sequence
from itertools import groupby, product
from typing import NamedTuple

from irgraph.emit.c.integers import (
    Integer,
    clamped,
    constant,
    of_width,
    operation,
    saturating,
    wrapped,
)
from irgraph.emit.c.storage import Storage, c_type, load
from irgraph.emit.c.text import string_literal
from irgraph.facts.expressions import loads_in, operands_of
from irgraph.facts.guards import (
    Address,
    Claim,
    Constant,
    Counter,
    Disjoint,
    Expression,
    Let,
    ListWalk,
    Load,
    Operation,
    Require,
    Scan,
    Step,
    Temporary,
    Wrap,
)

_ANY_NARROW = clamped(Integer(""))
_ANY_64 = _ANY_NARROW.low, _ANY_NARROW.high


class _Rows(NamedTuple):
    """Ranges from `low` to `high` bytes past the pointer at `cell`, which moves by `stride`."""

    cell: Expression
    stride: int
    low: Expression
    high: Expression


class _Apart(NamedTuple):
    """An overlap test: `first - second` plus the terms `ahead` is not negative, or `second - first`
    plus those `behind`, or the two are equal and `may_coincide`.
    """

    first: Expression
    second: Expression
    ahead: list[Expression]
    behind: list[Expression]
    may_coincide: bool


class GuardPrinter:
    """Print steps in the order in which they run, and then what uses their temporaries."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._meanings: dict[str, Integer] = {}
        self._literals: set[str] = set()
        self._computed: dict[Integer, Integer] = {}
        self.declarations: list[str] = []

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

    def value(self, expression: Expression) -> Integer:
        match expression:
            case Constant(number):
                return constant(number)
            case Temporary(name):
                return self._meanings[name]
            case Address(variable):
                return of_width(self._storage.address(variable), 64, signed=True)
            case Load(address, size, signed):
                cell = c_type("signed" if signed else "unsigned", size)
                return of_width(load(cell, self._pointer(address)), 8 * size, signed)
            case Wrap(operand, bits, signed):
                return wrapped(self.value(operand), bits, signed)
            case Operation("errno"):
                return of_width("__pcc_errno()", 64, signed=True)
            case Operation(operator, operands):
                return operation(operator, [self.value(each) for each in operands])

    def narrow(self, expression: Expression) -> Integer:
        """The nearest 64-bit value."""
        return clamped(self.value(expression))

    def estimate(self, expression: Expression) -> Integer:
        """A 64-bit value whose sums and products saturate."""
        match expression:
            case Operation("add" | "mul" as operator, operands) if operands:
                return saturating(operator, [self.estimate(each) for each in operands])
            case Operation("select", (condition, *arms)):
                return operation("select", [self.value(condition), *map(self.estimate, arms)])
            case Operation("min" | "max" | "floordiv" | "div" as operator, operands):
                return clamped(operation(operator, [self.estimate(each) for each in operands]))
        return self.narrow(expression)

    def conditions(self, steps: Iterable[Step]) -> list[str]:
        """To be joined by `&&`. Inspectors need an open region, `__pcc_run`."""
        return [self._step(step) for step in steps]

    def counted_conditions(self, steps: Iterable[Step], site: str, *, is_open: bool) -> list[str]:
        """Like `conditions`, but a check that fails is counted at the `site`, for PCC_STATS.

        `is_open` says that there is a region, whose end counts the entry.
        """
        printed = []
        for _, run in groupby(steps, lambda it: isinstance(it, Require) and not it.failure):
            printed += self._counted([*run], site, is_open)
        return printed

    def _counted(self, steps: Sequence[Step], site: str, is_open: bool) -> list[str]:
        """One call and one string serve all the checks, so each adds only a constant."""
        failures = [it.failure if isinstance(it, Require | Disjoint) else "" for it in steps]
        if not any(failures):
            return self.conditions(steps)
        at, table, tests = self._declare(constant(0)), b"", []
        for failure, test in zip(failures, self.conditions(steps), strict=True):
            entry = os.fsencode(failure) + b"\0"
            table += entry if failure and entry not in table else b""
            tests.append(f"({at} = {table.index(entry)}, {test})" if failure else test)
        call = f"__pcc_check_failed({site}, &{string_literal(table)}[{at}], {int(not is_open)})"
        return [f"(({' && '.join(tests)}) || ({call}, 0))"]

    def walk(self, step: ListWalk) -> tuple[Integer, str, Integer]:
        """The cursor, the statement that advances it, and the condition for going on."""
        if step.cursor not in self._meanings:
            self._define(step.cursor, _ANY_NARROW)
        cursor = self._meanings[step.cursor]
        return cursor, f"{cursor} = {self.narrow(step.next)};", self.value(step.stays)

    def _declare(self, like: Integer) -> Integer:
        variable = Integer(f"__pcc_t{len(self.declarations)}", like.low, like.high)
        self.declarations.append(f"{variable.c_type} {variable};")
        return variable

    def _define(self, name: str, like: Integer) -> Integer:
        self._literals.discard(name)
        self._meanings[name] = self._declare(like)
        return self._meanings[name]

    def _apart(self, test: _Apart) -> str:
        """A guard has one such test for each pair of arrays. Inline, in 128 bits, they would take
        longer to compile than the loop, so each is a call, and each extent is computed once.
        """
        first_uses = []

        def once(value: Integer) -> Integer:
            if value.low != value.high and value not in self._computed:
                self._computed[value] = self._declare(value)
                first_uses.append(f"{self._computed[value]} = {value}, ")
            return self._computed.get(value, value)

        ahead, behind = (
            once(clamped(operation("add", [once(self.value(term)) for term in terms])))
            for terms in (test.ahead, test.behind)
        )
        bases = f"{self.value(test.first)}, {self.value(test.second)}"
        call = f"__pcc_apart({bases}, {ahead}, {behind}, {int(test.may_coincide)})"
        return f"({''.join(first_uses)}{call})"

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
                self._meanings[name] = self.value(value)
                self._literals.add(name)
                return "1"
            case Let(name, value):
                printed = self.value(value)
                return f"({self._define(name, printed)} = {printed}, 1)"
            case Require(condition):
                test = _overlap_test(condition)
                # Narrower values are no addresses, and are compared in a few instructions.
                if test and self.value(test.first)[1:] == self.value(test.second)[1:] == _ANY_64:
                    return self._apart(test)
                return str(self.value(condition))
            case Scan():
                return self._scan(step)
            case ListWalk():
                cursor, advance, stays = self.walk(step)
                length = self._define(step.length, Integer("", 0, _ANY_NARROW.high))
                first = f"{length} = 0, {cursor} = {self.narrow(step.first)}"
                return f"__extension__({{ for ({first}; {stays}; ++{length}) {advance} 1; }})"
            case Disjoint(claims) if any(map(_rows_of, claims)):
                # Hulls that are apart hold ranges that are, and cost a fraction to compare.
                coarse, exact = (self._disjoint(claims, hulls) for hulls in (True, False))
                return f"({coarse} || {exact})"
            case Disjoint(claims):
                return self._disjoint(claims, hulls=False)

    def _disjoint(self, claims: Sequence[Claim], hulls: bool) -> str:
        # Claims with values are long, so those that visit the same points share a loop.
        sweeps: dict[object, list[Claim]] = {}
        for at, claim in enumerate(sorted(claims, key=lambda it: not it.writes)):
            key = (claim.writes, claim.nest, claim.when) if claim.values else at
            sweeps.setdefault(key, []).append(claim)
        body = " ".join(self._sweep(sweep, hulls) for sweep in sweeps.values())
        return f"__extension__({{ {body} __pcc_disjoint(__pcc_run); }})"

    def _scan(self, scan: Scan) -> str:
        if isinstance(scan.value, Load) and _walks_an_array(scan, scan.value):
            *outer, inner = scan.nest
            before, after = self._nest(outer, Operation("lt", (Constant(0), inner.trips)))
            count, first = self.narrow(inner.trips), self._define(inner.name, constant(0))
            cells = f"{self._pointer(scan.value.address)}, {count}, {scan.value.size}"
            visit = (
                f"{first} = 0; __pcc_scan(__pcc_run, {cells}, {int(scan.value.signed)},"
                " &__pcc_low, &__pcc_high);"
            )
        else:
            before, after = self._nest(scan.nest, scan.when)
            visit = (
                f"__pcc_i64 __pcc_seen = (__pcc_i64){self.value(scan.value)};"
                " __pcc_low = __pcc_seen < __pcc_low ? __pcc_seen : __pcc_low;"
                " __pcc_high = __pcc_seen > __pcc_high ? __pcc_seen : __pcc_high;"
            )
        return (
            "__extension__({ __pcc_i64 __pcc_low = __pcc_largest, __pcc_high = -__pcc_largest - 1;"
            f" {before} {visit} {after} if (__pcc_low > __pcc_high) __pcc_low = __pcc_high = 0;"
            f" {self._define(scan.low, _ANY_NARROW)} = __pcc_low;"
            f" {self._define(scan.high, _ANY_NARROW)} = __pcc_high; 1; }})"
        )

    def _sweep(self, claims: Sequence[Claim], hulls: bool) -> str:
        first = claims[0]
        if rows := hulls and _rows_of(first):
            before, after = self._hulls(first, rows)
            ranges = [("__pcc_rows.__low", "__pcc_rows.__high")]
        else:
            before, after = self._nest(first.nest, first.when)
            values = {value.name: value for claim in claims for value in claim.values}
            before += "".join(f" (void){self._step(value)};" for value in values.values())
            ranges = [(str(self.narrow(it.low)), str(self.narrow(it.high))) for it in claims]
        visits = (
            f"{{ __pcc_i64 __pcc_low = {low}, __pcc_high = {high}; {self._claim(claim, at)} }}"
            for at, (claim, (low, high)) in enumerate(zip(claims, ranges, strict=True))
        )
        gaps = (f"__pcc_gap __pcc_free{at} = {{0, 0}};" for at in range(len(claims)))
        return f"{{ {'' if first.writes else ' '.join(gaps)} {before} {' '.join(visits)} {after} }}"

    def _claim(self, claim: Claim, number: int) -> str:
        """Of the range from `__pcc_low` to `__pcc_high`. Each read keeps its last gap."""
        owner = "-1" if claim.owner is None else self.narrow(claim.owner)
        arguments, gap = f"__pcc_run, __pcc_low, __pcc_high, {owner}", f"__pcc_free{number}"
        if claim.writes:
            return f"__pcc_claim({arguments}, 1);"
        outside = f"__pcc_low < {gap}.__low || __pcc_high > {gap}.__high"
        return f"if (__builtin_expect({outside}, 0)) {gap} = __pcc_claim_read({arguments});"

    def _hulls(self, claim: Claim, rows: _Rows) -> tuple[str, str]:
        """The text around what runs for each `__pcc_rows`, the hull of the innermost counter's."""
        *outer, inner = claim.nest
        filled = Operation("and", (Operation("lt", (Constant(0), inner.trips)), claim.when))
        before, after = self._nest(outer, filled)
        count, first = self.narrow(inner.trips), self._define(inner.name, constant(0))
        table = f"{self._pointer(rows.cell)}, {count}, {rows.stride}L"
        ends = f"(__pcc_i64){self.value(rows.low)}, (__pcc_i64){self.value(rows.high)}"
        return f"{before} __pcc_gap __pcc_rows = ({first} = 0, __pcc_hull({table}, {ends}));", after

    def _nest(self, nest: Sequence[Counter], when: Expression) -> tuple[str, str]:
        """The text before and after what runs at each point."""
        text = ""
        for counter in nest:
            trips = self.narrow(counter.trips)
            at = self._define(counter.name, Integer("", 0, max(trips.high, 0)))
            text += f"{{ __pcc_i64 {at}_end = {trips}; for ({at} = 0; {at} < {at}_end; ++{at}) "
        return f"{text}if ({self.value(when)}) {{", "}" * (len(nest) + 1)


def _overlap_test(condition: Expression) -> _Apart | None:
    """The condition as an overlap test, if it is one. It must read no memory, even lazily."""
    match condition:
        case Operation(
            "or",
            (
                Operation("le", (Constant(0), Operation("add", ahead))),
                Operation("le", (Constant(0), Operation("add", behind))),
                *others,
            ),
        ) if not loads_in([condition], {}):
            for first, second in product(ahead, behind):
                forward, back = (first, _minus(second)), (second, _minus(first))
                if forward[1] not in ahead or back[1] not in behind or first == second:
                    continue
                distances = (forward, forward[::-1], back, back[::-1])
                equal = [Operation("eq", (Constant(0), Operation("add", it))) for it in distances]
                if all(each in equal for each in others):
                    rests = _less(ahead, forward), _less(behind, back)
                    return _Apart(first, second, *rests, may_coincide=bool(others))
    return None


def _minus(term: Expression) -> Expression:
    return Operation("mul", (Constant(-1), term))


def _less(terms: Sequence[Expression], taken: Sequence[Expression]) -> list[Expression]:
    return list((collections.Counter(terms) - collections.Counter(taken)).elements())


def _rows_of(claim: Claim) -> _Rows | None:
    """The claim as rows that one owner takes from evenly spaced cells of a table, if it is that."""
    # A hull of all planes would hold whatever was allocated between them. Writes without an owner
    # may not meet each other, which a hull would hide.
    if len(claim.nest) < 2 or claim.values or (claim.writes and claim.owner is None):
        return None
    counter = claim.nest[-1].name
    if _stride(claim.when, counter) != 0 or (claim.owner and _stride(claim.owner, counter) != 0):
        return None
    moving, fixed = [], []
    for end in (claim.low, claim.high):
        whole = end.operand if isinstance(end, Wrap) and end.bits == 64 else end
        is_sum = isinstance(whole, Operation) and whole.operator == "add"
        terms = operands_of(whole) if is_sum else (whole,)
        moving.append([each for each in terms if _stride(each, counter) != 0])
        fixed.append(Operation("add", tuple(each for each in terms if each not in moving[-1])))
    match moving:
        case [[Load(cell, 8) as pointer], [other]] if pointer == other:
            stride = _stride(cell, counter)
            return _Rows(cell, stride, *fixed) if stride else None
    return None


def _walks_an_array(scan: Scan, entry: Load) -> bool:
    """Whether the innermost counter reads neighbouring entries, all of them."""
    if not scan.nest or scan.when != Constant(1) or entry.size not in (4, 8):
        return False
    return _stride(entry.address, scan.nest[-1].name) == entry.size


def _stride(expression: Expression, counter: str) -> int | None:
    """By how much the value grows with each step of the counter, if that is a constant."""
    match expression:
        case Temporary(name):
            return int(name == counter)
        case Load(inner) | Wrap(inner):
            return 0 if _stride(inner, counter) == 0 else None
        case Operation("mul", (Constant(factor), inner) | (inner, Constant(factor))):
            stride = _stride(inner, counter)
            return None if stride is None else factor * stride
        case Operation(operator, operands):
            strides = [_stride(each, counter) for each in operands]
            if None in strides or (operator != "add" and any(strides)):
                return None
            return sum(filter(None, strides))
    return 0
