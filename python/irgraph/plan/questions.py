"""What the ranker is asked: at one loop, which of these whole plans for its nest runs fastest?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from irgraph.facts.loops import Loop
from irgraph.plan.candidates import LoopCandidates
from irgraph.plan.plans import Ranked


class Tiling(NamedTuple):
    """The tiles of a new order. Sizes are in iterations, and 0 is unknown."""

    cycles: int = 0  # of one tile
    loops: int = 0
    first: int = 0
    last: int = 0
    first_trips: int = 0  # of the whole loop that `first` cuts up
    loops_around: int = 0
    shared: int = 0  # 1 if threads share the tiles
    least_bytes: int = 0  # smaller nests run as written


@dataclass(frozen=True, slots=True)
class Option:
    """`name` is the plan's text. It threads the loop `threaded`, by site id, if that is not the one
    asked about. `details` are more clause words, and `sites` the loops that a new order covers.

    `device` has the estimated cycles, copied bytes and launches of a plan for a device.
    """

    name: str
    threaded: int | None = None
    details: tuple[str, ...] = ()
    sites: int = 1
    device: tuple[int, ...] = (0, 0, 0)
    tiling: Tiling = field(default_factory=Tiling)


@dataclass(frozen=True, slots=True)
class Question:
    site: int
    options: tuple[Option, ...]
    nested: bool = False  # the loop runs inside a threaded one


# Best first. It leaves out the plans that the weights were never trained on.
Ranking = tuple[Ranked, ...]
Ranker = Callable[[Sequence[Question]], list[Ranking]]


def costliest(contests: Sequence[LoopCandidates]) -> LoopCandidates:
    return max(contests, key=lambda contest: contest.verdict.shape.iteration_cycles)


def about_threads(contest: LoopCandidates, barred: Sequence[str] = ()) -> Question:
    """Among the plans that keep the order of the source. A barred `static` bars all its like."""
    plans = () if "static" in barred else contest.plans
    options = [
        Option("serial"),
        *(Option(plan.text, plan.collapsed.site.id if plan.collapsed else None) for plan in plans),
    ]
    if contest.inner:
        options.append(Option("inner", costliest(contest.inner).loop.site.id))
    return Question(contest.loop.site.id, tuple(o for o in options if o.name not in barred))


def with_written(
    rivals: Question, loops: Sequence[Loop], contests: Sequence[LoopCandidates]
) -> Question:
    """Add to plans that replace a whole nest those for its loops as they are written."""
    site = rivals.site
    inside = [each for each in contests if site in sites_around(each.loop.site.id, loops)]
    own = next((each for each in contests if each.loop.site.id == site), None)
    if rivals.nested or not (own or inside):
        written: tuple[Option, ...] = (Option("serial"),)
    elif own:
        written = about_threads(own).options
    else:
        written = (Option("inner", costliest(inside).loop.site.id),)
    return replace(rivals, options=(*written, *rivals.options))


def sites_around(site: int, loops: Sequence[Loop]) -> list[int]:
    """Innermost first."""
    parent = loops[site].site.parent
    return [] if parent is None else [parent, *sites_around(parent, loops)]
