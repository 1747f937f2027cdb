"""What became of each loop, as plain text and numbers. Reports and remarks are views of these."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from irgraph.facts.reasons import REASONS, classes_of
from irgraph.plan.plans import Ranked

if TYPE_CHECKING:
    from irgraph.facts.sites import Site, Unit
    from irgraph.facts.verdicts import Status
    from irgraph.plan.plans import Decision, Ranked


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
    subject: str = ""  # the variable, expression or function that `message` names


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


def nothing_to_lift(record: LoopRecord) -> Reason | None:
    """The obstacle for which the loop would stay serial without its others, and lose nothing."""
    return next((it for it in record.obstacles if "NothingToLift" in classes_of(it.code)), None)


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
            worth_profiling=each.worth_profiling and _is_in_doubt(record),
            profile=each.profile,
            likely_clauses=each.likely_clauses if record.verdict == "unknown" else (),
        )
        for record, each in zip(records, advice or [Advice()] * len(records), strict=True)
    ]


def _is_in_doubt(record: LoopRecord) -> bool:
    """Whether a profile could lift all that keeps it serial."""
    is_shown = any("ShowsDependence" in classes_of(it.code) for it in record.obstacles)
    return record.decision == "serial" and not (is_shown or nothing_to_lift(record))


def record_unanalysed(unit: Unit, code: str, cause: str) -> tuple[LoopRecord, ...]:
    reason = plain_reason(code, cause)
    return tuple(replace(blank_record(site, "unknown"), reason=reason) for site in unit.sites)


def held_back(records: Iterable[LoopRecord], code: str, cause: str = "") -> tuple[LoopRecord, ...]:
    """The same loops in a file that is built without threads after all."""
    reason, lost = plain_reason(code, cause), ("inner-loop-chosen", "wavefront")
    return tuple(
        replace(record, obstacles=tuple(it for it in record.obstacles if it.code not in lost))
        if record.reason and record.reason.code not in lost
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
