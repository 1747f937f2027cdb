"""Adds pcc's remarks to the YAML file of `-fsave-optimization-record`."""

import json
import re
from pathlib import Path

from irgraph.compiler.outcome import Outcome
from irgraph.facts.sites import Site
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import REMARK_NAME
from irgraph.report.records import LoopRecord
from irgraph.report.remarks import restructured_summary, threaded_summary


def add_remarks(job: Job, outcome: Outcome) -> None:
    path = Path(job.value("-opt-record-file") or "")
    is_yaml = (job.value("-opt-record-format") or "yaml") == "yaml"
    if not (is_yaml and path.is_file() and _selects(job.value("-opt-record-passes"))):
        return
    with path.open("a", encoding="utf-8", errors="replace") as file:
        for site, record in zip(outcome.sites, outcome.records, strict=False):
            if record.transformations:
                file.write(_entry("Passed", "Restructured", site, restructured_summary(record)))
            file.write(_decision(site, record))


def _selects(pattern: str | None) -> bool:
    try:
        return re.search(pattern or "", REMARK_NAME) is not None
    except re.error:  # LLVM's dialect is not quite Python's
        return False


def _decision(site: Site, record: LoopRecord) -> str:
    if reason := record.reason:
        return _entry("Missed", reason.code, site, f"loop kept serial: {reason.message}")
    return _entry("Passed", "Threaded", site, threaded_summary(record))


def _entry(kind: str, name: str, site: Site, message: str) -> str:
    function = site.symbols[0] if site.symbols else site.function
    return (
        f"--- !{kind}\n"
        f"Pass:            {REMARK_NAME}\n"
        f"Name:            {name}\n"
        f"DebugLoc:        {{ File: {_quoted(site.file)}, Line: {site.line},"
        f" Column: {site.column} }}\n"
        f"Function:        {_quoted(function)}\n"
        f"Args:\n  - String:          {_quoted(message)}\n...\n"
    )


def _quoted(text: str) -> str:
    """LLVM's own reader strips single quotes, but not double ones."""
    return "'{}'".format(text.replace("'", "''")) if text.isprintable() else json.dumps(text)
