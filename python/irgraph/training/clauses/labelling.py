"""Labelled samples: of generated programs by their profiles, and of others by their directives."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site, Unit
from irgraph.facts.verdicts import Induction, Private
from irgraph.models.clauses import NONE, ClauseSet
from irgraph.models.mvgnn.advice import ran_two_iterations
from irgraph.profile.evidence import Evidence
from irgraph.report.clauses import is_independent
from irgraph.training.clauses.dataset import Sample
from irgraph.training.clauses.directives import Directive, loop_directives
from irgraph.training.clauses.implicit import captured, completed
from irgraph.training.clauses.units import Compiled, compile_unit, folder_flags
from irgraph.training.mvgnn.compiled import profile_generated, read_whole
from irgraph.training.mvgnn.generator.programs import SUPPORT, Generated
from irgraph.training.mvgnn.labels import Labeller
from irgraph.training.mvgnn.sources import loop_truth

_LEVEL = "-O0"


def generated_samples(program: Generated, pipelines: Sequence[str]) -> Iterator[Sample]:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        made = profile_generated(Path(folder), program.source, _LEVEL)
        compiled = compile_unit(made.source, [_LEVEL, f"-I{SUPPORT.parent}"], pipelines)
        runs = read_whole(made.all_runs, compiled.analysis.module)
    labeller = Labeller(made.source.name, program.source)
    for loop in compiled.analysis.loops:
        site = loop.site
        seen = runs.get(loop.verdicts[0].key) if loop.verdicts else None
        if not (seen and ran_two_iterations(seen)):
            continue
        clauses: ClauseSet | None = NONE
        if labeller.label(seen).parallel:
            clauses = _clauses(compiled.analysis.unit, site, seen)
        if clauses is None or _is_contradicted(clauses, compiled.analysed(loop)):
            continue
        family = program.family_at(site.line)
        if sample := compiled.sample(loop, family, f"generated:{site.line}", "profile", clauses):
            yield sample


def _is_contradicted(seen: ClauseSet, proved: ClauseSet) -> bool:
    """A run may miss a rare update, and it takes a second counter or a dead store for a flaw."""
    return proved != NONE and bool((seen ^ proved) & {"none", "reduction"})


def _clauses(unit: Unit, site: Site, seen: Evidence) -> ClauseSet | None:
    """What removes the dependences of a parallel loop. None if its graph could not show that."""
    if not (site.layout and site.form == "for"):
        return None
    locals_ = {each.name: each for each in captured(site) if not each.is_global}
    carried = [each for each in seen.dependences if each.reach == "carried" and not each.counter]
    clauses, named = set(), set()
    for storage in {each.storage for each in carried}:
        is_local = storage.kind == "local"
        if is_local and not (storage.function == seen.function and storage.name in locals_):
            continue
        named.add(storage.name)
        flows = {x.reach for x in seen.dependences if x.kind == "raw" and x.storage == storage}
        if "carried" in flows:
            clauses.add("reduction")
        elif "outgoing" not in flows:
            clauses.add("firstprivate" if "incoming" in flows else "private")
        elif is_local and locals_[storage.name].scalar:
            clauses.add("lastprivate")
        else:
            return None
    return completed(unit, site, frozenset(clauses), named)


def source_samples(folder: Path, source: Path, pipelines: Sequence[str]) -> Iterator[Sample]:
    """The loops whose text lies in `folder`, whose name is their family. Nothing is run."""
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
