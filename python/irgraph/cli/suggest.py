"""`irgraph suggest`: parallel code that a file may be lacking."""

import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from irgraph.cli.compilation import BuildFolder, Compilation, Flags, Source, find_compilation
from irgraph.invocation.options import parse_options
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.tools.suggest.suggestion import Framework, Suggestion, inserted

_NO_LIMIT = 0
_MAIN = re.compile(rb"\bint\s+main\s*\(")
_MPI_CALL = re.compile(rb"\bMPI_[A-Z][a-z_]+\s*\(")


def suggest(
    source: Source,
    flags: Flags = None,
    build_folder: BuildFolder = None,
    frameworks: Annotated[
        list[Framework] | None,
        typer.Option("--framework", help="Otherwise OpenMP, and those that the file uses."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    apply: Annotated[
        bool,
        typer.Option(
            "--apply", help="Add the proved pragmas, and what --min-score and --framework ask for."
        ),
    ] = False,
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Leave out the less sure. 1 keeps what is proved."),
    ] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Try the result under mpirun on 1, 2 and 4 ranks.")
    ] = False,
    time_limit: Annotated[float, typer.Option(min=0.1, help="Seconds for each run.")] = 10,
) -> None:
    """Suggest directives and calls. Only those that score 1 are proved; a build uses none."""
    from irgraph.compiler.ranking import check_ranker_files
    from irgraph.tools.annotate.changes import replace_file, unified_diff
    from irgraph.tools.suggest import suggesting
    from irgraph.tools.suggest.checking import together
    from irgraph.tools.suggest.findings import Findings, analyse

    if not source.is_file():
        raise IrgraphError(f"{source} is not a regular file")
    compilation = find_compilation(source, flags, build_folder, runs=run)
    all_flags = [*compilation.flags, *compilation.pcc_flags]
    check_ranker_files(parse_options(all_flags))
    path, text, findings = compilation.source, source.read_bytes(), Findings()
    if not frameworks or Framework.OPENMP in frameworks:
        findings = analyse(path, text, all_flags)
    # libclang's parser overflows its stack on code that is nested deeply enough.
    advise = partial(suggesting.suggest, path, text, compilation.flags, findings, frameworks or ())
    found = [it for it in isolated(advise, limit_s=_NO_LIMIT) if it.score >= (min_score or 0)]
    if apply:
        found = _writable(source, text, found, frameworks or (), unproved=min_score is not None)
    if _lacks_init(text, found):
        _tell(f"{source}: note: no MPI call is suggested, since main has no line for MPI_Init")
        found = [each for each in found if each.framework is not Framework.MPI]
    found, findings = together(path, text, all_flags, found, findings)
    changed = inserted(text, found)
    has_pragmas = any(each.framework is Framework.OPENMP for each in found)
    if apply:
        _check_parses(path, text, found, compilation.flags)
    if findings.error and (has_pragmas or not apply):
        _tell(f"{source}: note: no loop was checked for dependences: {findings.error}")
    if findings.wakes and has_pragmas:
        _tell(f"{source}: note: -fopenmp will also turn on the code that the file has for it")
    if as_json:
        print(json.dumps([_record(each) for each in found], indent=2))
    elif not apply:
        for each in found:
            place = f"{source}:{each.line}: {each.framework} {each.score:.2f}: "
            sys.stdout.buffer.write(place.encode(errors="surrogateescape") + each.directive + b"\n")
    if apply:
        (sys.stderr if as_json else sys.stdout).buffer.write(unified_diff(source, text, changed))
    sys.stdout.flush()
    if run:
        is_same = _try(source, text, found, compilation, time_limit)
        if apply and not is_same:
            raise IrgraphError(f"the trial's output differs; {source} is left as it is")
    if apply and found:
        replace_file(source, text, changed)
    proved = sum(each.score == 1 for each in found)
    _tell(f"{source}: {len(found)} {'added' if apply else 'suggested'}, of which {proved} proved")


def _writable(
    source: Path,
    text: bytes,
    found: Sequence[Suggestion],
    frameworks: Sequence[Framework],
    *,
    unproved: bool,
) -> list[Suggestion]:
    """What `--apply` may write. Notes name the rest."""
    from irgraph.tools.suggest.mpi.splitting import splits_work

    def obstacle(each: Suggestion) -> str | None:
        if each.framework is Framework.OPENMP:
            return None if unproved or each.score == 1 else "unproved pragmas need --min-score"
        if each.framework not in frameworks:
            return f"these calls need --framework {each.framework}"
        if each.framework is Framework.MPI and not splits():
            return "the program does not split its work among MPI ranks"
        return None

    splits = cache(lambda: isolated(partial(splits_work, source, text), limit_s=_NO_LIMIT))
    for why, count in Counter(filter(None, map(obstacle, found))).items():
        _tell(f"{source}: note: {count} not added, since {why}")
    return [each for each in found if not obstacle(each)]


def _try(
    source: Path, text: bytes, found: Sequence[Suggestion], compilation: Compilation, limit_s: float
) -> bool:
    """Whether the result prints the same on any number of ranks, and without its new pragmas."""
    from irgraph.tools.suggest.frameworks import mentioned
    from irgraph.tools.suggest.mpi.trial import trial

    calls = [each for each in found if each.framework is not Framework.OPENMP]
    changed, has_pragmas = inserted(text, found), len(calls) < len(found)
    run = partial(trial, compilation.source, limit_s=limit_s)
    flags = [*compilation.flags, *["-fopenmp"] * has_pragmas]
    result = run(changed, flags, one_rank=Framework.MPI not in mentioned(changed))
    _tell("\n".join(f"{source}: {line}" for line in result.report()))
    if not result.finished:
        raise IrgraphError(f"the trial failed; {source} is left as it is")
    if has_pragmas:
        is_same = result.prints_like(run(inserted(text, calls), flags, one_rank=True))
        _tell(f"{source}: the output {'is the same' if is_same else 'differs'} without the pragmas")
        return is_same and not result.outputs_differ
    return not result.outputs_differ


def _lacks_init(text: bytes, found: Sequence[Suggestion]) -> bool:
    """A file without `main`, or with calls of its own, may start MPI somewhere else."""
    calls = b" ".join(each.directive for each in found if each.framework is Framework.MPI)
    is_due = calls and _MAIN.search(text) and not _MPI_CALL.search(text)
    return bool(is_due) and b"MPI_Init" not in calls


def _check_parses(
    path: Path, text: bytes, found: Sequence[Suggestion], flags: Sequence[str]
) -> None:
    """Adding `mpi.h` may mend a file. A call that does so only hides what was left unwritten."""
    from irgraph.tools.suggest.checking import first_error

    headers = [each for each in found if each.directive.startswith(b"#include")]
    if (error := first_error(path, text, flags)) and (
        not headers or first_error(path, inserted(text, headers), flags)
    ):
        raise IrgraphError(f"{path} is left as it is, since it does not parse: {error}")
    if found and (error := first_error(path, inserted(text, found), flags)):
        raise IrgraphError(f"{path} is left as it is, since the result would not parse: {error}")


def _record(each: Suggestion) -> dict[str, object]:
    return {
        "line": each.line,
        "framework": each.framework,
        "directive": each.directive.decode(errors="replace"),
        "score": round(each.score, 3),
    }


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
