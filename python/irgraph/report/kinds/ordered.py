"""Describes a loop whose effects are kept in order, or why that was no way to thread it."""

from dataclasses import replace

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.facts.surveys import Survey
from irgraph.plan.plans import Ordered
from irgraph.report.records import LoopRecord, Ordering, Reason, obstacle_reason


def describe(unit: Unit, loop: Loop, plan: Ordered, records: dict[int, LoopRecord]) -> None:
    """No OpenMP directive says what it does, so it has no pragma. Its verdict stays as it is."""
    assert loop.obstacle, "a legal loop has no such plan"
    ordered = Ordering(plan.survey.effects, round(plan.survey.serial_share, 3), loop.obstacle.code)
    own = loop.site.id
    records[own] = replace(
        records[own], decision="parallel", reason=None, ordered=ordered, not_ordered=None
    )
    inside: set[int | None] = {own}
    for site in unit.sites[own + 1 :]:
        if site.parent not in inside:
            break
        inside.add(site.id)
        if (record := records[site.id]).decision == "serial":
            records[site.id] = replace(record, decision="nested", reason=None, not_ordered=None)


def refusal(unit: Unit, survey: Survey, own: Reason) -> Reason | None:
    """What the survey adds to the loop's `own` reason, if anything."""
    if not survey.obstacle:
        return None
    obstacle = replace(survey.obstacle, detail=f", about {survey.serial_share:.0%}")
    reason = obstacle_reason(unit, obstacle)
    return None if reason.message == own.message else reason
