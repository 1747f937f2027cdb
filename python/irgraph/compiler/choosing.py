"""From a file's legal loops to their plans: threads, then new orders, then a device."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from irgraph.compiler import restructuring
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import Options
from irgraph.plan.plans import Choice
from irgraph.plan.questions import Ranker
from irgraph.plan.threads.choose import choose, choose_all, choose_none, is_all_bookkeeping


def choose_plans(
    unit: Unit,
    loops: Sequence[Loop],
    ranker: Ranker | None,
    options: Options,
    pinned: Mapping[int, str],
    job: Job,
    folder: Path,
) -> tuple[Choice, ...]:
    """`pinned` has tuning's winners by site id. A device's kernels are built in `folder`."""
    if options.policy == "all":
        choices = choose_all(loops)
    else:
        choices = choose_none(loops) if is_all_bookkeeping(loops) else choose(loops, ranker, pinned)
    if restructuring.allows_restructuring(job.words, options.policy):
        choices = restructuring.restructured(unit, choices, options.policy, pinned)
        if ranker:
            choices = restructuring.ranked_orders(unit, choices, ranker, pinned)
    if options.offload:
        from irgraph.compiler.offloading import offloaded

        choices = offloaded(unit, choices, ranker, options, job, folder)
    return choices
