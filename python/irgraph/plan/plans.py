"""Plans are data: what to do with one loop, and how that was decided."""

from dataclasses import dataclass
from typing import Literal

from irgraph.analysis.loops import Loop

Policy = Literal["model", "heuristic", "all"]
Schedule = Literal["static", "dynamic"]
Decision = Literal["parallel", "nested", "serial"]

# The work test. Waking and joining the threads takes a few microseconds, and vector code beats
# the estimates.
MIN_WORK_CYCLES = 80_000


@dataclass(frozen=True, slots=True)
class Plan:
    """Thread this loop. With `forced`, skip the work test for the loop's first 1,000 entries."""

    schedule: Schedule
    forced: bool = False


@dataclass(frozen=True, slots=True)
class Ranked:
    """A candidate in words, such as `static` or `serial`; a higher score is better."""

    plan: str
    score: float


@dataclass(frozen=True, slots=True)
class Choice:
    """`plan` is set exactly if the decision is `parallel`.

    `declined` is the reason code of a legal loop that the policy left serial.
    """

    loop: Loop
    decision: Decision
    plan: Plan | None = None
    declined: str | None = None
    ranking: tuple[Ranked, ...] = ()
