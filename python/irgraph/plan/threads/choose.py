"""Chooses the legal loops that get threads, by the ranker or by the hand-written heuristic."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Shape
from irgraph.plan.candidates import Candidate, LoopCandidates, loop_candidates, why_serial
from irgraph.plan.plans import MIN_WORK_CYCLES, Choice, Ranked, Threads
from irgraph.plan.questions import Ranker, Ranking, about_threads
from irgraph.plan.threads.schedules import Pick, refine, with_variations

_FEWEST_TRIPS = 4  # fewer cannot be shared out evenly
_INSPECTOR_SHARE = 0.4  # inspectors are serial, and two threads save half the loop at best
_HOT_SHARE = 0.01


def choose(
    loops: Sequence[Loop], ranker: Ranker | None = None, pinned: Mapping[int, str] | None = None
) -> tuple[Choice, ...]:
    """One choice per loop, in order. `loops` lists outer loops before inner ones.

    With no `ranker`, the heuristic chooses. `pinned` has tuning's winners, by site id.
    """
    found = loop_candidates(loops, pinned or {})
    ruled = {competing.loop.site.id: pick_by_rule(competing) for competing in found}
    if not (ranker and found):
        return settle(loops, refine(loops, ruled, pinned or {}))
    rankings = _rank(found, ranker, ruled, pinned or {})
    firsts = {site: ranking[0].plan for site, ranking in rankings.items()}
    picks = refine(loops, firsts, pinned or {}, ranked=True)
    return settle(loops, picks, rankings=with_variations(loops, rankings, picks))


def _rank(
    found: Sequence[LoopCandidates],
    ranker: Ranker,
    ruled: Mapping[int, str],
    pinned: Mapping[int, str],
) -> dict[int, Ranking]:
    """From the outside in: a loop is ranked only if the one around it leaves it the choice."""
    rankings: dict[int, Ranking] = {}
    asked = [competing for competing in found if competing.loop.site.parent not in ruled]
    while asked:
        answers = ranker([about_threads(competing, ruled_out(competing)) for competing in asked])
        inside: list[LoopCandidates] = []
        for competing, ranking in zip(asked, answers, strict=True):
            site = competing.loop.site.id
            rankings[site] = ranking or (Ranked(ruled[site], 1.0),)
            if "inner" in (rankings[site][0].plan, pinned.get(site)):
                inside += (each for each in competing.inner if each.loop.site.parent == site)
        asked = inside
    return rankings


def choose_all(loops: Sequence[Loop]) -> tuple[Choice, ...]:
    """Thread every outermost legal loop, whatever its size."""
    picks = {
        loop.site.id: schedule_by_rule(loop.verdicts[0].shape)
        for loop in loops
        if loop.obstacle is None
    }
    return settle(loops, refine(loops, picks, {}, forced=True))


def is_all_bookkeeping(loops: Sequence[Loop]) -> bool:
    """Whether threads could speed up too little here to be worth compiling the file again."""
    found = [competing.loop for competing in loop_candidates(loops)]
    return bool(found) and all(loop.site.bookkeeping and not loop.usage for loop in found)


def choose_none(loops: Sequence[Loop]) -> tuple[Choice, ...]:
    return tuple(
        replace(choice, declined="only-bookkeeping")
        if choice.declined and choice.loop.site.bookkeeping
        else choice
        for choice in settle(loops, {})
    )


def settle(
    loops: Sequence[Loop],
    picks: Mapping[int, Pick],
    *,
    rankings: Mapping[int, tuple[Ranked, ...]] | None = None,
) -> tuple[Choice, ...]:
    """Turn a pick per site id into choices: an outer loop's pick overrules those inside it.

    A legal loop with no pick stays serial, and leaves the loops inside it free.
    """
    threaded: set[int | None] = set()  # sites whose body runs on threads
    serial: set[int | None] = set()  # sites whose whole nest stays serial
    for loop in loops:
        site = loop.site
        if site.parent in threaded:
            threaded.add(site.id)
        elif site.parent in serial or picks.get(site.id) == "serial":
            serial.add(site.id)
        elif picks.get(site.id, "inner") != "inner":
            threaded.add(site.id)

    enclosing: set[int | None] = set()  # sites with a threaded loop inside
    for loop in reversed(loops):
        if loop.site.id in threaded or loop.site.id in enclosing:
            enclosing.add(loop.site.parent)

    def choice(loop: Loop) -> Choice:
        site = loop.site
        ranking = rankings.get(site.id, ()) if rankings else ()
        if site.parent in threaded:
            return Choice(loop, "nested")
        if site.id in threaded:
            plan = picks[site.id]
            if not isinstance(plan, Threads):
                plan = Threads("dynamic" if plan == "dynamic" else "static")
            return Choice(loop, "parallel", (plan,), ranking=ranking)
        if loop.obstacle is not None:
            return Choice(loop, "serial")
        declined = "inner-loop-chosen" if site.id in enclosing else why_serial(loop)
        overruled = site.parent in serial
        return Choice(loop, "serial", declined=declined, ranking=() if overruled else ranking)

    return tuple(choice(loop) for loop in loops)


def schedule_by_rule(shape: Shape) -> Literal["static", "dynamic"]:
    return "dynamic" if shape.triangular or shape.irregular else "static"


def ruled_out(competing: LoopCandidates) -> tuple[Candidate, ...]:
    """The candidates that a profile speaks against. It never speaks for `serial`."""
    usage = competing.loop.usage
    if usage is None or usage.share < _HOT_SHARE:
        return ()
    inside = (each.loop.usage for each in competing.inner)
    covered = sum(each.share for each in inside if each and each.cycles >= MIN_WORK_CYCLES)
    if covered < usage.share / 2:
        return ("serial", "inner") if usage.trips >= _FEWEST_TRIPS else ("serial",)
    # The loops inside were large enough even then, so they will be at any larger size.
    return ("serial", "static", "dynamic") if usage.trips < _FEWEST_TRIPS else ("serial",)


def pick_by_rule(competing: LoopCandidates) -> Candidate:
    """Thread the outermost loop that has trips to share and no costly inspector."""
    shape, barred = competing.verdict.shape, ruled_out(competing)
    if "static" in barred:
        return "inner"
    if "inner" in barred:
        return schedule_by_rule(shape)
    if shape.inspector_cycles > _INSPECTOR_SHARE * shape.iteration_cycles:
        return "inner" if competing.inner else "serial"
    if competing.inner and shape.trips is not None and shape.trips < _FEWEST_TRIPS:
        return "inner"
    return schedule_by_rule(shape)
