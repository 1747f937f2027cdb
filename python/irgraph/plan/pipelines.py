"""Proposes pipelines for the nests that no plan so far has threaded or put in a new order."""

from collections.abc import Mapping, Sequence

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import Shape
from irgraph.legality.pipelines import prove_pipeline
from irgraph.plan.plans import Choice, Pipelined
from irgraph.plan.questions import is_pinned_serial, rewritten_sites, sites_around

_FEWEST_ROWS = 4
# The steps of a solver may be few, or one. Unless the file shows this many, each is a pipeline.
_MANY_STEPS = 16
# Where rows write the same cells, each cell moves to another core in each row. A column must
# have this much work to repay that.
_CYCLES_PER_MIGRATION = 200


def with_pipelines(
    unit: Unit, choices: Sequence[Choice], pinned: Mapping[int, str], *, forced: bool
) -> tuple[Choice, ...]:
    """Loops that lie deeper than the columns lose their threads, which are far finer."""
    loops = [choice.loop for choice in choices]
    rewritten = rewritten_sites(choices)
    taken = rewritten | {outer for site in rewritten for outer in sites_around(site, loops)}
    found, may_be_few = {}, set()
    for choice in choices:
        own = choice.loop.site.id
        is_pinned = is_pinned_serial(own, loops, pinned)
        is_taken = own in taken or not rewritten.isdisjoint(sites_around(own, loops))
        if choice.decision != "serial" or is_taken or (is_pinned and not forced):
            continue
        if not (proved := prove_pipeline(unit, choice.loop, loops)):
            continue
        plan = Pipelined(proved.rows, proved.columns, proved.lag, proved.may_tile, forced)
        shapes = [each.shape for each in proved.rows.verdicts]
        migrates = proved.repeats and not plan.tiled and _has_light_columns(plan, loops)
        if forced or (not migrates and any(_may_pay(each, plan) for each in shapes)):
            found[own] = plan
        if proved.repeats and any((each.trips or 0) < _MANY_STEPS for each in shapes):
            may_be_few.add(own)

    result, threaded = [], set[int | None]()
    for choice in choices:
        site, own_plan = choice.loop.site, found.get(choice.loop.site.id)
        if site.parent in threaded:
            threaded.add(site.id)
            choice = Choice(choice.loop, "nested")
        elif own_plan and not (site.id in may_be_few and own_plan.columns.id in found):
            threaded.add(site.id)
            choice = Choice(choice.loop, "parallel", (own_plan,))
        result.append(choice)
    return tuple(result)


def _has_light_columns(plan: Pipelined, loops: Sequence[Loop]) -> bool:
    verdicts = loops[plan.columns.id].verdicts
    return all(each.shape.iteration_cycles < _CYCLES_PER_MIGRATION for each in verdicts)


def _may_pay(shape: Shape, plan: Pipelined) -> bool:
    if shape.too_small or shape.trips is None:
        return not shape.too_small
    is_light = shape.most_cycles and shape.most_cycles < plan.least_row_cycles * shape.trips
    return shape.trips >= _FEWEST_ROWS and not is_light
