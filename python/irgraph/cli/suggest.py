"""`irgraph suggest` and `lsp`: parallel code that a file may be lacking, also in an editor."""

import json
import sys
from functools import partial
from typing import Annotated

import typer

from irgraph.cli.options import BuildFolder, Flags, Source
from irgraph.invocation.options import parse_options
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.tools.project.compilation import find_compilation, nearest_flags
from irgraph.tools.suggest.suggestion import Framework, Suggestion, inserted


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
    from irgraph.tools.suggest import checking, suggesting
    from irgraph.tools.suggest.checking import NO_LIMIT, say, together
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
    found = [it for it in isolated(advise, limit_s=NO_LIMIT) if it.score >= (min_score or 0)]
    if apply:
        unproved = min_score is not None
        found = checking.writable(source, text, found, frameworks or (), unproved=unproved)
    if checking.lacks_init(text, found):
        say(f"{source}: note: no MPI call is suggested, since main has no line for MPI_Init")
        found = [each for each in found if each.framework is not Framework.MPI]
    found, findings = together(path, text, all_flags, found, findings)
    changed = inserted(text, found)
    has_pragmas = any(each.framework is Framework.OPENMP for each in found)
    if apply:
        checking.check_parses(path, text, found, compilation.flags)
    if findings.error and (has_pragmas or not apply):
        say(f"{source}: note: no loop was checked for dependences: {findings.error}")
    if findings.wakes and has_pragmas:
        say(f"{source}: note: -fopenmp will also turn on the code that the file has for it")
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
        is_same = checking.passes_trial(source, text, found, compilation, time_limit)
        if apply and not is_same:
            raise IrgraphError(f"the trial's output differs; {source} is left as it is")
    if apply and found:
        replace_file(source, text, changed)
    proved = sum(each.score == 1 for each in found)
    say(f"{source}: {len(found)} {'added' if apply else 'suggested'}, of which {proved} proved")


def _record(each: Suggestion) -> dict[str, object]:
    return {
        "line": each.line,
        "framework": each.framework,
        "directive": each.directive.decode(errors="replace"),
        "score": round(each.score, 3),
    }


def lsp(flags: Flags = None, build_folder: BuildFolder = None) -> None:
    """Serve loop verdicts, pragmas and MPI calls to an editor, on standard input and output."""
    from irgraph.tools.editor.server import serve
    from irgraph.tools.suggest.suggesting import suggest

    parse_options(flags or ())  # a misspelt flag is an error now, and not in every file
    serve(partial(nearest_flags, flags=flags or (), build_folder=build_folder), suggest)
