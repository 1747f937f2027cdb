"""The JSON in the page: an index, read at once, and a part for each file, read when shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from irgraph.facts.reasons import REASONS, classes_of
from irgraph.report.blockers import Blocker
from irgraph.report.explanation import (
    advice_lines,
    blocking_dependences,
    outcome_lines,
    profile_lines,
)
from irgraph.report.project import Entry, Project, renamed
from irgraph.report.records import LoopRecord, Note, Reason
from irgraph.report.remarks import ordered_summary
from irgraph.report.sources import SourceText, read_source, readable
from irgraph.report.standings import Standings, State
from irgraph.report.weights import share_text

_MOST_SEEN = 3

_Object = dict[str, Any]


def reason_codes(record: LoopRecord) -> list[str]:
    return list(dict.fromkeys(each.code for each in record.obstacles))


def page_data(
    project: Project, standings: Standings, blockers: Sequence[Blocker], *, with_source: bool
) -> tuple[_Object, list[_Object]]:
    """The index has the loops from the heaviest down, and a loop's number is its place there."""
    weights = standings.weights
    entries = weights.heaviest_first(project.entries)
    read = cache(lambda file: read_source(Path(file)))
    name = cache(project.name)
    numbers = {file: number for number, file in enumerate(_shown_files(project))}
    files: list[_Object] = [
        {"lines": [line if with_source else "" for line in read(file).lines()], "loops": {}}
        for file in numbers
    ]

    def access(note: Note) -> _Object:
        return {
            "file": numbers.get(note.file),
            "name": name(note.file),
            "line": note.line,
            "column": read(note.file).column(note.line, note.column),
            "message": readable(note.message),
            "calls": list(map(access, reversed(note.calls))),
        }

    loops = []
    for number, entry in enumerate(entries):
        record, weight = entry.record, weights[entry]
        loops.append(
            _row(entry, standings.states[entry.key], read(record.file))
            | {"file": numbers[record.file], "weight": weight}
            | {"amount": weights.text(weight) if weight else ""}
        )
        files[numbers[record.file]]["loops"][number] = _particulars(entry, name, access)
    number_of = {entry.key: number for number, entry in enumerate(entries)}
    foremost = standings.foremost()
    return {
        "files": list(map(name, numbers)),
        "loops": loops,
        "basis": weights.basis,
        "opening": number_of[foremost.key] if foremost else 0,
        "cards": [[number_of[it.key] for it in each.entries] for each in blockers],
    }, files


def _shown_files(project: Project) -> list[str]:
    """Those with loops, and the project's own files that hold an access or a call at fault."""
    records = [entry.record for entry in project.entries]
    notes = [note for record in records for each in record.obstacles for note in each.notes]
    notes += [note for record in records for pair in _seen_pairs(record) for note in pair]
    noted = {place.file for note in notes for place in (note, *note.calls)}
    own = {file for file in noted if Path(file).is_relative_to(project.root)}
    return sorted(own | {record.file for record in records})


def _seen_pairs(record: LoopRecord) -> Iterator[tuple[Note, Note]]:
    """The ends of the dependences that a profile saw, unless an obstacle has them already."""
    if record.profile and "seen-dependence" not in reason_codes(record):
        for seen in blocking_dependences(record.profile)[:_MOST_SEEN]:
            source = replace(seen.source, message=f"the profile saw {_quoted(seen.source)}")
            later = f"and then {_quoted(seen.sink)} in a later iteration"
            yield source, replace(seen.sink, message=later)


def _quoted(note: Note) -> str:
    return f"'{note.message}'" if note.message else "this access"


def _row(entry: Entry, state: State, text: SourceText) -> _Object:
    record, reason = entry.record, entry.record.reason
    how = ordered_summary(record.ordered) if record.ordered else record.pragma
    return {
        "line": record.line,
        "column": text.column(record.line, record.column),
        "ordinal": entry.key.ordinal,
        "last": record.end_line or record.line,
        "function": readable(record.function),
        "verdict": record.verdict,
        "state": state,
        "label": _label(record, state),
        "codes": reason_codes(record),
        "summary": readable(reason.message if reason else how or ""),
    }


def _label(record: LoopRecord, state: State) -> str:
    """What the list says of a loop, if there is more to say than its state."""
    if state == "parallel" and record.share and not record.ran_on_threads:
        return "threads unused"
    if state in ("parallel", "blocked", "serial") and record.reason:
        return record.reason.code
    if state == "parallel" and record.recursion:
        return "tasks"
    return "ordered" if state == "parallel" and record.ordered else ""


def _arrow(code: str) -> str | None:
    """The kind of arrow between an obstacle's notes, if they are the two ends of a dependence."""
    if code not in REASONS or len(REASONS[code].notes) != 2:
        return None
    classes = classes_of(code)
    kind = "shown" if "ShowsDependence" in classes else "possible"
    return "directed" if "Directed" in classes else kind


def _obstacle(reason: Reason, access: Callable[[Note], _Object]) -> _Object:
    return {
        "code": reason.code,
        "message": readable(reason.message),
        "remedy": readable(reason.remedy),
        "suffices": reason.suffices,
        "arrow": _arrow(reason.code),
        "accesses": list(map(access, reason.notes)),
    }


def _measured_lines(record: LoopRecord) -> Iterator[str]:
    if record.share == 0:
        yield "no sample fell in this loop"
    if not record.share:
        return
    if record.serial_share:
        yield f"{share_text(record.serial_share)} of the time is its own work without threads"
    why = f": {readable(record.refusal)}" if record.refusal else ""
    if record.ran_on_threads:
        yield f"it ran on threads, but not every time{why}" if why else "it ran on threads"
    elif why or record.decision == "parallel":
        yield f"it did not run on threads{why}"


def _particulars(
    entry: Entry, name: Callable[[str], str], access: Callable[[Note], _Object]
) -> _Object:
    record, sketch = renamed(entry.record, name), entry.details.sketch
    facts = list(outcome_lines(record))
    if entry.compiles > 1:
        facts.append(f"compiled {entry.compiles} times, and threaded in {entry.threaded} of them")
    seen = profile_lines(record, record.profile) if record.profile else ()
    return {
        "obstacles": [_obstacle(each, access) for each in entry.record.obstacles],
        "seen": [
            {"arrow": "directed", "accesses": list(map(access, pair))}
            for pair in _seen_pairs(entry.record)
        ],
        "measured": list(_measured_lines(record)),
        "facts": list(map(readable, facts)),
        "profile": [readable(line.removeprefix("profile:").strip()) for line in seen],
        "advice": [*advice_lines(record), *["worth profiling"] * record.worth_profiling],
        "plans": [(ranked.plan, round(ranked.score, 2)) for ranked in record.ranking],
        "graph": sketch and (sketch.rows, sketch.edges, sketch.is_partial),
    }
