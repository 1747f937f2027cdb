"""Choose among the plans that analysis found legal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, Literal

from irgraph.analysis.loops import Loop
from irgraph.plan.candidates import Candidate, contests
from irgraph.plan.plans import Choice, Plan, Policy, Ranked
from irgraph.plan.rules import pick_by_rule, schedule_by_rule
from irgraph.plan.schedules import Pick, refine, with_variations

if TYPE_CHECKING:
    from irgraph._native import Module


def choose(
    loops: Sequence[Loop],
    module: Module,
    *,
    policy: Policy,
    inference: Literal["onnx", "torch"] = "onnx",
    pinned: Mapping[int, str] | None = None,
) -> tuple[Choice, ...]:
    """One choice per loop, in order. `loops` lists outer loops before inner ones.

    `pinned` names, by site id, the plans that tuning found fastest.
    """
    if policy == "all":
        everything: dict[int, Candidate] = {
            loop.site.id: schedule_by_rule(loop.verdicts[0].shape)
            for loop in loops
            if loop.obstacle is None
        }
        return settle(loops, refine(loops, everything, {}, forced=True))
    found = contests(loops)
    if policy == "heuristic" or not found:
        ruled = {contest.loop.site.id: pick_by_rule(contest) for contest in found}
        return settle(loops, refine(loops, ruled, pinned or {}))

    # NumPy and onnxruntime take longer to load than a small file takes to compile.
    from irgraph.models.inference import load_runner
    from irgraph.plan.ranking import rankings

    ranked = rankings(found, module, load_runner(inference))
    picks = refine(loops, {site: ranking[0][0] for site, ranking in ranked.items()}, pinned or {})
    scored = {site: tuple(starmap(Ranked, ranking)) for site, ranking in ranked.items()}
    return settle(loops, picks, rankings=with_variations(loops, scored, picks))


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
