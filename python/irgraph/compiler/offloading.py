"""`-fml-offload`: propose the legal offloadings, judge each, and apply those that are accepted."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from irgraph.facts.sites import Unit
from irgraph.invocation.jobs import Job
from irgraph.invocation.offload_flags import split_device_flags
from irgraph.invocation.options import Options
from irgraph.legality.nests.syntax import UnsupportedNestError
from irgraph.legality.offload.plans import DeviceCode, Offloading
from irgraph.plan.offload.profit import may_pay
from irgraph.plan.plans import TARGET, Choice, Ranked
from irgraph.plan.questions import Ranker
from irgraph.support.errors import IrgraphError


def offloaded(
    unit: Unit,
    choices: Sequence[Choice],
    ranker: Ranker | None,
    options: Options,
    job: Job,
    folder: Path,
) -> tuple[Choice, ...]:
    """The rule decides where there is no ranker, or its weights have seen no device."""
    proposals = propose_offloadings(choices)
    rankings = {}
    if ranker and proposals:
        from irgraph.plan.offload.questions import about_target
        from irgraph.plan.rivals import rank_rivals

        rankings = rank_rivals(choices, list(map(about_target, proposals)), ranker)

    def is_accepted(proposal: Offloading) -> bool:
        if ranking := rankings.get(proposal.sites[0]):
            return ranking[0].plan == TARGET
        return options.policy == "all" or accepted_by_rule(proposal)

    return apply_offloadings(unit, choices, filter(is_accepted, proposals), options, job, folder)


def propose_offloadings(choices: Sequence[Choice]) -> tuple[Offloading, ...]:
    """Every outermost nest that may run on a device, whether or not that pays."""
    if not any(choice.loop.site.tree for choice in choices):
        return ()
    from irgraph.plan.offload.selection import find_offloadings  # isl takes a while to load

    return find_offloadings(choices)


def accepted_by_rule(proposal: Offloading) -> bool:
    """True for `target` and False for the CPU, from the work for each byte and launch."""
    return may_pay(proposal)


def apply_offloadings(
    unit: Unit,
    choices: Sequence[Choice],
    accepted: Iterable[Offloading],
    options: Options,
    job: Job,
    folder: Path,
) -> tuple[Choice, ...]:
    """Put each plan in front of the CPU's, and build its kernels if `options` name a device.

    Where the kernels cannot be built, each plan has an `obstacle` and the CPU's plans stand.
    """
    plans = [replace(each, forced=each.forced or options.policy == "all") for each in accepted]
    flags = split_device_flags(options.clang_arguments)[1]
    if plans and flags and options.parallelize:
        try:
            plans = _with_code(unit, plans, flags, job, folder)
        except IrgraphError as error:
            plans = [replace(each, obstacle=str(error)) for each in plans]
    result = list(choices)
    for plan in plans:
        first = plan.sites[0]
        if plan.code:
            result = [
                each.in_source_order() if _hides(each, first, unit) else each for each in result
            ]
        ranking = result[first].ranking
        if not plan.obstacle:
            ranking = (Ranked(TARGET, 1.0), *ranking)
        result[first] = replace(result[first], offloading=plan, ranking=ranking)
    return tuple(result)


def _hides(choice: Choice, site: int, unit: Unit) -> bool:
    """Whether its new order takes in more than that loop, and so would displace the device."""
    covered = choice.restructuring.sites if choice.restructuring else ()
    around: int | None = site
    while around is not None and around not in covered:
        around = unit.sites[around].parent
    return around is not None and covered != (site,)


def _with_code(
    unit: Unit, plans: Sequence[Offloading], flags: Sequence[str], job: Job, folder: Path
) -> list[Offloading]:
    """A plan that cannot be printed is dropped. Raises IrgraphError."""
    import islpy as isl

    from irgraph.compiler.offload_library import build_library
    from irgraph.emit.offload.host import NestPrinter
    from irgraph.legality.offload.rounding import rounding_flags

    if any(word.startswith("-fsanitize=") for word in job.words):
        raise IrgraphError("a sanitizer cannot check kernels, and reports libomptarget itself")
    flags = [*flags, *rounding_flags(unit, job)]
    printed, kernels = [], []
    for plan in plans:
        with suppress(UnsupportedNestError, isl.Error):
            printer = NestPrinter(plan, unit.sites[plan.sites[0]], cxx=unit.cxx)
            # The libraries of all files share one scope, so only equal code may share a name.
            text = "\n".join([*printer.device(""), *flags])
            entry = f"__pcc_kernels_{hashlib.sha256(os.fsencode(text)).hexdigest()[:16]}"
            printed.append((plan, printer.host(entry), printer.call))
            kernels += printer.device(entry)
    library = build_library(kernels, flags, folder) if printed else ""
    return [replace(plan, code=DeviceCode(host, call, library)) for plan, host, call in printed]
