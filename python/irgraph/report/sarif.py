"""A project's loops as a SARIF 2.1.0 log, for code-scanning services and editors."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from irgraph import VERSION
from irgraph.facts.reasons import REASONS, Wording
from irgraph.report.blockers import is_blocked
from irgraph.report.project import Project
from irgraph.report.records import LoopRecord, Note, Reason
from irgraph.report.remarks import call_summary, remedy_summary, threaded_summary, told_obstacles
from irgraph.report.sources import SourceText, read_source, readable

_STANDARD = "https://docs.oasis-open.org/sarif/sarif/v2.1.0"
_SCHEMA = f"{_STANDARD}/errata01/os/schemas/sarif-schema-2.1.0.json"
SARIF_START = f'{{\n "$schema": "{_STANDARD}'
_ROOT = "SRCROOT"
# The rules of the loops that have no reason code.
_DECISIONS = {
    "parallel": "The loop is threaded",
    "target": "The loop is offloaded to a device",
    "nested": "The loop runs inside a threaded or offloaded loop",
}
_RULE_INDEX = {rule: index for index, rule in enumerate([*REASONS, *_DECISIONS])}

_Object = dict[str, Any]


def sarif_log(project: Project) -> str:
    read = cache(lambda file: read_source(Path(file)))
    root = _source_root(project)
    rules = [
        *(_rule(code, wording) for code, wording in REASONS.items()),
        *({"id": rule, "shortDescription": _message(text)} for rule, text in _DECISIONS.items()),
    ]
    run = {
        "tool": {"driver": {"name": "pcc", "version": VERSION, "rules": rules}},
        "invocations": [_invocation(project, root)],
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "utf16CodeUnits",
        "defaultEncoding": "utf-8",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(entry.record, root, read) for entry in project.entries],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _source_root(project: Project) -> Path:
    """Code-scanning services read relative paths from the repository's root."""

    def repository(folder: Path) -> Path | None:
        return next((it for it in (folder, *folder.parents) if (it / ".git").exists()), None)

    # Sources that a build generates may lie outside the repository.
    holding = Counter(filter(None, (repository(source.parent) for source in project.sources)))
    return repository(project.root) or max(holding, key=holding.__getitem__, default=project.root)


def _rule(code: str, wording: Wording) -> _Object:
    subject = wording.unnamed if wording.notes else "…"
    description = wording.message.format(subject=subject, detail="…")
    return {
        "id": code,
        "shortDescription": _message(f"Serial loop: {code.replace('-', ' ')}"),
        "fullDescription": _message(f"The loop is kept serial: {description}"),
        "help": _message(wording.remedy.format(subject=subject)),
        "defaultConfiguration": {"level": "note"},
    }


def _invocation(project: Project, root: Path) -> _Object:
    failures = [
        {
            "level": "error",
            "message": _message(complaint),
            "locations": [{"physicalLocation": _artifact(source, root)}],
        }
        for source, complaint in project.failures
    ]
    notes = [{"level": "note", "message": _message(note)} for note in project.notes]
    return {"executionSuccessful": not failures, "toolExecutionNotifications": failures + notes}


def _result(record: LoopRecord, root: Path, read: Callable[[str], SourceText]) -> _Object:
    def located(item: LoopRecord | Note) -> _Object:
        place = _artifact(Path(item.file), root)
        if item.line > 0:
            column = read(item.file).column(item.line, item.column)
            place["region"] = {"startLine": item.line, "startColumn": column}
        return {"physicalLocation": place}

    reason = record.reason
    rule = reason.code if reason else record.decision
    told = told_obstacles(record)
    advice = ". Also, ".join(map(_advice, told))
    text = f"loop kept serial: {advice}" if reason else threaded_summary(record)
    kind = "fail" if is_blocked(record) else "informational" if reason else "pass"
    function = {"fullyQualifiedName": readable(record.function), "kind": "function"}
    properties: _Object = {"verdict": record.verdict, "decision": record.decision}
    if record.obstacles:
        properties["obstacles"] = [each.code for each in record.obstacles]
    if record.profile:
        properties["workShare"] = record.profile.share
    return {
        "ruleId": rule,
        "ruleIndex": _RULE_INDEX[rule],
        "kind": kind,
        "level": "note" if kind == "fail" else "none",
        "message": _message(text),
        "locations": [located(record) | {"logicalLocations": [function]}],
        "relatedLocations": [
            {"id": number, **located(note), "message": _message(message)}
            for number, (note, message) in enumerate(_places(told), 1)
        ],
        "properties": properties,
    }


def _advice(reason: Reason) -> str:
    return f"{reason.message}. Next: {remedy_summary(reason)}" if reason.remedy else reason.message


def _places(reasons: Iterable[Reason]) -> Iterator[tuple[Note, str]]:
    for note in (note for reason in reasons for note in reason.notes):
        yield note, note.message
        yield from ((call, call_summary(call)) for call in reversed(note.calls))


def _artifact(path: Path, root: Path) -> _Object:
    if not path.is_relative_to(root):
        return {"artifactLocation": {"uri": path.as_uri()}}
    uri = quote(os.fsencode(path.relative_to(root)))
    return {"artifactLocation": {"uri": uri, "uriBaseId": _ROOT}}


def _message(text: str) -> _Object:
    """SARIF would take `{0}` for a placeholder, and `table[i](x)` for a link."""
    text = readable(text).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("[", "\\[").replace("]", "\\]") if "](" in text else text}
