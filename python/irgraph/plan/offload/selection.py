"""Picks the nests of a file that run on a device."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from irgraph.facts.sites import Site
from irgraph.legality.nests.sites import reprintable_trees
from irgraph.legality.nests.syntax import UnsupportedNestError
from irgraph.legality.offload.proof import prove_offloading
from irgraph.plan.offload.profit import about_target, may_pay
from irgraph.plan.plans import TARGET, Choice, Offloaded, Ranked, Reordered
from irgraph.plan.questions import Ranker, rank_rivals, sites_around


def propose_offloadings(choices: Sequence[Choice]) -> list[Offloaded]:
    """Every outermost nest that may run on a device, and is in no threaded loop, pay it or not."""
    sites = [choice.loop.site for choice in choices]
    found: list[Offloaded] = []
    taken: set[int] = set()
    for site, tree in reprintable_trees(choice.loop for choice in choices).items():
        if site not in taken and choices[site].decision != "nested":
            with suppress(UnsupportedNestError):
                loops = _with_inner(sites[site], sites)
                found.append(Offloaded(tuple(loops), *prove_offloading(tree, [*loops.values()])))
                taken.update(loops)
    return found


def _with_inner(outer: Site, sites: Sequence[Site]) -> dict[int, Site]:
    inside = {outer.id: outer}
    for site in sites[outer.id + 1 :]:
        if site.parent not in inside:
            break
        inside[site.id] = site
    return inside


def choose_offloadings(
    choices: Sequence[Choice], ranker: Ranker | None, *, forced: bool = False
) -> list[Offloaded]:
    """The rule decides where there is no ranker, or its weights have seen no device."""
    proposals = propose_offloadings(choices)
    rankings = rank_rivals(choices, list(map(about_target, proposals)), ranker) if ranker else {}

    def is_accepted(proposal: Offloaded) -> bool:
        if ranking := rankings.get(proposal.sites[0]):
            return ranking[0].plan == TARGET
        return forced or may_pay(proposal)

    return [replace(each, forced=forced) for each in proposals if is_accepted(each)]


def with_offloadings(choices: Sequence[Choice], plans: Iterable[Offloaded]) -> tuple[Choice, ...]:
    """Put each plan in front of the CPU's.

    A new order that takes in more than the plan's loop would displace the device, so it goes.
    """
    result, loops = list(choices), [choice.loop for choice in choices]
    for plan in plans:
        first = plan.sites[0]
        enclosing = {first, *sites_around(first, loops)}
        for site, choice in enumerate(result if plan.changes_code else ()):
            order = choice.find(Reordered)
            if order and order.sites != (first,) and not enclosing.isdisjoint(order.sites):
                result[site] = choice.without(Reordered)
        own = () if plan.obstacle else (Ranked(TARGET, 1.0),)
        result[first] = replace(result[first].with_plan(plan), ranking=own + result[first].ranking)
    return tuple(result)
