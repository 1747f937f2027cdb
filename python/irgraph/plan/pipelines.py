"""Proposes pipelines for the nests that no plan so far has threaded or put in a new order."""

from collections.abc import Mapping, Sequence

from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import Shape
from irgraph.legality.pipelines import ProvedPipeline, prove_pipeline
from irgraph.plan.plans import LEAST_CYCLES_PER_ROW, Choice, Pipelined
from irgraph.plan.questions import rewritten_sites, sites_around

_FEWEST_ROWS = 4
# The steps of a solver may be few, or one. Unless the file shows this many, each is a pipeline.
_MANY_STEPS = 16


def with_pipelines(
    unit: Unit, choices: Sequence[Choice], pinned: Mapping[int, str], *, forced: bool
) -> tuple[Choice, ...]:
    """Loops that lie deeper than the columns lose their threads, which are far finer."""
    loops = [choice.loop for choice in choices]
    rewritten = rewritten_sites(choices)
    taken = rewritten | {outer for site in rewritten for outer in sites_around(site, loops)}
    found = {}
    for choice in choices:
        own = choice.loop.site.id
        around = sites_around(own, loops)
        is_pinned = "serial" in map(pinned.get, (own, *around))
        is_taken = own in taken or not rewritten.isdisjoint(around)
        if choice.decision != "serial" or is_taken or (is_pinned and not forced):
            continue
        proved = prove_pipeline(unit, choice.loop, loops)
        if proved and (forced or any(_may_pay(each.shape) for each in proved.rows.verdicts)):
            found[own] = proved

    result, threaded = [], set[int | None]()
    for choice in choices:
        site, proved = choice.loop.site, found.get(choice.loop.site.id)
        if site.parent in threaded:
            threaded.add(site.id)
            choice = Choice(choice.loop, "nested")
        elif proved and not (proved.columns.id in found and _may_be_few_steps(proved)):
            threaded.add(site.id)
            plan = Pipelined(proved.rows, proved.columns, proved.lag, forced)
            choice = Choice(choice.loop, "parallel", (plan,))
        result.append(choice)
    return tuple(result)


def _may_pay(shape: Shape) -> bool:
    if shape.too_small or shape.trips is None:
        return not shape.too_small
    is_light = shape.most_cycles and shape.most_cycles < LEAST_CYCLES_PER_ROW * shape.trips
    return shape.trips >= _FEWEST_ROWS and not is_light


def _may_be_few_steps(proved: ProvedPipeline) -> bool:
    counts = (each.shape.trips or 0 for each in proved.rows.verdicts)
    return proved.repeats and min(counts) < _MANY_STEPS
