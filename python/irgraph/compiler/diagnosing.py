"""Diagnoses the loops that stayed serial, and plans them again under each remedy that may fit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from irgraph.compiler.ranking import lazy_ranker
from irgraph.facts.diagnoses import Diagnosis
from irgraph.facts.library import is_reentrant
from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Obstacle
from irgraph.invocation.options import Options
from irgraph.legality.diagnosing import as_promised, diagnose_loops, judged_again
from irgraph.legality.judging import Facts
from irgraph.plan.plans import Choice, Ordered
from irgraph.plan.questions import sites_around
from irgraph.plan.threads.choose import choose, choose_all

_Diagnoses = Mapping[int, Diagnosis]
_Planner = Callable[[Iterable[Loop]], set[int]]

_OVERLAPS = frozenset({"possible-alias", "costly-guard", "unnamed-value"})
# The pragma overrules more, but those obstacles hide what the loop does, or hint at a dependence.
_DOUBTS = _OVERLAPS | {"unknown-subscript", "not-counted", "allocation"}


def diagnose(facts: Facts, choices: Sequence[Choice], options: Options) -> dict[int, Diagnosis]:
    """By site id, for the serial loops with a verdict against them. It changes no choice."""
    serial = [choice.loop for choice in choices if _is_refused(choice)]
    if not serial:
        return {}
    reorders = options.fp_reductions
    found = diagnose_loops(facts, serial, fp_reductions=reorders)
    plain = []
    for loop in serial:
        if loop.site.promised or options.observed:
            found[loop.site.id] = _beyond_doubt(loop, found[loop.site.id])
        elif found[loop.site.id].obstacles:
            plain.append(loop)
    threaded = partial(_gaining, facts, choices, options)
    found |= dict(_under_flag(facts, plain, found, threaded))
    found |= dict(_under_restrict(facts, plain, found, threaded, fp_reductions=reorders))
    doubted = [it for it in plain if _may_be_promised(choices[it.site.id], found[it.site.id])]
    promised = as_promised(facts.unit, facts.module, doubted, fp_reductions=reorders)
    return found | {site: replace(found[site], pragma_suffices=True) for site in threaded(promised)}


def _under_flag(
    facts: Facts, loops: Sequence[Loop], found: _Diagnoses, threaded: _Planner
) -> Iterator[tuple[int, Diagnosis]]:
    sums = [loop for loop in loops if _may_only_sum(found[loop.site.id])]
    judged = judged_again(facts.unit, facts.module, sums, fp_reductions=True, restricts=False)
    gaining = threaded(loop for loop, _ in judged)
    left = {loop.site.id: loop.obstacle for loop, _ in judged}
    for site in (loop.site.id for loop in loops):
        own = found[site]
        # A guard is weighed only once nothing else is in the way.
        if (hidden := left.get(site)) and own.codes == {"ordered-reduction"}:
            own = replace(own, obstacles=(*own.obstacles, hidden))
        if site in gaining or "ordered-reduction" in own.codes:
            yield site, replace(own, flag_suffices=site in gaining)


def _under_restrict(
    facts: Facts,
    loops: Sequence[Loop],
    found: _Diagnoses,
    threaded: _Planner,
    *,
    fp_reductions: bool,
) -> Iterator[tuple[int, Diagnosis]]:
    unit, tried = facts.unit, [loop for loop in loops if found[loop.site.id].codes <= _OVERLAPS]
    judged = judged_again(unit, facts.module, tried, fp_reductions=fp_reductions, restricts=True)
    names = {loop.site.id: restricted for loop, restricted in judged}
    for site in threaded(loop for loop, restricted in judged if restricted):
        yield site, replace(found[site], to_restrict=names[site])


def _is_refused(choice: Choice) -> bool:
    loop = choice.loop
    if choice.decision != "serial" or choice.find(Ordered) or not loop.obstacle:
        return False
    return loop.obstacle.code not in ("opted-out", "user-openmp") and any(
        verdict.obstacle for verdict in loop.verdicts
    )


def _beyond_doubt(loop: Loop, found: Diagnosis) -> Diagnosis:
    """A promise or a profile answers doubts, so the loop's own obstacle takes their place."""
    assert loop.obstacle
    shown = (it for it in found.obstacles if "ShowsDependence" in it.classes)
    others = (it for it in shown if it.subject != loop.obstacle.subject)
    return replace(found, obstacles=(loop.obstacle, *others))


def _may_only_sum(found: Diagnosis) -> bool:
    """Under the flag, a scatter of floating-point terms may become a reduction too."""
    scatters = ("costly-guard", "unknown-subscript") if found.may_collide else ()
    return found.codes <= {"ordered-reduction", *scatters}


def _may_be_promised(choice: Choice, found: Diagnosis) -> bool:
    ordered = choice.not_ordered and choice.not_ordered.obstacle

    def is_doubt(obstacle: Obstacle) -> bool:
        if obstacle.code != "unknown-call":
            return obstacle.code in _DOUBTS
        if obstacle.subject:
            return is_reentrant(obstacle.subject)
        # If the ordered analysis saw a pointer's targets, it may have seen them carry something.
        return bool(ordered and ordered.code == "unknown-call")

    return not (found.may_collide or found.to_restrict) and all(map(is_doubt, found.obstacles))


def _gaining(
    facts: Facts, choices: Sequence[Choice], options: Options, judged: Iterable[Loop]
) -> set[int]:
    """The sites of `judged` that would get threads, or pass them on to a loop that has none now."""
    new = {loop.site.id: loop for loop in judged if not loop.obstacle}
    if not new:
        return set()
    loops = [new.get(choice.loop.site.id, choice.loop) for choice in choices]
    is_forced = options.policy == "all"
    after = choose_all(loops) if is_forced else choose(loops, lazy_ranker(facts, loops, options))
    gained = {site for site in new if after[site].decision != "serial" == choices[site].decision}
    return gained | (new.keys() & {outer for site in gained for outer in sites_around(site, loops)})
