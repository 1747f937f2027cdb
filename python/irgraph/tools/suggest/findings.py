"""What the compiler's analysis proves of a text that need not be saved, or compile."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from irgraph.invocation.options import Options, parse_options
from irgraph.invocation.response_files import expand_response_files
from irgraph.report.choices import record_choices
from irgraph.report.explanation import outcome_lines
from irgraph.report.project import renamed
from irgraph.report.records import LoopRecord, Reason
from irgraph.report.remarks import told_obstacles
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.tools.project.build_options import without_outputs
from irgraph.tools.suggest.mpi.installation import include_flags
from irgraph.tools.suggest.suggestion import Framework, Suggestion

if TYPE_CHECKING:
    from irgraph.facts.verdicts import Status
    from irgraph.plan.plans import Decision
    from irgraph.tools.annotate.annotation import Annotation

_LIMIT_S = 120
_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_ONLY_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?([ \t]*)(?:/\*(?:(?!\*/).)*\*/[ \t]*)*")


@dataclass(frozen=True, slots=True)
class LoopFinding:
    """`line` and `column` are its keyword's, from 1, and the column counts bytes.

    It is parallel if `verdict` is `proved`, and behind a run-time check if that is `guarded`.
    `dependent` is proved too; `unknown` is not. It has `obstacles` exactly if it stays serial.
    """

    line: int
    column: int
    verdict: Status
    decision: Decision
    obstacles: tuple[Reason, ...] = ()
    outcome: str = ""  # what pcc does, if not that
    left_alone: str = ""  # why it has no portable pragma, though pcc would thread it


@dataclass(frozen=True, slots=True)
class Findings:
    """A pragma carries the guard that its loop needs, as an `if` clause."""

    loops: Sequence[LoopFinding] = ()
    pragmas: Sequence[Suggestion] = ()
    error: str | None = None
    wakes: bool = False  # -fopenmp turns on code that the text has already


def analyse(path: Path, text: bytes, flags: Sequence[str]) -> Findings:
    """As if `path` held `text`. `flags` may have `-fml-*` among them. It forks, for safety."""
    try:
        return isolated(partial(_analyse, path.absolute(), text, flags), limit_s=_LIMIT_S)
    except IrgraphError as error:
        return Findings(error=str(error))


def _analyse(path: Path, text: bytes, flags: Sequence[str]) -> Findings:
    from irgraph.tools.annotate.annotation import annotate_source
    from irgraph.tools.annotate.compiler import stand_in

    options = parse_options(flags)
    # A build through `mpicc` does not name the folder of `mpi.h`.
    mpi = [f"-idirafter{word[2:]}" for word in include_flags() if word.startswith("-I")]
    words = [*without_outputs(expand_response_files(options.clang_arguments)), *mpi]
    if path.suffix in _HEADERS and not any(word.startswith("-x") for word in words):
        words.append("-xc++")
    with stand_in(path, text) as (copy, beside):
        try:
            annotation = annotate_source(copy, [*beside, *words], "openmp", options)
        except IrgraphError as error:
            lines = str(error).replace(str(copy), str(path)).splitlines()
            return Findings(error=next((it for it in lines if "error: " in it), " ".join(lines)))
    pragmas = () if annotation.needs_its_lines else tuple(_pragmas(annotation))
    loops = tuple(_loops(annotation, options, str(copy), str(path)))
    return Findings(loops, pragmas, wakes=annotation.wakes)


def _records(annotation: Annotation, options: Options) -> Sequence[LoopRecord]:
    """Ordered plans are as the survey predicts them, since nothing is compiled."""
    from irgraph.compiler.diagnosing import diagnose
    from irgraph.legality.judging import Facts
    from irgraph.legality.surveying import survey_sites
    from irgraph.plan.ordered import with_ordered

    facts, forced = Facts(annotation.unit, annotation.bitcode), options.policy == "all"
    survey = partial(survey_sites, facts, heeds_bounds=not forced)
    choices = with_ordered(annotation.choices, survey, {}, forced=forced)
    return record_choices(facts.unit, choices, diagnose(facts, choices, options))


def _loops(annotation: Annotation, options: Options, copy: str, path: str) -> Iterator[LoopFinding]:
    refusals = {site.id: why for site, why in annotation.left_alone}
    for number, record in enumerate(_records(annotation, options)):
        if record.file != copy:
            continue
        yield LoopFinding(
            record.line,
            record.column,
            record.verdict,
            record.decision,
            told_obstacles(renamed(record, lambda file: path if file == copy else file)),
            "; ".join(outcome_lines(record)),
            refusals.get(number, ""),
        )


def _pragmas(annotation: Annotation) -> Iterator[Suggestion]:
    """Only for loops that start their line, since a suggestion goes in front of that."""
    lines = [b"", *annotation.original.splitlines()]
    for number, (directive,) in sorted(annotation.directives.items()):
        site = annotation.unit.sites[number]
        before = _ONLY_COMMENTS.fullmatch(lines[site.line][: site.column - 1])
        if before and not lines[site.line - 1].rstrip().endswith(b"\\"):
            pragma = "\n".join(directive.lines(before[1].decode()))
            yield Suggestion(site.line, Framework.OPENMP, pragma.encode("latin-1"))
