"""The words in which `irgraph explain` gives outcomes, advice and a profile's findings."""

from collections.abc import Iterator, Sequence

from irgraph.report.records import LoopRecord, Note, Reason, Seen, SeenDependence
from irgraph.report.remarks import (
    call_summary,
    not_ordered_summary,
    remedy_summary,
    resident_summary,
    restructured_summary,
    threaded_summary,
)

_KINDS = {"raw": "read after write", "war": "write after read", "waw": "write after write"}
_PATTERNS = {"stencil": "stencil or wavefront"}
_LIKELY = 0.5
_RARE = 0.1
# Dependences that a clause removes.
_REMOVABLE = {
    "reduction": "reduced",
    "induction": "stepped by a fixed amount",
    "written-first": "written anew by each iteration",
}


def is_unproved(record: LoopRecord) -> bool:
    """Whether analysis has shown neither independence nor a dependence, or a profile might help."""
    return (record.verdict == "unknown" and not record.ordered) or record.worth_profiling


def obstacle_lines(reasons: Sequence[Reason], file: str) -> Iterator[tuple[int, str, str]]:
    """Each line's depth, label and words. A place in `file` is given by its line alone."""

    def place(note: Note) -> str:
        return f"line {note.line}:" if note.file == file else f"{note.file}:{note.line}:"

    for number, reason in enumerate(reasons):
        yield 0, "also:" if number else "", f"{reason.message} [{reason.code}]"
        for note in reason.notes:
            yield 1, place(note), note.message
            yield from ((2, place(call), call_summary(call)) for call in reversed(note.calls))
        if reason.remedy:
            yield 0, "next:", remedy_summary(reason)


def outcome_lines(record: LoopRecord) -> Iterator[str]:
    """What was done to the loop."""
    if not record.reason and record.decision != "nested":
        yield threaded_summary(record)
    if record.not_ordered:
        yield not_ordered_summary(record.not_ordered)
    if offload := record.offload:
        if offload.data:
            yield resident_summary(record)
        if offload.obstacle:
            yield f"not offloaded: {offload.obstacle}"
        elif offload.cpu_pragma:
            yield f"without a device: {offload.cpu_pragma}"
    if record.transformations:
        yield restructured_summary(record)


def advice_lines(record: LoopRecord) -> Iterator[str]:
    """MV-GNN's card shows it to be reliable only on a loop that a profile saw repeat.

    That of the clause model shows no such case, so only the report has its guesses.
    """
    probability, is_open = record.parallel_probability, is_unproved(record)
    is_reliable = record.profile is not None and record.profile.longest > 1
    if probability is not None and is_reliable and (is_open or record.verdict == "observed"):
        name = record.pattern if probability >= _LIKELY else None
        pattern = f", {_PATTERNS.get(name, name)}" if name else ""
        yield f"model: parallel with probability {probability:.2f}{pattern}"


def ranking_lines(records: Sequence[LoopRecord]) -> Iterator[str]:
    """With no profile, the model's probabilities are fit only to put loops in order."""
    hopeful = [each for each in records if each.worth_profiling]
    if not hopeful:
        return
    yield "Unproved loops that are worth profiling, likeliest first:"
    for each in sorted(hopeful, key=lambda each: -(each.parallel_probability or 0)):
        yield f"  {each.file}:{each.line}:{each.column} in {each.function}"
    yield "To profile, build with -fml-profile-generate=DIR and run the program; then build"
    yield "with -fml-profile-use=DIR -fml-parallelize=observed."


def evidence_lines(records: Sequence[LoopRecord]) -> Iterator[str]:
    """The unproved loops against which the profile has nothing."""
    in_one_file = len({each.file for each in records}) == 1
    clear = [
        str(each.line) if in_one_file else f"{each.file}:{each.line}"
        for each in records
        if each.verdict == "unknown" and each.profile and _is_clear(each.profile)
    ]
    if clear:
        loops = (
            f"loop on line {clear[0]}" if len(clear) == 1 else f"loops on lines {', '.join(clear)}"
        )
        yield f"The profile saw no dependence that a clause would leave in the unproved {loops}."
        yield "Add -fml-parallelize=observed, here or to the build, to weigh that evidence."


def _is_clear(seen: Seen) -> bool:
    removable = all(each.role in _REMOVABLE for each in seen.dependences)
    return seen.longest > 1 and removable and not seen.unseen


def blocking_dependences(seen: Seen) -> list[SeenDependence]:
    """Those that no clause removes. A variable's flow speaks for its other kinds."""
    blocking = [each for each in seen.dependences if each.role not in _REMOVABLE]
    flowing = {each.variable for each in blocking if each.kind == "raw"}
    return [each for each in blocking if each.kind == "raw" or each.variable not in flowing]


def profile_lines(record: LoopRecord, seen: Seen) -> Iterator[str]:
    if seen.entries == 1:
        trips = f"ran once, for {_count(seen.iterations, 'iteration')}"
    else:
        trips = (
            f"ran {seen.entries:,} times, for {seen.iterations / seen.entries:,.1f} iterations"
            f" on average and {seen.longest:,} at most"
        )
    yield f"profile: {seen.share:.1%} of the estimated work; {trips}"
    blocking = blocking_dependences(seen)
    for each in blocking:
        yield f"  {_dependence(each, record.file)}"
    for role, words in _REMOVABLE.items():
        names = {each.variable for each in seen.dependences if each.role == role} - {""}
        if names:
            yield f"  {words}: " + ", ".join(f"'{name}'" for name in sorted(names))
    # An update that only some iterations repeat is a collision, which the user may not expect.
    for each in seen.dependences:
        is_rare = each.count < _RARE * seen.iterations
        if (each.role, each.kind) == ("reduction", "raw") and is_rare:
            yield f"  {_dependence(each, record.file)}"
    if seen.unseen:
        names_unseen = ", ".join(f"'{name}'" for name in seen.unseen)
        yield f"  cannot see into {names_unseen}, so the iterations may depend on each other"
    elif not blocking and seen.longest > 1:
        other = "other " * any(each.variable for each in seen.dependences)
        yield f"  no {other}dependence between iterations was seen"


def _dependence(seen: SeenDependence, file: str) -> str:
    subject = f" on '{seen.variable}'" if seen.variable else ""
    ends = f"{_access(seen.source, file)}, then {_access(seen.sink, file)}"
    return f"{_KINDS[seen.kind]}{subject}, {_count(seen.count, 'time')}: {ends}"


def _access(note: Note, file: str) -> str:
    place = f"line {note.line}" if note.file == file else f"{note.file}:{note.line}"
    return f"'{note.message}' at {place}" if note.message else place


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
