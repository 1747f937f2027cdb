"""Turns the planner's choices into the records of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import assert_never

from irgraph.facts.diagnoses import Diagnosis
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
from irgraph.report.obstacles import around_threads, with_obstacles
from irgraph.report.records import LoopRecord, blank_record, plain_reason


def record_choices(
    unit: Unit, choices: Sequence[Choice], diagnoses: Mapping[int, Diagnosis] | None = None
) -> tuple[LoopRecord, ...]:
    """A loop that has none of the `diagnoses`, which are by site id, gets its first obstacle."""
    diagnoses = diagnoses or {}
    records = {
        it.loop.site.id: _without_plans(unit, it, diagnoses.get(it.loop.site.id, Diagnosis()))
        for it in choices
    }
    # A kind that is tried earlier has the later word, and may quote what runs if it declines.
    for kind in KINDS:
        for choice in choices:
            if plan := choice.find(kind):
                _describe(unit, choice.loop, plan, records)
    threaded = {
        verdict.place
        for choice in choices
        if records[choice.loop.site.id].decision in ("parallel", "target")
        for verdict in choice.loop.verdicts
    }
    for site, found in diagnoses.items():
        if records[site].reason and not threaded.isdisjoint(found.inside):
            records[site] = around_threads(records[site])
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


def _without_plans(unit: Unit, choice: Choice, found: Diagnosis) -> LoopRecord:
    loop = choice.loop
    record = replace(
        blank_record(loop.site, loop.status),
        decision=choice.decision,
        ranking=choice.ranking,
        profile_resized=bool(loop.usage and loop.usage.resized),
    )
    if choice.declined:
        return replace(record, reason=plain_reason(choice.declined))
    if choice.decision != "serial" or not loop.obstacle:
        return record
    second = ordered.refusal(unit, choice.not_ordered) if choice.not_ordered else None
    if second and loop.site.form == "call":  # it has no other way to threads
        return replace(record, reason=second)
    return with_obstacles(replace(record, not_ordered=second), unit, loop, found)
