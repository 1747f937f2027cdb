"""Asks MV-GNN and the clause model about each loop, for the report only."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import limited

if TYPE_CHECKING:
    from collections.abc import Mapping

    from irgraph.facts.loops import Loop
    from irgraph.facts.sites import Unit
    from irgraph.facts.verdicts import Position
    from irgraph.invocation.options import Options
    from irgraph.profile.evidence import Evidence
    from irgraph.report.records import Advice
    from irgraph.support.limits import Limits


@dataclass(frozen=True, slots=True)
class Findings:
    """What the analysis hands back for the advice to start from."""

    loops: tuple[Loop, ...]
    evidence: Mapping[tuple[str, Position], Evidence]


def advise_apart(
    unit: Unit, bitcode: bytes, findings: Findings, options: Options, limits: Limits
) -> tuple[tuple[Advice, ...], tuple[str, ...]]:
    """Return the advice, or a note on why there is none.

    It runs in a process of its own, so that asking for a report cannot change what is built.
    """

    def work() -> tuple[Advice, ...]:
        from irgraph._native import Module
        from irgraph.profile.evidence import Profile
        from irgraph.report.advice import advise

        return advise(
            unit,
            Module(bitcode),
            findings.loops,
            Profile(findings.evidence),
            inference=options.inference,
            fp_reductions=options.fp_reductions,
        )

    try:
        return limited(work, limits), ()
    except IrgraphError as error:
        return (), (f"the report has no probabilities: {error}",)
