"""Amends the records of a compile with what a link decided (passes/Linking/Decisions.h)."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

from irgraph.facts.names import short_name
from irgraph.facts.sites import Unit
from irgraph.facts.surveys import Survey, read_survey
from irgraph.report.kinds.ordered import refusal
from irgraph.report.obstacles import TOO_SMALL, is_dependence, listing, time_step, too_small
from irgraph.report.project import is_threaded
from irgraph.report.records import LoopRecord, Ordering, Reason, nothing_to_lift, plain_reason
from irgraph.report.wording import AWAITS_LINK, UNSEEN

_Place = tuple[str, int, int]
_NO_TEXT = Unit(())


class Entry(NamedTuple):
    """One copy of a source loop. It has no `survey` if a compile rewrote it for threads."""

    blank: LoopRecord
    survey: Survey | None
    is_nested: bool
    end: tuple[int, ...]

    @property
    def is_threaded(self) -> bool:
        return bool(self.survey and not self.survey.obstacle)


class LinkedFile(NamedTuple):
    """`source` is a base name. The loops that were `compiled` with threads come only on request."""

    source: str
    judged: Sequence[Entry]
    compiled: Sequence[Entry]
    seen: frozenset[str] = frozenset()  # the names that it uses, and whose code the link can read


class Link(NamedTuple):
    output: str
    files: Sequence[LinkedFile]

    def overrules(self, note: str) -> bool:
        """Whether a compile's note, which starts with its place, is on a loop with threads."""
        place = PurePath(note.partition(": ")[0]).name
        threaded = (entry for file in self.files for entry in file.judged if entry.is_threaded)
        return any(place == "{}:{}:{}".format(*_place(entry.blank)) for entry in threaded)


def read_link(output: str, files: Iterable[Mapping[str, Any]]) -> Link:
    def entries(file: Mapping[str, Any], key: str) -> list[Entry]:
        return list(map(_entry, file.get(key, ())))

    return Link(
        output,
        [
            LinkedFile(
                _name(it["source"]),
                entries(it, "loops"),
                entries(it, "compiled"),
                frozenset(_last_name(short_name(each)) for each in it.get("seen", ())),
            )
            for it in files
        ],
    )


def assigned(
    files: Iterable[LinkedFile], known: Mapping[str, Sequence[LoopRecord]]
) -> dict[str, Sequence[LoopRecord]]:
    """The records of each file after the link, under its name in `known` or else its base name."""
    result: dict[str, Sequence[LoopRecord]] = {}
    threading = frozenset(it.function for each in known.values() for it in each if is_threaded(it))
    for file in files:
        places = {_place(entry.blank) for entry in file.judged}
        # Sources in several folders may share a base name.
        fitting = [
            name
            for name, records in known.items()
            if PurePath(name).name == file.source and places <= set(map(_place, records))
        ]
        if len(fitting) > 1:
            functions = {entry.blank.function for entry in (*file.judged, *file.compiled)}
            fitting.sort(key=lambda it: (_lacking(functions, known[it]), it in result))
        if fitting:
            result[fitting[0]] = _amended(
                result.get(fitting[0], known[fitting[0]]), file, threading
            )
        elif records := _listed(file):
            result[file.source] = [*result.get(file.source, ()), *records]
    return result


def settled_record(record: LoopRecord) -> LoopRecord:
    """After the link, also one that did not judge its file."""
    if not record.reason:
        return record
    obstacles = tuple(map(_settled, record.obstacles))
    return replace(record, reason=obstacles[0], obstacles=obstacles)


def _settled(reason: Reason) -> Reason:
    return replace(reason, remedy=reason.remedy.removeprefix(AWAITS_LINK))


def _name(digits: str) -> str:
    return os.fsdecode(bytes.fromhex(digits))


def _entry(logged: Mapping[str, Any]) -> Entry:
    file, function = _name(logged["file"]), short_name(logged.get("function", ""))
    blank = LoopRecord(file, logged["line"], logged.get("column", 1), function, "unknown")
    blank = replace(blank, recursion="writes" in logged)
    survey = read_survey(logged) if "effects" in logged or "obstacle" in logged else None
    return Entry(blank, survey, "nested" in logged, tuple(logged.get("end", ())))


def _place(record: LoopRecord) -> _Place:
    return PurePath(record.file).name, record.line, record.column


def _lacking(functions: Iterable[str], records: Sequence[LoopRecord]) -> int:
    return sum(all(name not in record.function for record in records) for name in functions)


def _listed(file: LinkedFile) -> Sequence[LoopRecord]:
    """With no report of the compile, only the loops that the object and the link tell of."""
    unseen = plain_reason(UNSEEN[0], "a function of another file")
    records = {_place(it.blank): replace(it.blank, reason=unseen) for it in file.judged}
    for entry in file.compiled:
        own = entry.blank
        pragma = None if own.recursion else "omp parallel for"
        records[_place(own)] = (
            _threaded(own, entry.survey)
            if entry.survey
            else replace(own, verdict="guarded", decision="parallel", pragma=pragma)
        )
    return _amended([records[place] for place in sorted(records)], file)


def _amended(
    records: Sequence[LoopRecord], file: LinkedFile, threading: frozenset[str] = frozenset()
) -> Sequence[LoopRecord]:
    """`threading` names the program's functions that have a threaded loop."""
    copies: dict[_Place, list[Entry]] = {}
    for entry in file.judged:
        copies.setdefault(_place(entry.blank), []).append(entry)
    threaded = [entry for entry in file.judged if entry.is_threaded]

    def amend(record: LoopRecord) -> LoopRecord:
        own = copies.get(_place(record), [])
        surveys = [entry.survey for entry in own if entry.survey]
        if accepted := [survey for survey in surveys if not survey.obstacle]:
            return _threaded(record, accepted[0]) if record.reason or record.ordered else record
        is_covered = bool(own) and not surveys
        if not (record.reason or (record.ordered and is_covered)):
            return record
        bare = replace(record, reason=None, ordered=None, not_ordered=None, worth_profiling=False)
        if any(_encloses(entry, record) for entry in threaded):
            return replace(bare, decision="nested")
        if is_covered:
            return replace(bare, decision="serial", reason=plain_reason("caller-threaded"))
        if not record.reason:
            return record
        if _seems_time_step(record, surveys, file.seen, threading):
            others = (it for it in record.obstacles if not _calls(it, file.seen))
            return time_step(record, [it for it in others if it.code != "inner-loop-chosen"])
        return _refused(record, surveys, file.seen)

    return list(map(amend, records))


def _encloses(outer: Entry, record: LoopRecord) -> bool:
    file, *start = _place(outer.blank)
    return _place(record)[0] == file and tuple(start) < (record.line, record.column) < outer.end


def _threaded(record: LoopRecord, survey: Survey) -> LoopRecord:
    code = record.reason.code if record.reason else UNSEEN[0]
    obstacle = record.ordered.obstacle if record.ordered else code
    return replace(
        record,
        decision="parallel",
        reason=None,
        ordered=Ordering(survey.effects, round(survey.serial_share, 3), obstacle),
        not_ordered=None,
        worth_profiling=False,
    )


def _seems_time_step(
    record: LoopRecord, surveys: Sequence[Survey], seen: frozenset[str], threading: frozenset[str]
) -> bool:
    """With no dependence shown, a threaded loop in one of many callees is too little to go by."""
    calls = sum(_calls(it, seen) for it in record.obstacles)
    threaded = sum(_calls(it, seen & threading) for it in record.obstacles)
    if not threaded or any(map(is_dependence, record.obstacles)):
        return threaded > 0
    is_too_large = any(it.obstacle and it.obstacle.code == "analysis-limit" for it in surveys)
    return 2 * threaded > calls and not is_too_large


def _refused(record: LoopRecord, surveys: Sequence[Survey], seen: Collection[str]) -> LoopRecord:
    """The calls that the link saw into are no obstacles. What it found there takes their place."""

    def settled(reason: Reason) -> Reason:
        return replace(reason, remedy="") if _calls(reason, seen) else _settled(reason)

    found = refusal(_NO_TEXT, surveys[0]) if surveys else None
    if not found:
        second = record.not_ordered and settled(record.not_ordered)
        unseen = [it for it in record.obstacles if not _calls(it, seen)]
        return listing(record, list(map(settled, unseen or record.obstacles)), second)
    # The limit is on the size of the callees, which no change to the loop would shrink.
    found = replace(found, remedy="") if found.code == "analysis-limit" else settled(found)

    def is_found(reason: Reason) -> bool:
        return reason.code == found.code and _last_name(reason.subject) == _last_name(found.subject)

    def is_seen(reason: Reason) -> bool:
        return _calls(reason, {*seen, ""}) and not is_found(reason)

    calls = [reason for reason in record.obstacles if is_seen(reason)]
    left = [settled(reason) for reason in record.obstacles if not is_seen(reason)]
    if found.code in TOO_SMALL:
        return too_small(record, left, found)
    if nothing_to_lift(record):
        return listing(record, left, None)
    first = [it for it in left if is_dependence(it) or it.code == "lent-variable" or is_found(it)]
    if calls and not any(map(is_found, left)):
        notes = tuple(note for call in calls for note in call.notes[:1])
        first.append(replace(found, notes=notes))
    return listing(record, list(dict.fromkeys([*first, *left])), found)


def _calls(reason: Reason, functions: Collection[str]) -> bool:
    """A call through a pointer has an empty name."""
    return reason.code in UNSEEN and _last_name(reason.subject) in functions


def _last_name(name: str) -> str:
    """A compile names a function without its class or namespace."""
    return name.rpartition("::")[2]
