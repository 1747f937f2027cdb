"""From a file's legal loops to their plans: threads, then new orders, then a device."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from irgraph.compiler import restructuring
from irgraph.compiler.ranking import ranker_in_background

if TYPE_CHECKING:
    from irgraph.invocation.jobs import Job
    from irgraph.invocation.options import Options
    from irgraph.legality.judging import Analysis
    from irgraph.plan.plans import Choice
    from irgraph.support.limits import Limits


def choose_plans(
    analysis: Analysis,
    options: Options,
    pinned: Mapping[int, str],
    job: Job,
    folder: Path,
    limits: Limits,
    *,
    has_spare_core: bool,
) -> tuple[Choice, ...]:
    """`pinned` has tuning's winners by site id. A device's kernels are built in `folder`."""
    from irgraph.plan.choose import choose, choose_all, choose_none, is_all_bookkeeping

    unit, loops = analysis.unit, analysis.loops
    is_idle = options.policy != "all" and is_all_bookkeeping(loops)
    may_fork = has_spare_core and not is_idle
    with ranker_in_background(analysis, options, limits, may_fork=may_fork) as ranker:
        import_module("irgraph.emit.overlay")  # while the ranker loads
        if may_restructure := restructuring.allows_restructuring(job.words, options.policy):
            restructuring.load_restructuring(unit)
        if options.policy == "all":
            choices = choose_all(loops)
        else:
            choices = choose_none(loops) if is_idle else choose(loops, ranker, pinned)
        if may_restructure:
            choices = restructuring.restructured(unit, choices, options.policy, pinned)
            if ranker:
                choices = restructuring.ranked_orders(unit, choices, ranker, pinned)
        if options.offload:
            from irgraph.compiler.offloading import offloaded

            choices = offloaded(unit, choices, ranker, options, job, folder)
    return choices
