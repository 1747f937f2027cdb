"""From a file's legal loops to their plans: threads, new orders, a device, then pipelines.
Last, `choose_ordered` keeps in order the effects of loops that those have left serial,
and `choose_tasks` looks at recursive functions.

The planner prints nothing, so a plan with code of its own is printed here, once it has won. That
code travels in the plan, and serves every overlay that is written from it.
"""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType

from irgraph.compiler.limitations import allows_ordered_loops
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import Options
from irgraph.legality.judging import Facts
from irgraph.legality.surveying import survey_sites
from irgraph.plan.candidates import without_covered
from irgraph.plan.ordered import with_ordered
from irgraph.plan.plans import Choice, Reordered
from irgraph.plan.questions import Ranker
from irgraph.plan.tasks import Tasks, propose_tasks
from irgraph.plan.threads.choose import choose, choose_all, choose_none, is_all_bookkeeping
from irgraph.plan.threads.levels import with_spare_levels

_OPTIMISING = frozenset({"-O1", "-O2", "-O3", "-Ofast"})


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
    forced = options.policy == "all"
    if forced:
        choices = choose_all(loops)
    else:
        choices = choose_none(loops) if is_all_bookkeeping(loops) else choose(loops, ranker, pinned)
    # The other kinds need a nest's syntax tree, and their modules take a while to load.
    has_trees = any(site.tree for site in unit.sites)
    if has_trees:
        _skip_islpy_version()
    # A new order pays only once it is optimised.
    if has_trees and (forced or not _OPTIMISING.isdisjoint(job.words)):
        from irgraph.legality.nests.sites import may_reorder_under

        if may_reorder_under(job.words):
            choices = _reordered(unit, choices, ranker, pinned, forced)
    if has_trees and options.offload:
        from irgraph.compiler.offloading import build_offloadings
        from irgraph.plan.offload.selection import choose_offloadings, with_offloadings

        plans = choose_offloadings(choices, ranker, forced=forced)
        choices = with_offloadings(choices, build_offloadings(unit, plans, options, job, folder))
    if not forced:
        choices = with_spare_levels(without_covered(choices, pinned))
    if any(verdict.pipeline for loop in loops for verdict in loop.verdicts):
        from irgraph.plan.pipelines import with_pipelines

        choices = with_pipelines(unit, choices, pinned, forced=forced)
    return choices


def choose_ordered(
    facts: Facts, choices: tuple[Choice, ...], options: Options, pinned: Mapping[int, str], job: Job
) -> tuple[Choice, ...]:
    forced = options.policy == "all"
    if not allows_ordered_loops(job):
        return choices
    survey = partial(survey_sites, facts, heeds_bounds=not forced)
    return with_ordered(choices, survey, pinned, forced=forced)


def choose_tasks(facts: Facts, options: Options, job: Job) -> tuple[Tasks, ...]:
    """Code that is not optimised keeps its variables in memory, where each would need a check."""
    recursions = facts.unit.recursions
    if not recursions or not allows_ordered_loops(job) or _OPTIMISING.isdisjoint(job.words):
        return ()
    surveys = facts.module.recursion_surveys({each.defined_on for each in recursions})
    return propose_tasks(recursions, surveys, forced=options.policy == "all")


def _skip_islpy_version() -> None:
    """islpy looks its own version up with `importlib.metadata`, which loads 50 modules and takes
    twice as long as the rest of islpy does. A compile never reads the version.
    """
    stand_in = ModuleType("islpy.version")
    vars(stand_in).update(VERSION=(), VERSION_TEXT="")
    sys.modules.setdefault(stand_in.__name__, stand_in)


def _reordered(
    unit: Unit,
    choices: Sequence[Choice],
    ranker: Ranker | None,
    pinned: Mapping[int, str],
    forced: bool,
    barred: frozenset[tuple[int, ...]] = frozenset(),
) -> tuple[Choice, ...]:
    """If isl cannot print a nest within its budget, the loops inside it get their turn."""
    from irgraph.plan.nests.selection import Reorderer

    result = list(Reorderer(choices, pinned, forced=forced, barred=barred).choose(ranker))
    plans = [plan for choice in result if (plan := choice.find(Reordered))]
    if plans:
        from irgraph.emit.nests.kernel import print_nest

        plans = [print_nest(plan, unit) for plan in plans]
    if failed := {plan.sites for plan in plans if not plan.code}:
        return _reordered(unit, choices, ranker, pinned, forced, barred | failed)
    for plan in plans:
        result[plan.sites[0]] = result[plan.sites[0]].with_plan(plan)
    return tuple(result)
