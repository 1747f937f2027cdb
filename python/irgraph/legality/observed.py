"""`-fml-parallelize=observed`: verdicts on evidence, for loops that no proof reaches."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from irgraph._native import Module
from irgraph.facts.loops import Loop
from irgraph.facts.premises import ConditionalVerdict, conditional_verdicts
from irgraph.facts.sites import Unit, plain_symbol
from irgraph.facts.summaries import SummaryIndex
from irgraph.facts.verdicts import Obstacle, Verdict
from irgraph.legality.check_premises import Comparison
from irgraph.legality.join import judged_loop
from irgraph.legality.judging import Analysis
from irgraph.profile.evidence import Evidence, Profile, Survey

# For each loop, the probability that it is parallel if that is too low, and else None.
Doubts = Callable[[Module, Sequence[tuple[Verdict, Evidence]]], Sequence[float | None]]

FEWEST_ITERATIONS = 16
FEWEST_IN_A_ROW = 8
# A guarded loop keeps its proof unless its inspector takes more than this share of the work.
_BEARABLE_INSPECTOR = 1 / 8


def observe(analysis: Analysis, profile: Profile, doubts: Doubts) -> tuple[Loop, ...]:
    """The same loops, with `observed` verdicts or with the reasons why there are none."""
    wanted = [
        verdict
        for loop in analysis.loops
        for verdict in loop.verdicts
        if not loop.site.obstacle and _may_gain(verdict, profile)
    ]
    if not wanted:
        return analysis.loops
    found = conditional_verdicts(analysis.module, wanted, fp_reductions=analysis.fp_reductions)
    survey = (
        profile.survey() if any(_concerns_other_files(it, profile) for it in found) else Survey()
    )
    summaries = SummaryIndex(
        analysis.module.summaries(), profile.summaries + survey.summaries, survey.outdated
    )
    followed = set(map(plain_symbol, profile.followed))
    revised = {it.verdict.key: _weighed(it, profile, survey, summaries, followed) for it in found}

    passed = [(each, profile.loops[key]) for key, each in revised.items() if each.threading]
    for (verdict, _), doubt in zip(passed, doubts(analysis.module, passed), strict=True):
        if doubt is not None:
            obstacle = Obstacle("model-disagrees", detail=f"{doubt:.2f}")
            revised[verdict.key] = _refused(verdict, obstacle)
    revised = {key: _in_users_words(analysis.unit, each) for key, each in revised.items()}
    return tuple(
        _revised(analysis.unit, loop, (revised.get(each.key, each) for each in loop.verdicts))
        for loop in analysis.loops
    )


def _may_gain(verdict: Verdict, profile: Profile) -> bool:
    evidence, shape = profile.loops.get(verdict.key), verdict.shape
    if verdict.obstacle is None:
        dear = shape.inspector_cycles > _BEARABLE_INSPECTOR * shape.iteration_cycles
        return dear and evidence is not None
    if verdict.obstacle.code == "carried-dependence" and evidence:
        # It may be one between the writes to a work array, which a copy removes.
        carried = (each for each in evidence.dependences if each.reach == "carried")
        kinds = {each.kind for each in carried if each.storage.name == verdict.obstacle.subject}
        return "waw" in kinds and "raw" not in kinds
    if verdict.obstacle.code == "ordered-reduction" and evidence:
        # In `a[place(i)] += x`, each iteration may have its own element.
        carried = (each for each in evidence.dependences if each.reach == "carried")
        return all(each.storage.name != verdict.obstacle.subject for each in carried)
    return "ProfileOverrules" in verdict.obstacle.classes


def _concerns_other_files(supposition: ConditionalVerdict, profile: Profile) -> bool:
    """Whether it would copy a variable that code in another file may reach."""
    holdings = supposition.premises.holdings if supposition.premises else ()
    return supposition.verdict.key in profile.loops and any(each.escapes for each in holdings)


def _weighed(
    supposition: ConditionalVerdict,
    profile: Profile,
    survey: Survey,
    summaries: SummaryIndex,
    followed: set[str],
) -> Verdict:
    verdict, premises = supposition.verdict, supposition.premises
    if not (verdict.threading and premises):
        return verdict
    if verdict.key in profile.stale:
        return _refused(verdict, Obstacle("stale-profile", detail=profile.stale[verdict.key]))
    evidence = profile.loops.get(verdict.key)
    if evidence is None or not evidence.iterations:
        return _refused(verdict, Obstacle("never-ran"))

    if survey.has_edits and _concerns_other_files(supposition, profile):
        evidence = replace(evidence, surroundings_changed=True)

    outcome = Comparison(verdict.threading, premises, evidence, summaries, followed).outcome()
    if isinstance(outcome, Obstacle):
        return _refused(verdict, outcome)
    if evidence.unseen:
        return _refused(verdict, Obstacle("unseen-code", evidence.unseen[0]))
    # A way out that ends the program lies outside the loop, so its call to `exit` is not unseen.
    if evidence.early_exits:
        return _refused(verdict, Obstacle("early-exit"))
    if evidence.iterations < FEWEST_ITERATIONS or evidence.longest < FEWEST_IN_A_ROW:
        counts = f"{evidence.iterations} in all and at most {evidence.longest} in a row"
        return _refused(verdict, Obstacle("few-iterations", detail=counts))
    return replace(verdict, threading=outcome)


def _refused(verdict: Verdict, obstacle: Obstacle) -> Verdict:
    if "ShowsDependence" in obstacle.classes:
        return replace(verdict, status="dependent", threading=None, obstacle=obstacle)
    return replace(verdict, status="unknown", threading=None, obstacle=obstacle)


def _in_users_words(unit: Unit, verdict: Verdict) -> Verdict:
    """The unit cannot spell the symbols of other files. C calls a static local `function.name`."""
    obstacle = verdict.obstacle
    if obstacle is None or unit.spelling(obstacle.subject) != obstacle.subject:
        return verdict
    subject = re.sub(r"^(?!llvm\.)\w+\.", "", Module.demangled(obstacle.subject))
    return replace(verdict, obstacle=replace(obstacle, subject=subject))


def _revised(unit: Unit, loop: Loop, verdicts: Iterable[Verdict]) -> Loop:
    """A refusal takes nothing from a loop that had a proof, of independence or of a dependence."""
    found = tuple(verdicts)
    if found == loop.verdicts:
        return loop
    new = judged_loop(unit, loop.site, found)
    vetoed = new.obstacle is not None and new.obstacle.code == "model-disagrees"
    stands = loop.obstacle is None or (loop.status == "dependent" and not vetoed)
    return loop if new.obstacle and stands else new
