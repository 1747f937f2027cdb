"""Adds the plans that run a nest on a device to those that are timed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from irgraph.compiler.offloading import build_offloadings
from irgraph.facts.sites import Unit
from irgraph.invocation.jobs import list_jobs
from irgraph.invocation.options import parse_options
from irgraph.plan.offload.profit import about_target, may_pay
from irgraph.plan.offload.selection import propose_offloadings, with_offloadings
from irgraph.plan.plans import Offloaded
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.training.ranker.variants import Variants


def add_targets(
    variants: Variants, unit: Unit, source: Path, flags: Sequence[str], device: Sequence[str]
) -> None:
    """`device` has the flags that name it. The plans skip their run-time test of the price."""
    command = [str(toolchain.clang()), *flags, "-c", str(source)]
    job = next(each for each in list_jobs(command, source.parent) if each.is_compile)
    options = parse_options(["-fml-parallelize", "-fml-offload", *device])
    proposals = [replace(each, forced=True) for each in propose_offloadings(variants.usual)]
    built = build_offloadings(unit, proposals, options, job, source.parent)
    choices = with_offloadings(variants.usual, built)
    for number, sites in enumerate(variants.nests):
        plans = [plan for site in sites if (plan := choices[site].find(Offloaded))]
        if obstacle := next(filter(None, (plan.obstacle for plan in plans)), None):
            raise IrgraphError(obstacle)
        if plans:
            plan = max(plans, key=lambda each: len(unit.sites[each.sites[0]].text))
            question = about_target(plan)
            variants.add_rival(number, choices, question, 0, ruled=may_pay(plan))
