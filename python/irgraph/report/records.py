"""What became of each loop, as plain text and numbers. Reports and remarks are views of these."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from irgraph.facts.library import is_standard
from irgraph.facts.reasons import REASONS
from irgraph.plan.plans import Ranked

if TYPE_CHECKING:
    from irgraph.facts.sites import Site, Unit
    from irgraph.facts.verdicts import Obstacle, Status
    from irgraph.plan.plans import Decision, Ranked

# It comes before the remedy for a call into another file, until a link has had its chance.
AWAITS_LINK = "the link may still thread this loop, if pcc compiles that file too; otherwise "


@dataclass(frozen=True, slots=True)
class Note:
    """`calls` lead from the loop to a place in a callee, outermost first, each with its text."""

    file: str
    line: int
    column: int
    message: str
    calls: tuple[Note, ...] = ()


@dataclass(frozen=True, slots=True)
class Reason:
    """Why a loop is serial. `notes` point at the accesses or the call at fault.

    `remedy` is empty if none fits. `suffices` says whether the loop got threads when it was judged
    again under the remedy, and is None if that was not tried.
    """

    code: str
    message: str
    remedy: str
    notes: tuple[Note, ...] = ()
    suffices: bool | None = None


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
class PrivateCopy:
    """Memory beyond the serial program's. `bytes` is of one copy, or None until run time."""

    variable: str
    kind: Literal["scratch", "reduction", "packing"]
    bytes: int | None
    per: Literal["thread", "block"]


@dataclass(frozen=True, slots=True)
class Offload:
    """Of a loop in a nest that was chosen for a device. The `cpu_` fields hold without one."""

    built: bool  # the command named a device, so there are kernels
    data: str | None  # the pragma of a serial loop that keeps the arrays on the device
    cpu_decision: Decision
    cpu_pragma: str | None
    obstacle: str | None = None  # why the named device got no kernels, so the CPU's plan stands


@dataclass(frozen=True, slots=True)
class Ordering:
    """What a threaded loop keeps in order, and the estimated share of its work that this is.

    `obstacle` is the reason code for which its iterations could not run in any order.
    """

    effects: tuple[str, ...]
    serial_share: float
    obstacle: str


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
    obstacles: tuple[Reason, ...] = ()  # all that keeps it serial, starting with `reason`
    ranking: tuple[Ranked, ...] = ()
    copies: tuple[PrivateCopy, ...] = ()
    transformations: tuple[str, ...] = ()  # of the nest that starts here
    offload: Offload | None = None
    profile_resized: bool = False  # the profiled build had other constants
    ordered: Ordering | None = None
    not_ordered: Reason | None = None  # why keeping its effects in order did not get it threads
    recursion: bool = False  # it is no loop, but a function whose calls of itself were judged
    end_line: int | None = None
    end_column: int | None = None  # just past its text; a recursion has none
    # From an `Advice`, in a report only.
    parallel_probability: float | None = None
    pattern: str | None = None
    worth_profiling: bool = False
    profile: Seen | None = None
    likely_clauses: tuple[RankedClauses, ...] = ()
    # From `irgraph hotspots` only. Shares are of the run's time, from 0 to 1.
    share: float | None = None  # with inner loops and callees
    serial_share: float | None = None  # the part without threads that no inner loop accounts for
    ran_on_threads: bool | None = None  # its own iterations did, at least once
    refusal: str | None = None  # why the run time withheld its threads, in words

    def __post_init__(self) -> None:
        """Whoever sets or clears `reason` thereby sets or clears the list that it heads."""
        if self.obstacles[:1] != (chief := (self.reason,) if self.reason else ()):
            object.__setattr__(self, "obstacles", chief)


def made_parallel(record: LoopRecord, decision: Decision, pragma: str) -> LoopRecord:
    """For a loop that a plan's own proof shares out, whatever the loop's verdict was."""
    verdict: Status = "proved" if record.verdict == "proved" else "guarded"
    return replace(record, verdict=verdict, decision=decision, pragma=pragma, reason=None)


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
    reason = plain_reason(code, cause)
    return tuple(replace(blank_record(site, "unknown"), reason=reason) for site in unit.sites)


def held_back(records: Iterable[LoopRecord], code: str, cause: str = "") -> tuple[LoopRecord, ...]:
    """The same loops in a file that is built without threads after all."""
    reason = plain_reason(code, cause)
    return tuple(
        record
        if record.reason and record.reason.code not in ("inner-loop-chosen", "wavefront")
        else replace(record, decision="serial", pragma=None, reason=reason)
        for record in (
            replace(each, copies=(), transformations=(), offload=None, ordered=None)
            for each in records
        )
    )


def blank_record(site: Site, verdict: Status) -> LoopRecord:
    record = LoopRecord(site.file, site.line, site.column, site.function, verdict)
    *before, last = site.text.encode().splitlines() or [b""]
    column = len(last) + (1 if before else site.column)
    return replace(record, end_line=site.line + len(before), end_column=column)


def plain_reason(code: str, subject: str = "", detail: str = "") -> Reason:
    wording = REASONS[code]
    return Reason(
        code,
        wording.message.format(subject=subject, detail=detail),
        wording.remedy.format(subject=subject),
    )


def obstacle_reason(unit: Unit, obstacle: Obstacle) -> Reason:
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
    reason = replace(plain_reason(obstacle.code, subject, obstacle.detail), notes=tuple(notes))
    if obstacle.code == "unknown-call" and obstacle.subject and not is_standard(obstacle.subject):
        return replace(reason, remedy=AWAITS_LINK + reason.remedy)
    return reason


VERSION = 1
# By a field's name, the class of its value or of each of its items.
_CLASSES: dict[str, Any] = {
    "loops": LoopRecord,
    **dict.fromkeys(("reason", "obstacles", "not_ordered"), Reason),
    "ordered": Ordering,
    "ranking": Ranked,
    "copies": PrivateCopy,
    "offload": Offload,
    "likely_clauses": RankedClauses,
    "profile": Seen,
    "dependences": SeenDependence,
    **dict.fromkeys(("notes", "calls", "source", "sink"), Note),
}


def read_report(path: Path) -> tuple[LoopRecord, ...]:
    """Read a report that this version of pcc wrote."""
    return read_loops(json.loads(path.read_text())["loops"])


def read_loops(loops: Iterable[dict[str, Any]]) -> tuple[LoopRecord, ...]:
    return tuple(_read("loops", each) for each in loops)


def _read(field: str, value: Any) -> Any:
    if isinstance(value, dict):
        return _CLASSES[field](**{name: _read(name, each) for name, each in value.items()})
    return tuple(_read(field, each) for each in value) if isinstance(value, list | tuple) else value
