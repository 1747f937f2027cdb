"""Proposes to keep in order the effects of the loops that no other plan could thread."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from irgraph.facts.loops import Loop
from irgraph.facts.reasons import classes_of
from irgraph.facts.sites import Site
from irgraph.facts.surveys import Survey
from irgraph.facts.verdicts import Obstacle
from irgraph.plan.plans import Choice, Ordered
from irgraph.plan.questions import is_pinned_serial, rewritten_sites, sites_around

Surveyor = Callable[[Sequence[Site]], Sequence[Sequence[Survey]]]

# A forced plan ignores these, unless next to nothing is left for threads to do.
_UNPROFITABLE = frozenset({"mostly-ordered", "cheap-iterations"})
_MOST_FORCED_SHARE = 0.9
# A loop that runs this many threaded loops is a program's outer step, which is dear to copy.
_MANY_THREADED = 8
_PLAIN_WRITES = frozenset({"store", "window", "cold-path"})


def with_ordered(
    choices: Sequence[Choice], survey: Surveyor, pinned: Mapping[int, str], *, forced: bool
) -> tuple[Choice, ...]:
    """Every loop of a nest may get a plan: passes/Ordered tries them from the outside in."""
    result, sites = list(choices), list(_open_sites(choices, pinned, forced=forced))
    threaded = {
        (each.function, each.position.line, each.position.column): choice.loop.site.id
        for choice in choices
        if choice.decision == "parallel" and not forced
        for each in choice.loop.verdicts
    }

    def leaving_to_inner(found: Survey) -> Survey:
        inner = {threaded[place] for place in found.inside if place in threaded}
        return Survey(Obstacle("inner-loop-chosen")) if len(inner) >= _MANY_THREADED else found

    for site, predicted in zip(sites, survey(sites) if sites else (), strict=True):
        surveys = list(map(leaving_to_inner, predicted))
        if _shares_elements(result[site.id].loop):
            surveys = [it for it in surveys if it.obstacle or set(it.effects) - _PLAIN_WRITES]
        if promising := [each for each in surveys if _is_promising(each, forced=forced)]:
            result[site.id] = result[site.id].with_plan(Ordered(promising[0], forced))
        elif surveys:
            result[site.id] = replace(result[site.id], not_ordered=surveys[0])
    return tuple(result)


def _is_promising(survey: Survey, *, forced: bool) -> bool:
    may_pay = not survey.obstacle or (forced and survey.obstacle.code in _UNPROFITABLE)
    return may_pay and survey.serial_share <= _MOST_FORCED_SHARE


def _open_sites(
    choices: Sequence[Choice], pinned: Mapping[int, str], *, forced: bool
) -> Iterator[Site]:
    """cpp/frontend/Screening.cpp must survey all of these, where no other kind has a candidate."""
    loops = [choice.loop for choice in choices]
    # A nest that is printed anew, and the user's own OpenMP, start threads that cannot run ahead.
    taken = rewritten_sites(choices)
    taken |= {loop.site.id for loop in loops if _source_obstacle(loop) == "user-openmp"}
    taken |= {outer for site in taken for outer in sites_around(site, loops)}
    # The pass knows a loop only by its position, which the loops of one macro share.
    claims = Counter(at for loop in loops for at in {it.position for it in loop.site.instances})
    for choice in choices:
        loop, site = choice.loop, choice.loop.site
        is_open = choice.decision == "serial" and loop.obstacle and site.id not in taken
        if not is_open or not site.instances or _is_barred(loop):
            continue
        if any(claims[each.position] > 1 for each in site.instances):
            continue
        is_pinned = is_pinned_serial(site.id, loops, pinned)
        if forced or not (is_pinned or site.bookkeeping or _is_legal_but_small(loop)):
            yield site


def _shares_elements(loop: Loop) -> bool:
    """Then a plan that only holds plain writes back is likely to fail its checks in every block."""
    code = loop.obstacle.code if loop.obstacle else None
    return not loop.site.obstacle and code == "carried-dependence"


def _source_obstacle(loop: Loop) -> str | None:
    """Only a report is sure to have verdicts on a loop with one, so those must change no plan."""
    return loop.site.obstacle.code if loop.site.obstacle else None


def _is_barred(loop: Loop) -> bool:
    return "BarsOrdering" in classes_of(_source_obstacle(loop) or "")


def _is_legal_but_small(loop: Loop) -> bool:
    return not loop.site.obstacle and all(each.shape.too_small for each in loop.verdicts)
