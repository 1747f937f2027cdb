"""Describes a loop whose effects are kept in order, or why that was no way to thread it."""

from dataclasses import replace

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.facts.surveys import Survey
from irgraph.plan.plans import Ordered
from irgraph.report.records import LoopRecord, Ordering, Reason
from irgraph.report.wording import obstacle_reason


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


def refusal(unit: Unit, survey: Survey) -> Reason | None:
    """Why keeping the loop's effects in order did not get it threads."""
    if not survey.obstacle:
        return None
    detail = f", about {survey.serial_share:.0%}" if survey.serial_share else ""
    return obstacle_reason(unit, replace(survey.obstacle, detail=detail))
