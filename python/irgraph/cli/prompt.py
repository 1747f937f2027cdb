"""`irgraph prompt`: a clause-guided prompt for any language model."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irgraph.cli.options import BuildFolder, Dialect, Flags, Source
from irgraph.invocation.options import parse_options
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.compilation import find_compilation

if TYPE_CHECKING:
    from irgraph.facts.loops import Loop


_NAMES = {"openmp": "OpenMP", "openacc": "OpenACC"}


def prompt(
    source: Source,
    flags: Flags = None,
    build_folder: BuildFolder = None,
    line: Annotated[
        int | None, typer.Option("--loop", metavar="LINE", help="Only the loop that starts there.")
    ] = None,
    dialect: Dialect = "openmp",
) -> None:
    """Print a prompt that asks a language model to parallelize a loop with the right clauses.

    Without --loop, there is one for each loop that is not inside a parallel one.
    """
    from irgraph.legality.judging import analyse
    from irgraph.report.clauses import likely_clauses
    from irgraph.report.prompts import is_parallel, prompt_text

    compilation = find_compilation(source, flags, build_folder)
    inference = parse_options(compilation.pcc_flags).inference
    # The prompt says so if a reduction changes rounding.
    analysis = analyse(compilation.source, compilation.flags, fp_reductions=True)
    loops = _wanted(analysis.loops, source, line)
    unproved = [loop for loop in loops if loop.status == "unknown"]
    likely = likely_clauses(analysis.module, unproved, inference)
    covered, prompts = set(), []
    for loop in loops:
        ranking = likely.get(loop.site.id, ())
        if loop.site.parent in covered or is_parallel(loop, ranking):
            covered.add(loop.site.id)
        if loop.site.parent not in covered:
            prompts.append(prompt_text(analysis.unit, loop, ranking, _NAMES[dialect]))
    sys.stdout.buffer.write(("\n\n---\n\n".join(prompts) + "\n").encode(errors="surrogateescape"))


def _wanted(loops: Sequence["Loop"], source: Path, line: int | None) -> list["Loop"]:
    own = [loop for loop in loops if Path(loop.site.file).resolve() == source.resolve()]
    if not own:
        raise IrgraphError(f"{source} has no loop")
    if line is None:
        return own
    if not (there := [loop for loop in own if loop.site.line == line]):
        lines = ", ".join(map(str, sorted({loop.site.line for loop in own})))
        raise IrgraphError(f"no loop of {source} starts on line {line}; loops start on {lines}")
    return there[:1]
