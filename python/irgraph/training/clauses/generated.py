"""Samples from generated programs. Their profiles label them."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from irgraph.facts.sites import Site, Unit
from irgraph.models.clauses import NONE, ClauseSet
from irgraph.models.mvgnn.advice import ran_two_iterations
from irgraph.profile.evidence import Evidence
from irgraph.training.clauses.dataset import Sample
from irgraph.training.clauses.implicit import captured, completed
from irgraph.training.clauses.units import compile_unit
from irgraph.training.mvgnn.compiled import profile_generated
from irgraph.training.mvgnn.generator.programs import SUPPORT, Generated
from irgraph.training.mvgnn.labels import Labeller
from irgraph.training.mvgnn.running import read_whole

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
