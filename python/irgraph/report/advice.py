"""What the models and a profile add to each loop's record. It changes no decision."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from irgraph._native import Module
from irgraph.facts.loops import Loop
from irgraph.facts.premises import conditional_verdicts
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import Verdict
from irgraph.graphs.enrich import carried_dependences
from irgraph.graphs.peg import Role, loop_peg, word
from irgraph.models.mvgnn.advice import pattern_of, predict_loops, ran_two_iterations
from irgraph.models.weights import Inference
from irgraph.plan.plans import MIN_WORK_CYCLES
from irgraph.profile.evidence import Access, Evidence, Profile
from irgraph.report.clauses import is_independent, likely_clauses
from irgraph.report.records import Advice, Note, Seen, SeenDependence
from irgraph.support.errors import IrgraphError

# A profile settles what the model is unsure of, so it is worth taking well below even odds.
_WORTH_A_PROFILE = 0.2


def advise(
    unit: Unit,
    module: Module,
    loops: Sequence[Loop],
    profile: Profile,
    *,
    inference: Inference,
    fp_reductions: bool,
    is_brief: bool = False,
) -> tuple[Advice, ...]:
    """One for each loop. Of a template's instances, the least likely to be parallel counts.

    If it `is_brief`, only the loops that are not proved get any, and they get no clauses.
    """

    def is_asked(loop: Loop) -> bool:
        return not (is_brief and is_independent(loop)) and _has_graphs(module, loop)

    loops = [loop if is_asked(loop) else replace(loop, verdicts=()) for loop in loops]
    verdicts = [verdict for loop in loops for verdict in loop.verdicts]
    asked = [(verdict, profile.loops.get(verdict.key)) for verdict in verdicts]
    answers = zip(verdicts, predict_loops(module, asked, inference), strict=True)
    predictions = {verdict.key: prediction for verdict, prediction in answers}

    hopeful = [
        verdict
        for loop in loops
        for verdict in loop.verdicts
        if verdict.obstacle
        and not loop.site.obstacle
        and not ran_two_iterations(profile.loops.get(verdict.key))
        and predictions[verdict.key].probability >= _WORTH_A_PROFILE
        and _may_have_enough_work(verdict)
    ]
    supposed = conditional_verdicts(module, hopeful, fp_reductions=fp_reductions) if hopeful else ()
    threadable = {each.verdict.key for each in supposed if each.verdict.threading}
    undecided = [loop for loop in loops if loop.status == "unknown" and not is_brief]
    clauses = likely_clauses(module, undecided, inference)

    def advice(loop: Loop) -> Advice:
        if not loop.verdicts:
            return Advice()
        least = min((predictions[each.key] for each in loop.verdicts), key=lambda p: p.probability)
        unproved = {each.key for each in loop.verdicts if each.obstacle}
        runs = [profile.loops[each.key] for each in loop.verdicts if each.key in profile.loops]
        return Advice(
            least.probability,
            pattern_of(least),
            bool(unproved) and unproved <= threadable,
            _seen(unit, module, runs) if runs else None,
            clauses.get(loop.site.id, ()),
        )

    return tuple(map(advice, loops))


def _has_graphs(module: Module, loop: Loop) -> bool:
    """A PEG leaves out exception handlers, with the loops in them."""
    try:
        for verdict in loop.verdicts:
            loop_peg(module, verdict.function, verdict.position)
    except IrgraphError:
        return False
    return True


def _may_have_enough_work(verdict: Verdict) -> bool:
    """The estimate cannot know the work of a call that it does not see."""
    shape = verdict.shape
    calls = verdict.obstacle is not None and verdict.obstacle.code.endswith("-call")
    return shape.trips is None or calls or shape.trips * shape.iteration_cycles >= MIN_WORK_CYCLES


def _seen(unit: Unit, module: Module, runs: Sequence[Evidence]) -> Seen:
    return Seen(
        entries=sum(run.entries for run in runs),
        iterations=sum(run.iterations for run in runs),
        longest=max(run.longest for run in runs),
        share=round(min(sum(run.share for run in runs), 1.0), 4),
        dependences=_dependences(unit, module, runs),
        unseen=tuple(sorted({unit.spelling(name) for run in runs for name in run.unseen})),
    )


def _dependences(
    unit: Unit, module: Module, runs: Iterable[Evidence]
) -> tuple[SeenDependence, ...]:
    """One for each variable, kind and role, with the commonest pair of accesses."""
    found = [
        each
        for run in runs
        for each in carried_dependences(loop_peg(module, run.function, run.position), run)
        if each.role != Role.COUNTER
    ]
    merged: dict[tuple[str, str, Role], SeenDependence] = {}
    for seen, variable, role in sorted(found, key=lambda each: -each.seen.count):
        ends = _place(unit, seen.source), _place(unit, seen.sink)
        blank = SeenDependence(seen.kind, unit.spelling(variable), word(role), 0, *ends)
        known = merged.get((variable, seen.kind, role), blank)
        merged[variable, seen.kind, role] = replace(known, count=known.count + seen.count)
    return tuple(merged[key] for key in sorted(merged))


def _place(unit: Unit, access: Access) -> Note:
    place = unit.locate(access.position)
    text = " ".join((unit.describe(access.position) or "").split())
    return Note(place.file, place.line, place.column, text)
