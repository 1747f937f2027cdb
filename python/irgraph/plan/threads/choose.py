"""Choose among the plans that analysis found legal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from irgraph.facts.loops import Loop
from irgraph.plan.candidates import contests
from irgraph.plan.plans import Choice, Plan, Ranked
from irgraph.plan.questions import Ranker, about_threads
from irgraph.plan.threads.rules import pick_by_rule, ruled_out, schedule_by_rule
from irgraph.plan.threads.schedules import Pick, refine, with_variations


def choose(
    loops: Sequence[Loop], ranker: Ranker | None = None, pinned: Mapping[int, str] | None = None
) -> tuple[Choice, ...]:
    """One choice per loop, in order. `loops` lists outer loops before inner ones.

    With no `ranker`, the heuristic chooses. `pinned` has tuning's winners, by site id.
    """
    found = contests(loops)
    ruled = {contest.loop.site.id: pick_by_rule(contest) for contest in found}
    if not (ranker and found):
        return settle(loops, refine(loops, ruled, pinned or {}))
    answers = ranker([about_threads(contest, ruled_out(contest)) for contest in found])
    rankings = {
        site: ranking or (Ranked(pick, 1.0),)
        for (site, pick), ranking in zip(ruled.items(), answers, strict=True)
    }
    firsts = {site: ranking[0].plan for site, ranking in rankings.items()}
    picks = refine(loops, firsts, pinned or {}, ranked=True)
    return settle(loops, picks, rankings=with_variations(loops, rankings, picks))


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
    found = [contest.loop for contest in contests(loops)]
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
            if not isinstance(plan, Plan):
                plan = Plan("dynamic" if plan == "dynamic" else "static")
            return Choice(loop, "parallel", plan, ranking=ranking)
        if loop.obstacle is not None:
            return Choice(loop, "serial")
        declined = "inner-loop-chosen" if site.id in enclosing else "too-little-work"
        overruled = site.parent in serial
        return Choice(loop, "serial", declined=declined, ranking=() if overruled else ranking)

    return tuple(choice(loop) for loop in loops)
