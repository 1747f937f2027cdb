"""What a supposed verdict rests on, in terms that can be held against a run of the program.

The loop may be threaded if no iteration touches what another one writes, leaving aside the
holdings; if those are reached only as listed; and if its calls are fit for threads.
"""

from dataclasses import dataclass

from irgraph.facts.guards import Variable
from irgraph.facts.summaries import Call, PassedTo
from irgraph.facts.verdicts import Obstacle, Verdict

Spot = tuple[int, int]  # line and column


@dataclass(frozen=True, slots=True)
class Reference:
    """An access, or with `at` None all that a call does. `through` is in the loop's own text."""

    through: Spot
    at: Spot | None


@dataclass(frozen=True, slots=True)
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


@dataclass(frozen=True, slots=True)
class Premises:
    function: str  # as in `SummaryIndex`
    holdings: tuple[PrivatisedVariable, ...]
    # Everything that touches memory, with the buffer that it goes to. Scalars are not among them.
    accesses: tuple[tuple[Reference, int | None], ...]
    links: tuple[Reference, ...]  # reads that are made before the loop, and must not see its writes
    calls: tuple[Call, ...]  # in the loop's own text


@dataclass(frozen=True, slots=True)
class ConditionalVerdict:
    """`premises` is set exactly if the verdict has a threading."""

    verdict: Verdict
    premises: Premises | None
