"""A comparison or two that send most small instances of a loop past the work test.

They are one expression with no temporaries, so they cost little even where nothing is optimised.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping

from irgraph.emit.c.guards import GuardPrinter
from irgraph.emit.c.integers import Integer
from irgraph.emit.c.storage import Storage
from irgraph.facts.expressions import computed, is_arithmetic, loads_in, meanings, operands_of
from irgraph.facts.guards import (
    Constant,
    Expression,
    Let,
    Load,
    Operation,
    Require,
    Temporary,
    Wrap,
)
from irgraph.facts.verdicts import Threading
from irgraph.plan.plans import SAMPLED_WORK_CYCLES

_LIMITS = [1 << power for power in range(2, 17)]


def quick_test(threading: Threading, storage: Storage) -> str | None:
    """A condition that is false only if the loop has too little work, if there is a simple one."""
    test = _comparison(threading, storage)
    return test and f"__builtin_expect({test}, 0)"


def _comparison(threading: Threading, storage: Storage) -> str | None:
    if not is_arithmetic(threading.setup):
        return None
    known = meanings(threading.setup)
    readable = list(dict.fromkeys(_always_read(threading)))
    printer = GuardPrinter(storage)
    can_count = readable and loads_in([threading.trips], known) <= set(readable)
    if can_count and (limit := _limit(threading, storage, [threading.trips])):
        return f"{printer.value(_without_floor(_spelled_out(threading.trips, known)))} >= {limit}"
    needed = loads_in([threading.work], known)
    sizes = [load for load in readable if load in needed]
    if sizes and (limit := _limit(threading, storage, sizes)):
        values = (printer.value(_spelled_out(size, known)) for size in sizes)
        return f"(__pcc_u64)({' | '.join(map(str, values))}) >= {limit}"
    return None


class _Bounder(GuardPrinter):
    """Finds bounds, supposing that some expressions lie between 0 and a limit."""

    def __init__(self, storage: Storage, small: Collection[Expression], limit: int) -> None:
        super().__init__(storage)
        self._small, self._supposed = small, Integer("0", 0, limit - 1)

    def value(self, expression: Expression) -> Integer:
        return self._supposed if expression in self._small else super().value(expression)

    def estimate(self, expression: Expression) -> Integer:
        return self._supposed if expression in self._small else super().estimate(expression)


def _limit(threading: Threading, storage: Storage, small: Collection[Expression]) -> int | None:
    def may_pay(limit: int) -> bool:
        bounder = _Bounder(storage, small, limit)
        bounder.conditions(step for step in threading.setup if not isinstance(step, Require))
        return bounder.estimate(threading.work).high >= SAMPLED_WORK_CYCLES

    if may_pay(_LIMITS[0]):
        return None
    count = bisect_left(_LIMITS, True, key=may_pay)
    return _LIMITS[count - 1]


def _always_read(threading: Threading) -> Iterator[Load]:
    """The loads that the setup makes before it can give up."""
    pending = []
    for step in threading.setup:
        pending += computed([step])
        if not isinstance(step, Let):
            break
    else:
        pending.append(threading.trips)
    while pending:
        expression = pending.pop()
        if isinstance(expression, Load):
            yield expression
        lazy = isinstance(expression, Operation) and expression.operator in ("and", "or", "select")
        pending += operands_of(expression)[: 1 if lazy else None]


def _spelled_out(expression: Expression, known: Mapping[str, Expression]) -> Expression:
    match expression:
        case Temporary(name):
            return _spelled_out(known[name], known)
        case Load(address, size, signed):
            return Load(_spelled_out(address, known), size, signed)
        case Wrap(operand, bits, signed):
            return Wrap(_spelled_out(operand, known), bits, signed)
        case Operation(operator, operands):
            return Operation(operator, tuple(_spelled_out(each, known) for each in operands))
    return expression


def _without_floor(trips: Expression) -> Expression:
    match trips:
        case Operation("max", (Constant(0), inner) | (inner, Constant(0))):
            return inner
    return trips
