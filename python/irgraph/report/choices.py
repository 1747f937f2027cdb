"""Turns the planner's choices into the records of a report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.plan.plans import (
    KINDS,
    Choice,
    Offloaded,
    Ordered,
    Pipelined,
    Plan,
    Reordered,
    Threads,
)
from irgraph.report.kinds import offload, ordered, pipelines, threads
from irgraph.report.records import LoopRecord, blank_record, obstacle_reason, plain_reason


def record_choices(unit: Unit, choices: Sequence[Choice]) -> tuple[LoopRecord, ...]:
    records = {choice.loop.site.id: _without_plans(unit, choice) for choice in choices}
    # A kind that is tried earlier has the later word, and may quote what runs if it declines.
    for kind in KINDS:
        for choice in choices:
            if plan := choice.find(kind):
                _describe(unit, choice.loop, plan, records)
    return tuple(records.values())


def _describe(unit: Unit, loop: Loop, plan: Plan, records: dict[int, LoopRecord]) -> None:
    """Amend the records, by site id, of the loops that the plan covers."""
    match plan:
        case Ordered():
            ordered.describe(unit, loop, plan, records)
        case Pipelined():
            records[loop.site.id] = pipelines.describe(unit, plan, records[loop.site.id])
        case Threads():
            records[loop.site.id] = threads.describe(unit, loop, plan, records[loop.site.id])
        case Reordered():
            from irgraph.report.kinds import nests  # it loads the model of a nest

            nests.describe(plan, records)
        case Offloaded():
            offload.describe(unit, plan, records)
        case _:
            assert_never(plan)


def _without_plans(unit: Unit, choice: Choice) -> LoopRecord:
    loop, reason = choice.loop, None
    if choice.declined:
        reason = plain_reason(choice.declined)
    elif choice.decision == "serial" and loop.obstacle:
        reason = obstacle_reason(unit, loop.obstacle)
    survey = choice.not_ordered
    if survey and reason and loop.site.form == "call":  # it has no other way to threads
        reason, survey = ordered.refusal(unit, survey, reason) or reason, None
    return replace(
        blank_record(loop.site, loop.status),
        decision=choice.decision,
        reason=reason,
        not_ordered=ordered.refusal(unit, survey, reason) if survey and reason else None,
        ranking=choice.ranking,
        profile_resized=bool(loop.usage and loop.usage.resized),
    )
