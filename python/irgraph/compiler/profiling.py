"""What `-fml-profile-use` adds to a source's loops."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from irgraph.invocation.flags import UNOPTIMISED_IR
from irgraph.invocation.jobs import Job
from irgraph.legality.judging import Analysis, Facts

if TYPE_CHECKING:
    from irgraph._native import Module
    from irgraph.compiler.source import Source
    from irgraph.facts.loops import Loop
    from irgraph.facts.verdicts import Verdict
    from irgraph.profile.evidence import Evidence, Profile


def apply_profile(
    source: Source, facts: Facts, loops: tuple[Loop, ...]
) -> tuple[tuple[Loop, ...], Profile | None]:
    """The loops with their usage, and in observed mode with verdicts on evidence."""
    options = source.options
    if not options.profile_use:
        return loops, None
    from irgraph._native import Module
    from irgraph.legality.observed import observe
    from irgraph.plan.usage import with_usage
    from irgraph.profile.reading import read_profile

    def compile_other(path: Path) -> Module:
        """The IR of a file that holds a profiled callee, under this source's options."""
        bitcode = source.folder / "other.bc"
        job = source.compile_job(UNOPTIMISED_IR).writing_bitcode(str(bitcode))
        source.run(Job((*job.words[:-1], str(path.absolute()))), f"the compile of {path}")
        return Module(bitcode.read_bytes())

    def doubts(module: Module, passed: Sequence[tuple[Verdict, Evidence]]) -> list[float | None]:
        """MV-GNN's veto. The model is loaded only if a loop has passed all else."""
        if not passed:
            return []
        from irgraph.models.mvgnn.advice import LIKELY, predict_loops

        found = predict_loops(module, passed, inference=options.inference)
        return [each.probability if each.probability < LIKELY else None for each in found]

    profile = read_profile(options.profile_use, facts.module, compile_other)
    if options.observed:
        analysis = Analysis(facts.unit, facts.module, loops, options.fp_reductions)
        loops = observe(analysis, profile, doubts)
    return with_usage(loops, profile), profile
