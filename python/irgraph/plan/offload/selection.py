"""Lists the outermost nests of a file that may run on a device."""

from collections.abc import Iterator, Sequence

from irgraph.facts.sites import Site
from irgraph.legality.nests.syntax import UnsupportedNestError, read_trees
from irgraph.legality.offload.plans import Offloading
from irgraph.legality.offload.proof import prove_offloading
from irgraph.plan.plans import Choice


def find_offloadings(choices: Sequence[Choice]) -> tuple[Offloading, ...]:
    """No two share a loop, and none is inside a threaded loop. Profit is not considered."""
    sites = [choice.loop.site for choice in choices]
    trees = {
        (site.file, begin): tree
        for site in sites
        if site.tree
        for begin, tree in read_trees(site.tree).items()
    }
    found: list[Offloading] = []
    taken: set[int] = set()
    for choice, site in zip(choices, sites, strict=True):
        if site.id in taken or choice.decision == "nested" or not site.layout:
            continue
        tree = trees.get((site.file, site.layout.begin))
        if not tree or len(site.instances) != 1 or site.layout.hints or not choice.loop.verdicts:
            continue
        try:
            found.append(prove_offloading(tree, list(_with_inner(site, sites))))
            taken.update(found[-1].sites)
        except UnsupportedNestError:
            continue
    return tuple(found)


def _with_inner(outer: Site, sites: Sequence[Site]) -> Iterator[Site]:
    inside = {outer.id}
    yield outer
    for site in sites[outer.id + 1 :]:
        if site.parent not in inside:
            return
        inside.add(site.id)
        yield site
