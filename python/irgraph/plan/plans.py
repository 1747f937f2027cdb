"""Plans are data: what to do with one loop, and how that was decided."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from irgraph.facts.loops import Loop

if TYPE_CHECKING:
    from irgraph.legality.nests.schedules import Restructuring
    from irgraph.legality.offload.plans import Offloading

Policy = Literal["model", "heuristic", "all"]
Schedule = Literal["static", "cyclic", "dynamic", "guided"]
ReductionStyle = Literal["clause", "atomic", "critical"]
Decision = Literal["parallel", "target", "nested", "serial"]

# The work test. Waking and joining the threads takes a few microseconds, and vector code beats
# the estimates.
MIN_WORK_CYCLES = 80_000
# Cache misses can make a loop this much slower than its estimate. From here on, it is timed.
SAMPLED_WORK_CYCLES = MIN_WORK_CYCLES // 8
# How the name of each plan that reorders a whole nest starts.
RESTRUCTURED = "restructured"
# The name of the plan that runs a nest on a device.
TARGET = "target"


@dataclass(frozen=True, slots=True)
class Plan:
    """Thread this loop. With `forced`, skip the work test for the loop's first 1,000 entries.

    `chunk` is the least number of iterations in a block; with 0 the work at hand decides.
    `collapsed` is the loop inside whose iterations are shared out too.
    With a `reduction` other than `clause`, threads update the one original instead of copies.
    """

    schedule: Schedule
    forced: bool = False
    chunk: int = 0
    collapsed: Loop | None = None
    simd: bool = False
    reduction: ReductionStyle = "clause"

    @property
    def text(self) -> str:
        """Its name in rankings and tuning files."""
        schedule = f"{self.schedule},{self.chunk}" if self.chunk else self.schedule
        words = [schedule, *(["collapse(2)"] if self.collapsed else [])]
        return " ".join(words if self.reduction == "clause" else [*words, self.reduction])


@dataclass(frozen=True, slots=True)
class Ranked:
    """A candidate in words, such as `static` or `serial`; a higher score is better."""

    plan: str
    score: float


@dataclass(frozen=True, slots=True)
class Choice:
    """`plan` is set exactly if the decision is `parallel`.

    `declined` is the reason code of a legal loop that the policy left serial.
    A `restructuring` is tried first, and all else here describes what runs if it declines.
    An `offloading` is tried before even that, so only a report's decision is ever `target`.
    """

    loop: Loop
    decision: Decision
    plan: Plan | None = None
    declined: str | None = None
    ranking: tuple[Ranked, ...] = ()
    restructuring: Restructuring | None = None
    offloading: Offloading | None = None

    @property
    def changes_code(self) -> bool:
        return bool(self.plan or self.restructuring or (self.offloading and self.offloading.code))

    def on_the_host(self) -> Choice:
        ranking = tuple(each for each in self.ranking if each.plan != TARGET)
        return replace(self, offloading=None, ranking=ranking)

    def in_source_order(self) -> Choice:
        ranking = tuple(each for each in self.ranking if not each.plan.startswith(RESTRUCTURED))
        return replace(self, restructuring=None, ranking=ranking)
