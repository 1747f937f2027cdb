"""Which plans compete for each legal loop."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

from irgraph.facts.guards import Constant, Expression, Let, ListWalk, Operation, Temporary, Wrap
from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Threading, Verdict
from irgraph.plan.plans import SAMPLED_WORK_CYCLES, Choice, Threads
from irgraph.plan.threads.schedules import offers
from irgraph.support.immutable import immutable

# `serial` threads nothing in the nest; `inner` leaves the choice to the legal loops inside.
Candidate = Literal["serial", "static", "dynamic", "inner"]

# Following a link twice on one thread, before the others start, must cost little beside a trip.
_LEAST_CYCLES_PER_LINK = 200

# With this many trips, a loop keeps the threads of a large machine busy.
MANY_TRIPS = 64

# An iteration of at most this many cycles is a few loads, stores and sums.
LIGHT_CYCLES = 20

_FOLDS: Mapping[str, Callable[[Sequence[int]], int]] = {
    "add": sum,
    "mul": math.prod,
    "min": min,
    "max": max,
    "lt": lambda values: int(values[0] < values[1]),
    "le": lambda values: int(values[0] <= values[1]),
    "select": lambda values: values[1] if values[0] else values[2],
    "floordiv": lambda values: values[0] // values[1] if values[1] else 0,
}


@immutable
class LoopCandidates:
    """A legal loop that may be big enough for threads, and the nearest such loops inside it.

    `verdict` is the loop's costliest instantiation, which the plan should suit best.
    `plans` leaves out those with a fixed chunk, which only tuning tries.
    """

    loop: Loop
    verdict: Verdict
    inner: tuple["LoopCandidates", ...]
    plans: tuple[Threads, ...]


def loop_candidates(
    loops: Sequence[Loop], pinned: Collection[int] = ()
) -> tuple[LoopCandidates, ...]:
    """The candidates of each loop whose plans compete, in the order of `loops`.

    A loop that a profile saw, or that tuning has `pinned`, competes whatever its bounds.
    """
    found, offered = [], offers(loops)
    inside: dict[int | None, tuple[LoopCandidates, ...]] = {}
    for loop in reversed(loops):
        nearest = inside.get(loop.site.id, ())
        sizeable = [verdict for verdict in loop.verdicts if not _is_tiny(verdict)]
        if not loop.usage and loop.site.id not in pinned:
            sizeable = [verdict for verdict in sizeable if not verdict.shape.too_small]
        if loop.obstacle is None and sizeable:
            costliest = max(sizeable, key=lambda verdict: verdict.shape.iteration_cycles)
            plans = tuple(plan for plan in offered[loop.site.id].values() if not plan.chunk)
            found.append(LoopCandidates(loop, costliest, nearest, plans))
            nearest = (found[-1],)
        inside[loop.site.parent] = nearest + inside.get(loop.site.parent, ())
    return tuple(reversed(found))


def why_serial(loop: Loop) -> str:
    """The reason code of a legal loop that gets no threads, nor do the loops inside it."""
    spans = {verdict.shape.too_small for verdict in loop.verdicts if not _is_tiny(verdict)}
    if loop.usage or not spans or None in spans:
        return "too-little-work"
    return "set-up-code" if "program" in spans else "small-bound"


def without_covered(choices: Sequence[Choice], pinned: Collection[int]) -> tuple[Choice, ...]:
    """Take the plan from each loop that is only ever called while another has the threads."""
    covering = {
        (verdict.function, verdict.position.line, verdict.position.column)
        for choice in choices
        if choice.decision == "parallel"
        for verdict in choice.loop.verdicts
        # Its work test counts the callee's trips, and no guard can turn it down.
        if verdict.shape.depth > 1 and not (verdict.shape.irregular or verdict.shape.opaque)
        if verdict.threading and not verdict.threading.guard
        if verdict.shape.trips is None or verdict.shape.trips >= MANY_TRIPS
    }

    def is_covered(verdict: Verdict) -> bool:
        ways = verdict.shape.called_from
        return bool(ways) and not any(covering.isdisjoint(way) for way in ways)

    # A new order gains without threads too, and is printed as a part of the threaded copy.
    kept: set[int | None] = set(pinned)
    for choice in reversed(choices):
        if choice.loop.site.id in kept or choice.without(Threads).plans:
            kept |= {choice.loop.site.id, choice.loop.site.parent}
    result, dropped = [], set[int | None]()
    for choice in choices:
        loop = choice.loop
        is_free = choice.decision == "parallel" and loop.site.id not in kept and not loop.usage
        if loop.site.parent in dropped or (is_free and all(map(is_covered, loop.verdicts))):
            dropped.add(loop.site.id)
            choice = Choice(loop, "serial", declined=None if loop.obstacle else "caller-threaded")
        result.append(choice)
    return tuple(result)


def constant_work(threading: Threading) -> int | None:
    """The cycles of the whole loop, if they do not depend on run-time values."""
    known: dict[str, int | None] = {}
    for step in threading.setup:
        if isinstance(step, Let):
            known[step.name] = _fold(step.value, known)
    return _fold(threading.work, known)


def _is_tiny(verdict: Verdict) -> bool:
    trips = verdict.shape.trips
    if verdict.threading is None or (trips is not None and trips < 2):
        return True
    if any(isinstance(step, ListWalk) for step in verdict.threading.setup):
        return verdict.shape.iteration_cycles < _LEAST_CYCLES_PER_LINK
    work = None if verdict.shape.guessed else constant_work(verdict.threading)
    return work is not None and work < SAMPLED_WORK_CYCLES


def _fold(expression: Expression, known: Mapping[str, int | None]) -> int | None:
    match expression:
        case Constant(value):
            return value
        case Temporary(name):
            return known.get(name)
        case Wrap(operand, bits, _):
            inner = _fold(operand, known)
            return inner if inner is not None and 0 <= inner < 1 << (bits - 1) else None
        case Operation(operator, operands) if operator in _FOLDS:
            values = [one for part in operands if (one := _fold(part, known)) is not None]
            return _FOLDS[operator](values) if len(values) == len(operands) else None
    return None
