"""The JSON in the page: an index, read at once, and a part for each file, read when shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from irgraph.facts.reasons import classes_of
from irgraph.report.blockers import Blocker, is_blocked
from irgraph.report.explanation import (
    advice_lines,
    blocking_dependences,
    outcome_lines,
    profile_lines,
)
from irgraph.report.project import Entry, Project, renamed
from irgraph.report.records import LoopRecord, Note
from irgraph.report.remarks import ordered_summary
from irgraph.report.sources import SourceText, read_source, readable

_MOST_SEEN = 3
_UNITS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))

_Object = dict[str, Any]


def weight_text(weight: float, *, is_share: bool) -> str:
    if is_share:
        return f"{min(weight, 1):.1%}"
    rounded = float(f"{weight:.2g}")
    if rounded >= 1e15:
        return f"{rounded:.0e}"
    return next((f"{rounded / size:g}{unit}" for size, unit in _UNITS if rounded >= size), "0")


def page_data(
    project: Project, blockers: Sequence[Blocker], *, with_source: bool
) -> tuple[_Object, list[_Object]]:
    """The index has the loops from the heaviest down, and a loop's number is its place there."""
    weights, is_profiled = project.weights(), project.is_profiled
    entries = sorted(project.entries, key=lambda it: (-weights[it.key], -it.details.operations))
    read = cache(lambda file: read_source(Path(file)))
    name = cache(project.name)
    numbers = {file: number for number, file in enumerate(_shown_files(project))}
    files: list[_Object] = [
        {"lines": [line if with_source else "" for line in read(file).lines()], "loops": {}}
        for file in numbers
    ]
    blocker_of = {it.key: number for number, each in enumerate(blockers) for it in each.entries}

    def access(note: Note) -> _Object:
        return {
            "file": numbers.get(note.file),
            "name": name(note.file),
            "line": note.line,
            "column": read(note.file).column(note.line, note.column),
            "message": readable(note.message),
        }

    loops = []
    for number, entry in enumerate(entries):
        record, weight = entry.record, weights[entry.key]
        is_measured = weight or record.profile
        loops.append(
            _row(entry, read(record.file))
            | {"file": numbers[record.file], "blocker": blocker_of.get(entry.key), "weight": weight}
            | {"amount": weight_text(weight, is_share=is_profiled) if is_measured else ""}
        )
        files[numbers[record.file]]["loops"][number] = _particulars(entry, name, access)
    index = {"files": list(map(name, numbers)), "loops": loops, "profiled": is_profiled}
    return index, files


def _shown_files(project: Project) -> list[str]:
    """Those with loops, and the project's own files that hold an access at fault."""
    records = [entry.record for entry in project.entries]
    noted = {note.file for record in records for notes, _ in _groups(record) for note in notes}
    own = {file for file in noted if Path(file).is_relative_to(project.root)}
    return sorted(own | {record.file for record in records})


def _groups(record: LoopRecord) -> Iterator[tuple[Sequence[Note], str]]:
    """The places to mark. Two in a group get an arrow of that kind."""
    reason = record.reason
    if reason and reason.notes:
        kind = "shown" if record.verdict == "dependent" else "possible"
        yield reason.notes, "directed" if "Directed" in classes_of(reason.code) else kind
    if record.profile and not (reason and reason.code == "seen-dependence"):
        for seen in blocking_dependences(record.profile)[:_MOST_SEEN]:
            source = replace(seen.source, message=f"the profile saw {_quoted(seen.source)}")
            later = f"and then {_quoted(seen.sink)} in a later iteration"
            yield (source, replace(seen.sink, message=later)), "directed"


def _quoted(note: Note) -> str:
    return f"'{note.message}'" if note.message else "this access"


def _row(entry: Entry, text: SourceText) -> _Object:
    record, reason = entry.record, entry.record.reason
    how = ordered_summary(record.ordered) if record.ordered else record.pragma
    return {
        "line": record.line,
        "column": text.column(record.line, record.column),
        "last": entry.details.last_line,
        "function": readable(record.function),
        "verdict": record.verdict,
        "state": "blocked" if is_blocked(record) else record.decision,
        "code": reason.code if reason else "",
        "summary": readable(reason.message if reason else how or ""),
    }


def _particulars(
    entry: Entry, name: Callable[[str], str], access: Callable[[Note], _Object]
) -> _Object:
    record, sketch = renamed(entry.record, name), entry.details.sketch
    facts = list(outcome_lines(record))
    if entry.compiles > 1:
        facts.append(f"compiled {entry.compiles} times, and threaded in {entry.threaded} of them")
    seen = profile_lines(record, record.profile) if record.profile else ()
    return {
        "remedy": readable(record.reason.remedy) if record.reason else "",
        "groups": [
            {"arrow": arrow, "accesses": list(map(access, notes))}
            for notes, arrow in _groups(entry.record)
        ],
        "facts": list(map(readable, facts)),
        "profile": [readable(line.removeprefix("profile:").strip()) for line in seen],
        "advice": [*advice_lines(record), *["worth profiling"] * record.worth_profiling],
        "plans": [(ranked.plan, round(ranked.score, 2)) for ranked in record.ranking],
        "graph": sketch and (sketch.rows, sketch.edges, sketch.is_partial),
    }
