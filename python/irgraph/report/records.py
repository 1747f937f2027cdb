"""What became of each loop, as plain text and numbers. Reports and remarks are views of these."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from irgraph.report.reasons import REASONS

if TYPE_CHECKING:
    from irgraph.analysis.sites import Site, Unit
    from irgraph.analysis.verdicts import Obstacle, Status
    from irgraph.plan.plans import Choice, Decision, Ranked


@dataclass(frozen=True, slots=True)
class Note:
    file: str
    line: int
    column: int
    message: str


@dataclass(frozen=True, slots=True)
class Reason:
    """Why a loop is serial. `notes` point at the accesses or the call at fault."""

    code: str
    message: str
    remedy: str
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, slots=True)
class LoopRecord:
    """One entry of the JSON report. `reason` is set exactly if the decision is `serial`."""

    file: str
    line: int
    column: int
    function: str
    verdict: Status
    decision: Decision = "serial"
    pragma: str | None = None
    reason: Reason | None = None
    ranking: tuple[Ranked, ...] = ()


def record_choices(unit: Unit, choices: Sequence[Choice]) -> tuple[LoopRecord, ...]:
    from irgraph.rewrite.pragma import pragma_text

    def record(choice: Choice) -> LoopRecord:
        loop, reason = choice.loop, None
        if choice.declined:
            reason = _plain_reason(choice.declined)
        elif choice.decision == "serial" and loop.obstacle:
            reason = _explain(unit, loop.obstacle)
        return replace(
            _blank(loop.site, loop.status),
            decision=choice.decision,
            pragma=pragma_text(choice) if choice.plan else None,
            reason=reason,
            ranking=choice.ranking,
        )

    return tuple(map(record, choices))


def record_unanalysed(unit: Unit, code: str, cause: str) -> tuple[LoopRecord, ...]:
    reason = _plain_reason(code, cause)
    return tuple(replace(_blank(site, "unknown"), reason=reason) for site in unit.sites)


def held_back(records: Iterable[LoopRecord], code: str, cause: str = "") -> tuple[LoopRecord, ...]:
    """The same loops in a file that is built without threads after all."""
    reason = _plain_reason(code, cause)
    return tuple(
        record
        if record.reason and record.reason.code != "inner-loop-chosen"
        else replace(record, decision="serial", pragma=None, reason=reason)
        for record in records
    )


def _blank(site: Site, verdict: Status) -> LoopRecord:
    return LoopRecord(site.file, site.line, site.column, site.function, verdict)


def _plain_reason(code: str, subject: str = "", detail: str = "") -> Reason:
    wording = REASONS[code]
    return Reason(
        code,
        wording.message.format(subject=subject, detail=detail),
        wording.remedy.format(subject=subject),
    )


def _explain(unit: Unit, obstacle: Obstacle) -> Reason:
    wording = REASONS[obstacle.code]
    subject = f"'{unit.spelling(obstacle.subject)}'" if obstacle.subject else wording.unnamed
    notes = []
    for template, position in zip(wording.notes, obstacle.places, strict=False):
        if not position.line:
            continue
        text, place = unit.describe(position), unit.locate(position)
        code = f"'{' '.join(text.split())}'" if text else "this"
        message = template.format(subject=subject, code=code)
        notes.append(Note(place.file, place.line, place.column, message))
    return replace(_plain_reason(obstacle.code, subject, obstacle.detail), notes=tuple(notes))
