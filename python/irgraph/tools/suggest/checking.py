"""The checks that suggestions must pass: that they hold together, parse, and may be written."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.suggest import libclang
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.findings import Findings, analyse
from irgraph.tools.suggest.frameworks import mentioned
from irgraph.tools.suggest.libclang import is_cxx
from irgraph.tools.suggest.mpi.blocks import Statement, Who
from irgraph.tools.suggest.mpi.flow import RANK, SIZE, Flow, Program
from irgraph.tools.suggest.mpi.installation import include_flags
from irgraph.tools.suggest.mpi.needs import EXITS
from irgraph.tools.suggest.mpi.rules import survey
from irgraph.tools.suggest.mpi.trial import trial
from irgraph.tools.suggest.mpi.variables import Access
from irgraph.tools.suggest.openmp.advice import is_known_wrong
from irgraph.tools.suggest.screening import is_for_loop, lines_of
from irgraph.tools.suggest.suggestion import Framework, Suggestion, inserted

_LIMIT_S = 60
NO_LIMIT = 0
_MAIN = re.compile(rb"\bint\s+main\s*\(")
_MPI_CALL = re.compile(rb"\bMPI_[A-Z][a-z_]+\s*\(")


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


def writable(
    source: Path,
    text: bytes,
    found: Sequence[Suggestion],
    frameworks: Sequence[Framework],
    *,
    unproved: bool,
) -> list[Suggestion]:
    """What `--apply` may write. Notes name the rest."""

    def obstacle(each: Suggestion) -> str | None:
        if each.framework is Framework.OPENMP:
            return None if unproved or each.score == 1 else "unproved pragmas need --min-score"
        if each.framework not in frameworks:
            return f"these calls need --framework {each.framework}"
        if each.framework is Framework.MPI and not splits():
            return "the program does not split its work among MPI ranks"
        return None

    splits = cache(lambda: isolated(partial(splits_work, source, text), limit_s=NO_LIMIT))
    for why, count in Counter(filter(None, map(obstacle, found))).items():
        say(f"{source}: note: {count} not added, since {why}")
    return [each for each in found if not obstacle(each)]


def passes_trial(
    source: Path, text: bytes, found: Sequence[Suggestion], compilation: Compilation, limit_s: float
) -> bool:
    """Whether the result prints the same on any number of ranks, and without its new pragmas."""
    calls = [each for each in found if each.framework is not Framework.OPENMP]
    changed, has_pragmas = inserted(text, found), len(calls) < len(found)
    run = partial(trial, compilation.source, limit_s=limit_s)
    flags = [*compilation.flags, *["-fopenmp"] * has_pragmas]
    result = run(changed, flags, one_rank=Framework.MPI not in mentioned(changed))
    say("\n".join(f"{source}: {line}" for line in result.report()))
    if not result.finished:
        raise IrgraphError(f"the trial failed; {source} is left as it is")
    if has_pragmas:
        is_same = result.prints_like(run(inserted(text, calls), flags, one_rank=True))
        say(f"{source}: the output {'is the same' if is_same else 'differs'} without the pragmas")
        return is_same and not result.outputs_differ
    return not result.outputs_differ


def lacks_init(text: bytes, found: Sequence[Suggestion]) -> bool:
    """A file without `main`, or with calls of its own, may start MPI somewhere else."""
    calls = b" ".join(each.directive for each in found if each.framework is Framework.MPI)
    is_due = calls and _MAIN.search(text) and not _MPI_CALL.search(text)
    return bool(is_due) and b"MPI_Init" not in calls


def check_parses(
    path: Path, text: bytes, found: Sequence[Suggestion], flags: Sequence[str]
) -> None:
    """Adding `mpi.h` may mend a file. A call that does so only hides what was left unwritten."""
    headers = [each for each in found if each.directive.startswith(b"#include")]
    if (error := first_error(path, text, flags)) and (
        not headers or first_error(path, inserted(text, headers), flags)
    ):
        raise IrgraphError(f"{path} is left as it is, since it does not parse: {error}")
    if found and (error := first_error(path, inserted(text, found), flags)):
        raise IrgraphError(f"{path} is left as it is, since the result would not parse: {error}")


def say(message: str) -> None:
    print(message, file=sys.stderr)


_MOVES_DATA = re.compile(
    rb"MPI_\w*?(send|recv|bcast|reduce|scatter|gather|alltoall|scan)\w*|MPI_(Put|Get|File_open)",
    re.I,
)
_PRINTS = re.compile(rb"f?printf|f?puts|print(ln)?|c(out|err|log)")


def splits_work(path: Path, text: bytes) -> bool:
    """It does if it passes messages already, or if the rank or the size steers its work."""
    program, _ = survey(text, is_cxx(path))
    if any(map(_MOVES_DATA.fullmatch, program.document.names)):
        return True
    flows = program.flows.values()
    return _has_rank(program) and any(_splits(it, each) for it in flows for each in it.statements)


def _has_rank(program: Program) -> bool:
    """In a serial program, a lone `int id = 0` or a parameter `rank` is no rank of MPI's."""
    has_size = SIZE in program.roles.values()
    is_library = b"main" not in program.flows and b"mpi" in program.document.text.lower()
    return any(
        is_library
        if each.is_parameter
        else has_size or not (each.initial and each in program.unasked)
        for each, role in program.roles.items()
        if role == RANK
    )


def _splits(flow: Flow, statement: Statement) -> bool:
    if statement.first in EXITS or statement.first.startswith(b"MPI_"):
        return False
    reads = [use for use in flow.own[statement] if use.access is Access.READ]
    # If it is passed to a parameter that then has its role, the callee's statements tell.
    kept = (use for use in reads if flow.program.parameter_for(use) not in flow.program.roles)
    roles = {flow.program.roles.get(use.variable) for use in kept}
    if statement.block.who is Who.WORKERS:
        # To print one's own rank is no share of the work, but to print what another sent is.
        is_data = any(use.variable not in flow.program.roles for use in reads)
        return is_data or not (statement.keyword or _PRINTS.fullmatch(statement.first))
    if statement.keyword == b"if":
        return RANK in roles and all(block.who is Who.ALL for block in statement.blocks)
    return not _PRINTS.fullmatch(statement.first) and not roles.isdisjoint((RANK, SIZE))
