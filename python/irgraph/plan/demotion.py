"""Takes plans back when the compiled code shows that they could change the bits."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from irgraph.facts.verdicts import Position
from irgraph.plan.plans import Choice


def reprinted_sites(choices: Sequence[Choice], covering: Callable[[Position], bool]) -> set[int]:
    """The sites whose plan prints its statements anew, one of them on a line of `covering`."""
    return {
        choice.loop.site.id
        for choice in choices
        for plan in (choice.restructuring, choice.offloading)
        if plan
        for file, line in plan.nest.lines
        if covering(Position(file, line, 0))
    }


def demoted(
    choices: Sequence[Choice], sites: Collection[int], nests: Collection[int] = ()
) -> tuple[Choice, ...]:
    """The same choices with `sites` and all inside them serial, and `nests` as written."""
    serial, result = set(sites), []
    for choice in choices:
        if choice.loop.site.parent in serial:
            serial.add(choice.loop.site.id)
        if choice.loop.site.id in serial:
            declined = None if choice.loop.obstacle else "constant-folding"
            choice = replace(choice, decision="serial", plan=None, declined=declined)
        if choice.loop.site.id in serial or choice.loop.site.id in nests:
            choice = choice.in_source_order().on_the_host()
        result.append(choice)
    return tuple(result)
