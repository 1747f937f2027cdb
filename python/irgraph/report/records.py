"""What became of each loop, as plain text and numbers. Reports and remarks are views of these."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from irgraph.facts.reasons import REASONS
from irgraph.report.copies import PrivateCopy, packing_buffers, private_copies

if TYPE_CHECKING:
    from irgraph.facts.sites import Site, Unit
    from irgraph.facts.verdicts import Obstacle, Status
    from irgraph.legality.nests.schedules import Restructuring
    from irgraph.legality.offload.plans import Offloading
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
class SeenDependence:
    """One that the loop carried. The ends are its commonest pair, with their text as `message`."""

    kind: str
    variable: str
    role: str
    count: int
    source: Note
    sink: Note


@dataclass(frozen=True, slots=True)
class Seen:
    """What a profile saw of a loop, summed over its runs and its instances."""

    entries: int
    iterations: int
    longest: int
    share: float
    dependences: tuple[SeenDependence, ...]
    unseen: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RankedClauses:
    """A set of clauses in words, such as `private reduction`; a higher score is likelier."""

    clauses: str
    score: float


@dataclass(frozen=True, slots=True)
class Advice:
    parallel_probability: float | None = None
    pattern: str | None = None
    worth_profiling: bool = False
    profile: Seen | None = None
    likely_clauses: tuple[RankedClauses, ...] = ()


@dataclass(frozen=True, slots=True)
class Offload:
    """Of a loop in a nest that was chosen for a device. The `cpu_` fields hold without one."""

    built: bool  # the command named a device, so there are kernels
    data: str | None  # the pragma of a serial loop that keeps the arrays on the device
    cpu_decision: Decision
    cpu_pragma: str | None
    obstacle: str | None = None  # why the named device got no kernels, so the CPU's plan stands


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
    copies: tuple[PrivateCopy, ...] = ()
    transformations: tuple[str, ...] = ()  # of the nest that starts here
    offload: Offload | None = None
    profile_resized: bool = False  # the profiled build had other constants
    # From an `Advice`, in a report only.
    parallel_probability: float | None = None
    pattern: str | None = None
    worth_profiling: bool = False
    profile: Seen | None = None
    likely_clauses: tuple[RankedClauses, ...] = ()


def record_choices(unit: Unit, choices: Sequence[Choice]) -> tuple[LoopRecord, ...]:
    from irgraph.emit.pragma import pragma_text

    def record(choice: Choice) -> LoopRecord:
        loop, reason = choice.loop, None
        if choice.declined:
            reason = _plain_reason(choice.declined)
        elif choice.decision == "serial" and loop.obstacle:
            reason = _explain(unit, loop.obstacle)
        return replace(
            _blank(loop.site, loop.status),
            decision=choice.decision,
            pragma=pragma_text(choice, unit.spelling) if choice.plan else None,
            reason=reason,
            ranking=choice.ranking,
            copies=private_copies(unit, choice),
            profile_resized=bool(loop.usage and loop.usage.resized),
        )

    records = list(map(record, choices))
    for plan in filter(None, (choice.restructuring for choice in choices)):
        for number in _sites_in(unit, plan):
            records[number] = _restructured(records[number], unit.sites[number], plan)
    for offloading in filter(None, (choice.offloading for choice in choices)):
        for number in offloading.sites:
            records[number] = _offloaded(records[number], unit, number, offloading)
    return tuple(records)


def _offloaded(record: LoopRecord, unit: Unit, number: int, plan: Offloading) -> LoopRecord:
    from irgraph.emit.offload.pragmas import data_pragma, kernel_pragma

    if plan.obstacle:
        offload = Offload(False, None, record.decision, record.pragma, plan.obstacle)
        return replace(record, offload=offload)
    data = data_pragma(plan) if plan.is_resident and number == plan.sites[0] else None
    record = replace(record, offload=Offload(bool(plan.code), data, record.decision, record.pragma))
    kernels = {each.loops[0]: each for each in plan.kernels}
    if number in kernels:
        verdict: Status = "proved" if record.verdict == "proved" else "guarded"
        pragma = kernel_pragma(plan, kernels[number])
        return replace(record, verdict=verdict, decision="target", pragma=pragma, reason=None)
    around = unit.sites[number].parent
    while around is not None and around not in kernels:
        around = unit.sites[around].parent
    if around is not None:
        return replace(record, decision="nested", pragma=None, reason=None)
    reason = record.reason or _plain_reason("inner-loop-chosen")
    return replace(record, decision="serial", pragma=None, reason=reason)


def _sites_in(unit: Unit, plan: Restructuring) -> list[int]:
    inside = list(plan.sites)
    for site in unit.sites[plan.sites[0] :]:
        if site.parent in inside:
            inside.append(site.id)
    return inside


def _restructured(record: LoopRecord, site: Site, plan: Restructuring) -> LoopRecord:
    """A loop that has threads of its own keeps them: they run whenever the new order declines."""
    if site.id in plan.sites:
        record = replace(record, transformations=plan.transformations)
    if site.id == plan.sites[0]:
        record = replace(record, copies=(*record.copies, *packing_buffers(plan)))
    if record.decision == "serial" and site.id in plan.shared:
        verdict: Status = "proved" if record.verdict == "proved" else "guarded"
        threaded = replace(record, decision="parallel", pragma="omp parallel for", reason=None)
        return replace(threaded, verdict=verdict)
    if record.decision == "serial" and site.id in plan.waves:
        return replace(record, reason=_plain_reason("wavefront"))
    return record


def advised(records: Sequence[LoopRecord], advice: Sequence[Advice]) -> Sequence[LoopRecord]:
    """The records with their advice, if there is any."""
    return [
        replace(
            record,
            parallel_probability=each.parallel_probability,
            pattern=each.pattern,
            worth_profiling=each.worth_profiling and record.decision == "serial",
            profile=each.profile,
            likely_clauses=each.likely_clauses if record.verdict != "guarded" else (),
        )
        for record, each in zip(records, advice or [Advice()] * len(records), strict=True)
    ]


def record_unanalysed(unit: Unit, code: str, cause: str) -> tuple[LoopRecord, ...]:
    reason = _plain_reason(code, cause)
    return tuple(replace(_blank(site, "unknown"), reason=reason) for site in unit.sites)


def held_back(records: Iterable[LoopRecord], code: str, cause: str = "") -> tuple[LoopRecord, ...]:
    """The same loops in a file that is built without threads after all."""
    reason = _plain_reason(code, cause)
    return tuple(
        record
        if record.reason and record.reason.code not in ("inner-loop-chosen", "wavefront")
        else replace(record, decision="serial", pragma=None, reason=reason)
        for record in (
            replace(each, copies=(), transformations=(), offload=None) for each in records
        )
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
