"""What a supposed verdict rests on, in terms that can be held against a run of the program.

The loop may be threaded if no iteration touches what another one writes, leaving aside the
holdings; if those are reached only as listed; and if its calls are fit for threads.
"""

from collections.abc import Sequence
from typing import Any

from irgraph._native import Module
from irgraph.facts.guards import Variable
from irgraph.facts.reading import read_obstacle, read_position, read_verdict
from irgraph.facts.summaries import Call, PassedTo, Target, read_loans
from irgraph.facts.verdicts import Obstacle, Verdict
from irgraph.support.immutable import immutable

Spot = tuple[int, int]  # line and column


@immutable
class Reference:
    """An access, or with `at` None all that a call does. `through` is in the loop's own text."""

    through: Spot
    at: Spot | None


@immutable
class PrivatisedVariable:
    """A variable of which each block of iterations gets its own, or its own of what it points to.

    A `supposed` buffer is right only if each iteration writes what it reads of earlier writes, and
    only the last one's writes are read later. It may be left out unless there is `shown`.
    """

    variable: Variable
    program_name: str  # of a global, as in `SummaryIndex`
    line: int  # of a local's declaration
    escapes: bool
    used_later: bool  # by the loop's function, outside the loop
    loans: PassedTo  # by the loop's function; None also if the loop uses a pointer to it
    buffer: int | None  # its index in the threading; None for scalars
    supposed: bool
    shown: Obstacle | None


@immutable
class Premises:
    function: str  # as in `SummaryIndex`
    holdings: tuple[PrivatisedVariable, ...]
    # Everything that touches memory, with the buffer that it goes to. Scalars are not among them.
    accesses: tuple[tuple[Reference, int | None], ...]
    links: tuple[Reference, ...]  # reads that are made before the loop, and must not see its writes
    calls: tuple[Call, ...]  # in the loop's own text; if it is promised, all that were not followed


@immutable
class ConditionalVerdict:
    """`premises` is set exactly if the verdict has a threading."""

    verdict: Verdict
    premises: Premises | None


def conditional_verdicts(
    module: Module, loops: Sequence[Verdict], *, fp_reductions: bool, promised: bool = False
) -> tuple[ConditionalVerdict, ...]:
    """Judge these loops again, supposing that what cannot be tested is independent."""
    functions = list(dict.fromkeys(loop.function for loop in loops))
    starts = {loop.place for loop in loops}
    return tuple(
        ConditionalVerdict(read_verdict(record), _premises(record.get("premises")))
        for record in module.conditional_verdicts(
            functions, starts, fp_reductions=fp_reductions, promised=promised
        )
    )


def _premises(record: dict[str, Any] | None) -> Premises | None:
    if record is None:
        return None
    return Premises(
        function=record["function"],
        holdings=tuple(map(_holding, record["holdings"])),
        accesses=tuple({(_reference(*each), owner): None for each, owner in record["accesses"]}),
        links=tuple(_reference(*each) for each in record["links"]),
        calls=tuple(
            Call(Target(*target), (read_position(*place),) if place else ())
            for target, place in record["calls"]
        ),
    )


def _holding(record: dict[str, Any]) -> PrivatisedVariable:
    parts: dict[str, Any] = {
        "variable": Variable(*record["variable"]),
        "loans": read_loans(record["loans"]),
        "shown": record["shown"] and read_obstacle(*record["shown"]),
    }
    return PrivatisedVariable(**record | parts)


def _reference(through: list[int], at: list[int] | None) -> Reference:
    return Reference((through[0], through[1]), (at[0], at[1]) if at else None)
