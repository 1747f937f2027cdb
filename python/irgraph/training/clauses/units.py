"""A compiled file, from which samples are cut."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from irgraph._native import Module
from irgraph.facts.loops import Loop
from irgraph.graphs.perfograph import loop_graph
from irgraph.legality.judging import Analysis, analyse
from irgraph.models.clauses import CLAUSES, NONE, ClauseSet
from irgraph.models.contraph.tokens import lexemes
from irgraph.report.clauses import is_independent, proved_clauses
from irgraph.support.errors import IrgraphError
from irgraph.training.clauses.dataset import Sample
from irgraph.training.clauses.implicit import completed
from irgraph.training.mvgnn.compiled import optimised
from irgraph.training.mvgnn.sources import source_flags

# The augmentation. None rotates a loop, which would hide whether a scalar's last value is used.
PIPELINES = (
    "sroa,instcombine<no-verify-fixpoint>",
    "sroa,simplifycfg,reassociate",
    "sroa,sccp,gvn",
    "sroa,instsimplify,loop-mssa(licm)",
)
# With OpenMP on, the graph would show the directive's effect.
_NO_DIRECTIVES = ("-fno-openmp", "-fno-openmp-simd")
_HEADERS = (".h", ".hh", ".hpp")


@dataclass(frozen=True, slots=True)
class Compiled:
    analysis: Analysis
    others: tuple[Module, ...]  # after LLVM passes

    def sample(
        self, loop: Loop, family: str, place: str, origin: str, clauses: ClauseSet
    ) -> Sample | None:
        """None if the loop has no graph."""
        graphs = []
        for verdict in loop.verdicts[:1]:
            with suppress(IrgraphError):
                for module in (self.analysis.module, *self.others):
                    graphs.append(loop_graph(module, verdict.function, verdict.position))
        text = " ".join(lexemes(loop.site.text))
        found = Sample(family, place, origin, clauses, self.analysed(loop), text, tuple(graphs))
        return found if graphs else None

    def analysed(self, loop: Loop) -> ClauseSet:
        """The analysis's answer, in the labels' convention."""
        if not is_independent(loop):
            return NONE
        unit = self.analysis.unit
        words = [re.findall(r"\w+", clause) for clause in proved_clauses(unit, loop)]
        kinds = frozenset(kind for kind, *_ in words if kind in CLAUSES)
        return completed(unit, loop.site, kinds, {name for _, *names in words for name in names})


def compile_unit(source: Path, flags: Sequence[str], pipelines: Sequence[str] = ()) -> Compiled:
    analysis = analyse(source, [*flags, *_NO_DIRECTIVES], fp_reductions=True)
    bitcode = analysis.bitcode
    others = (optimised(bitcode, f"function({each})") for each in pipelines if analysis.loops)
    return Compiled(analysis, tuple(others))


def folder_flags(folder: Path, source: Path) -> list[str]:
    """Its `compile_flags.txt`, and the headers in and beside the folders above the source."""
    above = [each for each in source.parents if each.is_relative_to(folder)]
    near = [each for top in above for each in (top, *sorted(top.iterdir())) if each.is_dir()]
    holders = [each for each in near if any(x.suffix in _HEADERS for x in each.iterdir())]
    # After the system's, so that another program's `time.h` cannot stand in for it.
    return [*source_flags(folder, source), *(f"-idirafter{each}" for each in holders)]
