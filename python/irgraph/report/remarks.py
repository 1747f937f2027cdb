"""A loop's record as a remark in clang's format, which editors and build logs already parse."""

from irgraph.report.records import LoopRecord, Note, Ordering, Reason, nothing_to_lift

# By the effects of irgraph.facts.surveys. A stored report may have one of another release.
_EFFECTS = {
    "sum": "sums",
    "carried": "carried values",
    "store": "writes",
    "scatter": "scattered updates",
    "append": "appends",
    "output": "output",
    "head": "running state",
    "generator": "random numbers",
    "window": "writes",
    "exit": "exits",
    "cold-path": "rare paths",
    "allocation": "allocations",
    "other-file": "calls of other files",
}
_OUTLOOKS = {True: "; that is enough to get threads", False: "; that alone is not enough", None: ""}
_NOTHING_LOST = ("not-emitted", "caller-threaded", "wavefront")


def remark(record: LoopRecord) -> str:
    """The remark and its notes, one to a line."""
    here, reason = _place(record), record.reason
    if reason is None:
        return f"{here}: remark: {threaded_summary(record)} [-Rpass=ml-parallelize]"
    what = "recursive calls" if record.recursion else "loop"
    message = f"{what} kept serial: {reason.message} [{reason.code}] [-Rpass-missed=ml-parallelize]"
    notes = _notes(record, reason)
    for other in told_obstacles(record)[1:]:
        notes += [f"{here}: note: also, {other.message} [{other.code}]", *_notes(record, other)]
    if record.not_ordered:
        notes.append(f"{here}: note: {not_ordered_summary(record.not_ordered)}")
    return "\n".join([f"{here}: remark: {message}", *notes])


def overruled_promise(record: LoopRecord) -> str | None:
    """Why a loop under `#pragma pcc independent` is serial, unless it has nothing to gain."""
    reason = record.reason
    if reason is None or reason.code in _NOTHING_LOST:
        return None
    message = f"loop kept serial despite '#pragma pcc independent': {reason.message}"
    return "\n".join([f"{_place(record)}: {message} [{reason.code}]", *_notes(record, reason)])


def _notes(record: LoopRecord, reason: Reason) -> list[str]:
    lines = []
    for note in reason.notes:
        lines.append(f"{_place(note)}: note: {note.message}")
        lines += [f"{_place(call)}: note: {call_summary(call)}" for call in reversed(note.calls)]
    return lines + [f"{_place(record)}: note: {remedy_summary(reason)}"] * bool(reason.remedy)


def told_obstacles(record: LoopRecord) -> tuple[Reason, ...]:
    """Those after one with nothing to lift make no difference, so only the report lists them."""
    last = nothing_to_lift(record)
    return record.obstacles[: record.obstacles.index(last) + 1] if last else record.obstacles


def call_summary(call: Note) -> str:
    return f"reached through '{call.message}'"


def remedy_summary(reason: Reason) -> str:
    return reason.remedy + _OUTLOOKS[reason.suffices]


def not_ordered_summary(reason: Reason) -> str:
    return f"nor is it threaded with its effects in order: {reason.message} [{reason.code}]"


def ordered_summary(ordered: Ordering) -> str:
    *others, last = dict.fromkeys(_EFFECTS.get(it, it) for it in ordered.effects or ["effects"])
    effects = f"{', '.join(others)} and {last}" if others else last
    share = f"about {ordered.serial_share:.0%}" if ordered.serial_share >= 0.01 else "under 1%"
    return f"with its {effects} kept in order; {share} of its work stays serial"


def restructured_remark(record: LoopRecord) -> str:
    return f"{_place(record)}: remark: {restructured_summary(record)} [-Rpass=ml-parallelize]"


def resident_remark(record: LoopRecord) -> str:
    return f"{_place(record)}: remark: {resident_summary(record)} [-Rpass=ml-parallelize]"


def resident_summary(record: LoopRecord) -> str:
    assert record.offload
    return f"data stays on the device across this loop: {record.offload.data}"


def restructured_summary(record: LoopRecord) -> str:
    return f"nest restructured behind a run-time check: {', '.join(record.transformations)}"


def threaded_summary(record: LoopRecord) -> str:
    offload = record.offload if record.offload and not record.offload.obstacle else None
    if record.recursion:
        checks = ", with their accesses checked as they run" if record.verdict == "guarded" else ""
        return f"recursive calls threaded{checks}"
    if record.decision == "nested":
        spare = f", and gets the threads if that has few trips: {record.pragma}"
        around = "an offloaded" if offload else "a threaded"
        return f"loop runs inside {around} loop{spare if record.pragma else ''}"
    if offload:
        how = "offloaded behind a run-time check"
        if not offload.built:
            how = "fit for a device, but run on the CPU since no offload target is named"
        return f"loop {how}: {record.pragma}"
    if record.ordered:
        return f"loop threaded {ordered_summary(record.ordered)}"
    if record.verdict == "observed":
        sizes = " taken with other size constants" if record.profile_resized else ""
        return f"loop threaded on evidence, not proof, from a profile{sizes}: {record.pragma}"
    if record.verdict == "unknown":
        return f"loop threaded on the source's promise, not on proof: {record.pragma}"
    if record.verdict == "dependent":
        return f"loop threaded as a pipeline, each iteration behind the last: {record.pragma}"
    guard = " behind a run-time check" if record.verdict == "guarded" else ""
    return f"loop threaded{guard}: {record.pragma}"


def _place(item: LoopRecord | Note) -> str:
    return f"{item.file}:{item.line}:{item.column}"
