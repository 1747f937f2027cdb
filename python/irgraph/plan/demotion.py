"""Takes plans back when the compiled code shows that they could change the bits."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import assert_never

from irgraph.facts.verdicts import Position
from irgraph.plan.plans import KINDS, Choice, Offloaded, Plan, Reordered, Threads


def reprinted_sites(choices: Sequence[Choice], covering: Callable[[Position], bool]) -> set[int]:
    """The sites whose plan prints its statements anew, one of them on a line of `covering`."""
    return {
        choice.loop.site.id
        for choice in choices
        for plan in choice.plans
        for file, line in _reprinted_lines(plan)
        if covering(Position(file, line, 0))
    }


def _reprinted_lines(plan: Plan) -> Collection[tuple[str, int]]:
    match plan:
        case Threads():
            return ()
        case Reordered() | Offloaded():
            return plan.nest.lines
    assert_never(plan)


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
            choice = replace(choice.without(*KINDS), decision="serial", declined=declined)
        elif choice.loop.site.id in nests:
            choice = choice.without(Reordered, Offloaded)
        result.append(choice)
    return tuple(result)
