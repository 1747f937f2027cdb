"""Samples from other people's programs, which are compiled but never run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Induction, Private
from irgraph.models.clauses import NONE, ClauseSet
from irgraph.report.clauses import is_independent
from irgraph.training.clauses.dataset import Sample
from irgraph.training.clauses.directives import Directive, loop_directives
from irgraph.training.clauses.implicit import completed
from irgraph.training.clauses.units import Compiled, compile_unit, folder_flags
from irgraph.training.mvgnn.sources import loop_truth


def source_samples(folder: Path, source: Path, pipelines: Sequence[str]) -> Iterator[Sample]:
    """The loops whose text lies in `folder`, the name of which is their family."""
    compiled = compile_unit(source, folder_flags(folder, source), pipelines)
    files = compiled.analysis.unit.files
    directives = {name: loop_directives(file.text) for name, file in files.items()}
    for loop in compiled.analysis.loops:
        site, path = loop.site, Path(loop.site.file).resolve()
        if not (loop.verdicts and path.is_relative_to(folder)):
            continue
        directive = directives[site.file].get(site.line)
        if (clauses := _label(compiled, loop, directive)) is not None:
            place = f"{path.relative_to(folder)}:{site.line}"
            origin = "directive" if directive else "analysis"
            if sample := compiled.sample(loop, folder.name, place, origin, clauses):
                yield sample


def _label(compiled: Compiled, loop: Loop, directive: Directive | None) -> ClauseSet | None:
    """As in the paper, a directive that a tool contradicts is left out."""
    if not loop.site.text.startswith(("for", "while", "do")):  # a macro made it
        return None
    if directive:
        if directive.needs_more or loop.status == "dependent" or not loop.site.layout:
            return None
        return completed(compiled.analysis.unit, loop.site, directive.clauses, directive.names)
    if is_independent(loop):
        return compiled.analysed(loop) if _is_plain(loop) else None
    return None if loop_truth(loop, marked=False) is None else NONE


def _is_plain(loop: Loop) -> bool:
    """Whether a directive with our five classes says what the analysis found, and no more.

    The analysis keeps the last value of a global or a work array, needed or not.
    """
    threading = loop.verdicts[0].threading
    if not (threading and loop.site.layout and loop.site.form == "for"):
        return False
    return (
        sum(isinstance(each, Induction) for each in threading.scalars) == 1
        and all(each.reduction for each in threading.buffers)
        and not any(isinstance(x, Private) and x.slot.variable.is_global for x in threading.scalars)
    )
