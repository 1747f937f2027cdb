"""What the ranker is asked: at one loop, which of these whole plans for its nest runs fastest?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from irgraph.facts.loops import Loop
from irgraph.plan.candidates import LoopCandidates, loop_candidates
from irgraph.plan.plans import Choice, Offloaded, Ranked, Reordered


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


class Option(NamedTuple):
    """`name` is the plan's text. It threads the loop `threaded`, by site id, if that is not the one
    asked about. `details` are more clause words, and `sites` the loops that a new order covers.

    `device` has the estimated cycles, copied bytes and launches of a plan for a device.
    """

    name: str
    threaded: int | None = None
    details: tuple[str, ...] = ()
    sites: int = 1
    device: tuple[int, ...] = (0, 0, 0)
    tiling: Tiling = Tiling()


class Question(NamedTuple):
    site: int
    options: tuple[Option, ...]
    nested: bool = False  # the loop runs inside a threaded one


# Best first. It leaves out the plans that the weights were never trained on.
Ranking = tuple[Ranked, ...]
Ranker = Callable[[Sequence[Question]], list[Ranking]]


def costliest(candidates: Sequence[LoopCandidates]) -> LoopCandidates:
    return max(candidates, key=lambda competing: competing.verdict.shape.iteration_cycles)


def about_threads(competing: LoopCandidates, barred: Sequence[str] = ()) -> Question:
    """Among the plans that keep the order of the source. A barred `static` bars all its like."""
    plans = () if "static" in barred else competing.plans
    options = [
        Option("serial"),
        *(Option(plan.text, plan.collapsed.site.id if plan.collapsed else None) for plan in plans),
    ]
    if competing.inner:
        options.append(Option("inner", costliest(competing.inner).loop.site.id))
    return Question(competing.loop.site.id, tuple(o for o in options if o.name not in barred))


def with_written(
    rivals: Question, loops: Sequence[Loop], candidates: Sequence[LoopCandidates]
) -> Question:
    """Add to plans that replace a whole nest those for its loops as they are written."""
    site = rivals.site
    inside = [each for each in candidates if site in sites_around(each.loop.site.id, loops)]
    own = next((each for each in candidates if each.loop.site.id == site), None)
    if rivals.nested or not (own or inside):
        written: tuple[Option, ...] = (Option("serial"),)
    elif own:
        written = about_threads(own).options
    else:
        written = (Option("inner", costliest(inside).loop.site.id),)
    return rivals._replace(options=(*written, *rivals.options))


def sites_around(site: int, loops: Sequence[Loop]) -> list[int]:
    """Innermost first."""
    parent = loops[site].site.parent
    return [] if parent is None else [parent, *sites_around(parent, loops)]


def is_pinned_serial(site: int, loops: Sequence[Loop], pinned: Mapping[int, str]) -> bool:
    """Whether the loop, or one around it, is pinned to stay serial."""
    return "serial" in map(pinned.get, (site, *sites_around(site, loops)))


def rewritten_sites(choices: Sequence[Choice]) -> set[int]:
    """The outermost loops of the nests that have a new order or a device."""
    plans = (plan for choice in choices for plan in choice.plans)
    return {it for plan in plans if isinstance(plan, Reordered | Offloaded) for it in plan.sites}


def rank_rivals(
    choices: Sequence[Choice], rivals: Sequence[Question], ranker: Ranker
) -> dict[int, Ranking]:
    """Weigh plans that replace a whole nest against its loops as they are written, by site id.

    A question is left out if the weights know none of its rivals.
    """
    if not rivals:
        return {}
    loops = [choice.loop for choice in choices]
    found = loop_candidates(loops)
    answers = ranker([with_written(each, loops, found) for each in rivals])
    return {
        question.site: ranking
        for question, ranking in zip(rivals, answers, strict=True)
        if {option.name for option in question.options} & {each.plan for each in ranking}
    }


def with_ranking(choice: Choice, ranking: Ranking, rivals: Question, winner: str | None) -> Choice:
    """List the plan in use first, then the other side's best, so that tuning tries both early.

    `winner` names the rival in use, if one is.
    """
    scores = {each.plan: each.score for each in ranking}
    names = [option.name for option in rivals.options]
    written = [each.plan for each in (*choice.ranking, *ranking) if each.plan not in names]
    first = [winner] if winner else []
    styles = sorted(names, key=lambda name: -scores.get(name, 0))
    order = list(dict.fromkeys([*first, *written[:1], *styles, *written]))
    scores[order[0]] = ranking[0].score
    return replace(choice, ranking=tuple(Ranked(name, scores.get(name, 0.0)) for name in order))
