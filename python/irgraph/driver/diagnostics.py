"""What pcc adds after a build: notes, remarks, dependencies, optimisation records and a report."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from irgraph.compiler.outcome import Outcome
from irgraph.compiler.tuning import tuning_file
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import Options
from irgraph.support.process import say

if TYPE_CHECKING:
    from irgraph.report.linked import Link
    from irgraph.report.records import LoopRecord

_COLOURS = {
    **dict.fromkeys(("-fcolor-diagnostics", "-fdiagnostics-color"), True),
    **dict.fromkeys(("-fno-color-diagnostics", "-fno-diagnostics-color"), False),
    "-fdiagnostics-color=always": True,
    "-fdiagnostics-color=never": False,
    "-fdiagnostics-color=auto": None,
}
_MESSAGE = re.compile(r"^(.*?: )(remark|note): (.*)$", re.MULTILINE)


def emit_diagnostics(
    program: str, options: Options, pairs: Sequence[tuple[Job, Outcome]], link: Link | None
) -> None:
    notes = (note for _, outcome in pairs for note in outcome.notes)
    notes = (note for note in notes if not (link and link.overrules(note)))
    lines = [f"{program}: note: {note}" for note in dict.fromkeys(notes)]
    records = {job.source: outcome.records for job, outcome in pairs}
    if link and (options.remark_threaded or options.remark_serial):
        from irgraph.report.linked import assigned

        # The compiles of other commands have had their own remarks.
        records |= assigned((file._replace(compiled=()) for file in link.files), records)
    for job, outcome in pairs:
        lines += _complaints(program, options, job, outcome)
        lines += _remarks(options, records.pop(job.source, outcome.records))
    lines += (line for some in records.values() for line in _remarks(options, some))
    if text := "\n".join(lines):
        say(_MESSAGE.sub(_as_clang_colours, text) if _wants_colour(options) else text)
    for job, outcome in pairs:
        if outcome.has_loops and options.parallelize and job.value("-dependency-file"):
            add_tuning_file(job)
        if job.value("-opt-record-file"):
            from irgraph.driver.optimisation_record import add_remarks

            add_remarks(job, outcome)
    if options.report:
        from irgraph.driver.reporting import save_report

        save_report(options.report, [(job, outcome.records) for job, outcome in pairs], link)


def _complaints(program: str, options: Options, job: Job, outcome: Outcome) -> Iterator[str]:
    name = "<stdin>" if job.source == "-" else job.source
    obstacles = (each.offload.obstacle for each in outcome.records if each.offload)
    if outcome.complaint and options.parallelize:
        yield f"{program}: note: {name} is built without threads: {outcome.complaint}"
    elif obstacle := next(filter(None, obstacles), None):
        yield f"{program}: note: {name} is built without offloading: {obstacle}"


def _remarks(options: Options, records: Sequence[LoopRecord]) -> Iterator[str]:
    if not (options.remark_threaded or options.remark_serial):
        return
    from irgraph.report.remarks import remark, resident_remark, restructured_remark

    for record in records:
        if options.remark_threaded and record.offload and record.offload.data:
            yield resident_remark(record)
        if options.remark_threaded and record.transformations:
            yield restructured_remark(record)
        if options.remark_serial if record.decision == "serial" else options.remark_threaded:
            yield remark(record)


def _wants_colour(options: Options) -> bool:
    words = options.words
    asked = next((_COLOURS[word] for word in reversed(words) if word in _COLOURS), None)
    if asked is not None:
        return asked
    is_dumb = os.environ.get("TERM", "dumb") == "dumb"
    return os.isatty(2) and not is_dumb and not os.environ.get("NO_COLOR")


def _as_clang_colours(match: re.Match[str]) -> str:
    place, kind, message = match.groups()
    if kind == "note":
        return f"\33[1m{place}\33[0;1;36mnote: \33[0m{message}"
    return f"\33[1m{place}\33[0;1;34mremark: \33[0;1m{message}\33[0m"


def add_tuning_file(job: Job) -> None:
    """List it as a dependency. clang's -fdepfile-entry would put it where tools seek the source."""
    tuning, listed = tuning_file(job.source), Path(job.value("-dependency-file") or "-")
    if str(listed) == "-" or listed.is_symlink() or not (listed.is_file() and tuning.is_file()):
        return
    name = re.sub(rb"(\\*)([ #])", rb"\1\1\\\2", os.fsencode(tuning)).replace(b"$", b"$$")
    rule, rest = re.split(rb"(?<!\\)\n", listed.read_bytes(), maxsplit=1)
    # With an empty rule of its own, make goes on when the file has been deleted.
    listed.write_bytes(b"%s \\\n  %s\n%s%s:\n" % (rule, name, rest, name))
