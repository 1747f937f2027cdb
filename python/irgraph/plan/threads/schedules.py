"""The ways to share out a legal loop, and the rules that refine a policy's pick among them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site
from irgraph.legality.threads.simd_and_collapse import may_collapse, may_use_lanes
from irgraph.legality.threads.updates import may_update_in_place
from irgraph.plan.plans import Ranked, Threads

# A plan, or its text, or `serial` or `inner`.
Pick = str | Threads

# With fewer rows than this, a static schedule on 4 or 8 threads can leave a fifth of them idle.
_FEW_TRIPS = 16
# A chunk of light iterations has to outweigh taking it.
_LIGHT_CYCLES, _LIGHT_CHUNK = 1000, 1024


def offers(loops: Sequence[Loop]) -> dict[int, dict[str, Threads]]:
    """For each legal loop, by site id, its plans by their text."""
    inside = {loop.site.parent: loop for loop in loops}
    return {
        loop.site.id: {plan.text: plan for plan in _plans(loop, inside.get(loop.site.id))}
        for loop in loops
        if loop.obstacle is None
    }


def _plans(loop: Loop, inner: Loop | None) -> Iterator[Threads]:
    if inner and may_collapse(loop, inner):
        yield Threads("static", collapsed=inner)
    simd = may_use_lanes(loop)
    yield from (Threads(kind, simd=simd) for kind in ("static", "dynamic", "guided", "cyclic"))
    is_light = all(verdict.shape.iteration_cycles < _LIGHT_CYCLES for verdict in loop.verdicts)
    chunk = _LIGHT_CHUNK if is_light and simd else 1
    yield from (Threads(kind, chunk=chunk, simd=simd) for kind in ("dynamic", "cyclic"))
    if may_update_in_place(loop):
        # Their iterations meet in the shared cells, so they may not use lanes.
        for style in ("atomic", "critical"):
            yield from (Threads(kind, reduction=style) for kind in ("static", "dynamic"))


def refine(
    loops: Sequence[Loop],
    picks: Mapping[int, str],
    pinned: Mapping[int, str],
    *,
    forced: bool = False,
    ranked: bool = False,
) -> dict[int, Pick]:
    """Turn the picks that thread a loop into plans. A pinned text wins if it names a candidate.

    Picks that were `ranked` have already been weighed against collapsing.
    """
    offered, refined = offers(loops), dict[int, Pick](picks)
    for loop in loops:
        if (site := loop.site.id) in picks:
            pick = offered[site].get(picks[site], picks[site])
            refined[site] = pick if ranked else _collapsed(loop, pick, offered[site], forced)
    for first, user in _first_touches(loops, refined) if not forced else ():
        refined[first] = offered[first].get(user.text, refined[first])
    for site, text in pinned.items():
        if site in picks and text in offered[site]:
            refined[site] = offered[site][text]
        elif site in picks and text in ("serial", "inner"):
            refined[site] = text
    return {
        site: replace(pick, forced=forced) if isinstance(pick, Threads) else pick
        for site, pick in refined.items()
    }


def _collapsed(loop: Loop, pick: Pick, offered: Mapping[str, Threads], forced: bool) -> Pick:
    shape = loop.verdicts[0].shape
    has_few_trips = shape.trips < _FEW_TRIPS if shape.trips is not None else forced
    is_even = forced or not shape.triangular
    collapsed = next((plan for plan in offered.values() if plan.collapsed), None)
    if collapsed and has_few_trips and is_even and pick != "serial":
        return collapsed
    return pick


def _first_touches(loops: Sequence[Loop], picks: Mapping[int, Pick]) -> list[tuple[int, Threads]]:
    """Each loop that seems to fill an array first, with the plan of the costliest loop to use it.

    A page lies near the core that touches it first. Only fixed schedules give a thread the same
    rows twice. Names are enough here, since any answer is legal.
    """
    outermost = [loop for loop in loops if loop.site.id in picks and loop.site.parent not in picks]
    by_cost = sorted(outermost, key=lambda loop: -loop.verdicts[0].shape.iteration_cycles)
    fillers: dict[str, int] = {}
    for loop in outermost:
        for name in _only_assigned(loop.site):
            fillers.setdefault(name, loop.site.id)
    found: dict[int, Threads] = {}
    for loop in by_cost:
        plan = picks[loop.site.id]
        if isinstance(plan, Threads) and plan.schedule in ("static", "cyclic"):
            for name in sorted(_subscripted(loop.site) - _only_assigned(loop.site)):
                if name in fillers and _is_regular_fill(picks[fillers[name]]):
                    found.setdefault(fillers[name], plan)
    return list(found.items())


def _is_regular_fill(pick: Pick) -> bool:
    """A loop that needs balancing, or that leaves the threads to an inner one, keeps its pick."""
    return pick == "serial" or (isinstance(pick, Threads) and pick.schedule in ("static", "cyclic"))


def _subscripted(site: Site) -> set[str]:
    return set(re.findall(r"\b(\w+)\s*\[", site.text))


def _only_assigned(site: Site) -> set[str]:
    rest = re.sub(r"\b\w+\s*(\[[^][]*\]\s*)+=(?!=)", "", site.text)
    return _subscripted(site) - _subscripted(replace(site, text=rest))


def with_variations(
    loops: Sequence[Loop], rankings: Mapping[int, Sequence[Ranked]], picks: Mapping[int, Pick]
) -> dict[int, tuple[Ranked, ...]]:
    """Put the plan in use first, with the best score, and last those unknown to the ranker."""
    offered, extended = offers(loops), {}
    for site, ranking in rankings.items():
        scores, pick = {one.plan: one.score for one in ranking}, picks[site]
        chosen = pick.text if isinstance(pick, Threads) else pick
        scores[chosen] = ranking[0].score
        order = dict.fromkeys([chosen, *scores, *offered[site]])
        extended[site] = tuple(Ranked(text, scores.get(text, 0.0)) for text in order)
    return extended
