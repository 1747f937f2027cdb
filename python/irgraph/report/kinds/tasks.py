"""Describes a recursive function: its calls run on threads, or why they do not."""

from dataclasses import replace

from irgraph.facts.sites import Unit
from irgraph.plan.tasks import Tasks
from irgraph.report.records import LoopRecord
from irgraph.report.wording import AWAITS_LINK, obstacle_reason


def describe(unit: Unit, plan: Tasks) -> LoopRecord:
    at, found = plan.recursion, plan.finding
    record = LoopRecord(at.file, at.line, at.column, at.function, "unknown", recursion=True)
    record = replace(record, end_line=at.last_line)
    if found.obstacle:
        reason = obstacle_reason(unit, found.obstacle)
        # The remedies speak of loops, and no link judges a recursion again.
        whole = "the comparison" if at.symbol else "the recursion"
        remedy = reason.remedy.removeprefix(AWAITS_LINK).replace("the loop", whole)
        places = found.obstacle.places
        is_users = any(map(unit.describe, places)) if places else not at.symbol
        return replace(record, reason=replace(reason, remedy=remedy if is_users else ""))
    return replace(record, verdict="guarded" if found.writes else "proved", decision="parallel")
