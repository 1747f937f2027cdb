"""Whether suggestions hold together, and a text compiles with its parallel code turned on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.tools.suggest import libclang
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.findings import Findings, analyse
from irgraph.tools.suggest.mpi.installation import include_flags
from irgraph.tools.suggest.openmp.advice import is_known_wrong
from irgraph.tools.suggest.screening import is_for_loop, lines_of
from irgraph.tools.suggest.suggestion import Framework, Suggestion, inserted

_LIMIT_S = 60


def first_error(path: Path, text: bytes, flags: Sequence[str]) -> str | None:
    """In clang's words. A `.h` file may be C or C++."""
    error = _first_error(path, text, flags)
    if error and path.suffix == ".h" and not _first_error(path, text, ["-xc++", *flags]):
        return None
    return error


def together(
    path: Path, text: bytes, flags: Sequence[str], found: Sequence[Suggestion], findings: Findings
) -> tuple[list[Suggestion], Findings]:
    """Those that hold once all are added, and the findings on which that rests.

    A new call can change any value that a proof counted on, so the loops are analysed again.
    """
    calls = [each for each in found if each.framework is not Framework.OPENMP]
    if len(calls) in (0, len(found)):
        return list(found), findings
    document = Document(inserted(text, calls), cxx=libclang.is_cxx(path))
    findings = analyse(path, document.text, flags)
    proofs = {each.line: each.directive for each in findings.pragmas}

    def moved(line: int) -> int:
        return line + sum(len(it.directive.splitlines()) for it in calls if it.line <= line)

    kept = []
    for each in found:
        line = moved(each.line)
        if not is_for_loop(each):
            kept.append(each)
        elif any(moved(call.line) in lines_of(document, line)[1:] for call in calls):
            continue
        elif each.score < 1:
            kept += [each] * (not is_known_wrong(document, replace(each, line=line), findings))
        elif line in proofs:
            kept.append(replace(each, directive=proofs[line]))
    return kept, findings


def _first_error(path: Path, text: bytes, flags: Sequence[str]) -> str | None:
    words = [*flags, *include_flags()]

    def parse() -> str | None:
        return next(iter(libclang.errors(libclang.parse_strictly(path, text, words))), None)

    try:
        return isolated(parse, limit_s=_LIMIT_S)
    except IrgraphError as error:
        return f"with -fopenmp, {error}"
