"""Plans are data: the kinds of thing that may be done with a loop, and what was chosen for each.

Every kind says whether it `changes_code`. Its `rival_names` are those under which it is ranked
against the loops as they are written. No kind's proof is imported here, since isl is slow to load.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeVar, get_args

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site
from irgraph.facts.surveys import Survey
from irgraph.support.immutable import immutable

if TYPE_CHECKING:
    from irgraph.legality.nests.model import Nest
    from irgraph.legality.nests.schedules import Stage
    from irgraph.legality.offload.proof import Kernel

Policy = Literal["model", "heuristic", "all"]
Schedule = Literal["static", "cyclic", "dynamic", "guided"]
ReductionStyle = Literal["clause", "atomic", "critical"]
Decision = Literal["parallel", "target", "nested", "serial"]

# The work test. Waking and joining the threads takes a few microseconds, and vector code beats
# the estimates.
MIN_WORK_CYCLES = 80_000
# From here on, a loop is timed: threads that are awake need less, and caches may slow it down.
SAMPLED_WORK_CYCLES = MIN_WORK_CYCLES // 8
# As in cpp/runtime/threads/pipelines.c.
_LEAST_CYCLES_PER_ROW, _LEAST_CYCLES_PER_TILED_ROW = 4_000, 1_000
# The name of the plan that runs a nest on a device.
TARGET = "target"


@immutable
class Ordered:
    """Run the costly part of each iteration ahead on threads, and its effects in their order.

    `survey` is a prediction until the threaded compile has settled the plan. With `forced`, neither
    the pass nor the run-time library asks whether it pays.
    """

    rival_names: ClassVar[Collection[str]] = ()
    changes_code: ClassVar[bool] = True

    survey: Survey
    forced: bool = False


@immutable
class Threads:
    """Thread this loop. With `forced`, skip the work test for the loop's first 1,000 entries.

    `chunk` is the least number of iterations in a block; with 0 the work at hand decides.
    `collapsed` is the loop inside whose iterations are shared out too.
    With a `reduction` other than `clause`, threads update the one original instead of copies.

    A nested loop with this kind of plan is *spare*: it asks for threads when the loop around it
    leaves them idle. `inner_share` of the work is in spare loops. With `calls_loops`, callees may
    have loops that would take the threads.
    """

    rival_names: ClassVar[Collection[str]] = ()
    changes_code: ClassVar[bool] = True

    schedule: Schedule
    forced: bool = False
    chunk: int = 0
    collapsed: Loop | None = None
    simd: bool = False
    reduction: ReductionStyle = "clause"
    inner_share: float = 0.0
    calls_loops: bool = False

    @property
    def text(self) -> str:
        """Its name in rankings and tuning files."""
        schedule = f"{self.schedule},{self.chunk}" if self.chunk else self.schedule
        words = [schedule, *(["collapse(2)"] if self.collapsed else [])]
        return " ".join(words if self.reduction == "clause" else [*words, self.reduction])


@immutable
class Pipelined:
    """Deal the iterations to threads in turn, each `lag` iterations of the loop `columns` behind.

    `rows` is the loop with the verdicts that hold then. With `tiled`, a thread takes a band of
    iterations, and runs a few columns of each at a time. `forced` is as for `Threads`.
    """

    rival_names: ClassVar[Collection[str]] = ()
    changes_code: ClassVar[bool] = True

    rows: Loop
    columns: Site
    lag: int
    tiled: bool
    forced: bool = False

    @property
    def least_row_cycles(self) -> int:
        return _LEAST_CYCLES_PER_TILED_ROW if self.tiled else _LEAST_CYCLES_PER_ROW


class Code(NamedTuple):
    """A plan in C. `call` is an `if` statement, whose `else` branch is to be the next plan.

    `definitions` go in front of the source, after `shared`, which the file's plans have in common.
    """

    definitions: str
    call: str
    shared: str = ""


class Style(NamedTuple):
    """A variant of a nest's new order. `scale` multiplies the sizes of tiles."""

    name: str
    scale: float = 1.0
    wavefronts: bool = True

    def size(self, usual: int, multiple: int = 1) -> int:
        return max(round(usual * self.scale / multiple), 1 if multiple > 1 else 2) * multiple


USUAL = Style("restructured")
STYLES = (
    USUAL,
    Style("restructured, small tiles", 0.5),
    Style("restructured, large tiles", 2.0),
    Style("restructured, no wavefront", wavefronts=False),
)
# Small programs cross the edges of tiles only if the tiles are tiny.
STRESS = Style("restructured, tiny tiles", 1 / 16)


@immutable
class Reordered:
    """Run the source loops in `sites`, which follow one another, in the proved order of `stages`.

    It runs only if the nest touches `least_bytes`. `shared` are the sites whose iterations it
    gives to threads, and `waves` those that keep their order in a wavefront. The printer adds
    `code`.
    """

    rival_names: ClassVar[Collection[str]] = tuple(each.name for each in (*STYLES, STRESS))
    changes_code: ClassVar[bool] = True

    style: Style
    nest: Nest
    stages: tuple[Stage, ...]
    transformations: tuple[str, ...]
    least_bytes: int = 0
    forced: bool = False
    sites: tuple[int, ...] = ()
    shared: frozenset[int] = frozenset()
    waves: frozenset[int] = frozenset()
    code: Code | None = None


@immutable
class Offloaded:
    """Run the loop `sites[0]` on a device. The other `sites` are the loops inside it.

    The printer adds `maps`, the clauses that tell people what travels, and `code` if the build
    names a device. An `obstacle` says why there is no code even so.
    """

    rival_names: ClassVar[Collection[str]] = (TARGET,)

    sites: tuple[int, ...]
    nest: Nest
    kernels: tuple[Kernel, ...]
    forced: bool = False
    maps: tuple[str, ...] = ()
    code: Code | None = None
    obstacle: str | None = None

    @property
    def changes_code(self) -> bool:
        return self.code is not None


# At run time, a kind is tried before those to its left.
Plan = Ordered | Pipelined | Threads | Reordered | Offloaded
KINDS: tuple[type[Plan], ...] = get_args(Plan)
_Kind = TypeVar("_Kind", bound=Plan)


@immutable
class Ranked:
    """A candidate in words, such as `static` or `serial`; a higher score is better."""

    plan: str
    score: float


@immutable
class Choice:
    """`plans` are tried in turn at run time. If each declines, the loop runs as it is written.

    `decision` is about the loops in the source's order: the outermost loop with threads is
    `parallel`, and only a report's is ever `target`. `declined` is the reason code of a legal loop
    that the policy left serial. A loop with an `Ordered` plan is `serial` here, as its text is left
    alone, and `not_ordered` says why one that was surveyed has none.
    """

    loop: Loop
    decision: Decision
    plans: tuple[Plan, ...] = ()
    declined: str | None = None
    ranking: tuple[Ranked, ...] = ()
    not_ordered: Survey | None = None

    @property
    def changes_code(self) -> bool:
        return any(plan.changes_code for plan in self.plans)

    @property
    def edits_source(self) -> bool:
        return any(plan.changes_code and not isinstance(plan, Ordered) for plan in self.plans)

    def find(self, kind: type[_Kind]) -> _Kind | None:
        return next((plan for plan in self.plans if isinstance(plan, kind)), None)

    def with_plan(self, plan: Plan) -> Choice:
        """The plan takes its turn among the others, in place of any of its kind."""
        by_kind = {type(each): each for each in (*self.plans, plan)}
        return replace(self, plans=tuple(by_kind[kind] for kind in KINDS[::-1] if kind in by_kind))

    def without(self, *kinds: type[Plan]) -> Choice:
        """Those kinds are neither planned nor ranked as rivals."""
        names = {name for kind in kinds for name in kind.rival_names}
        plans = tuple(plan for plan in self.plans if not isinstance(plan, kinds))
        ranking = tuple(each for each in self.ranking if each.plan not in names)
        return replace(self, plans=plans, ranking=ranking)
