"""Takes plans back when the compiled code shows that they could change the bits, or not apply."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import assert_never

from irgraph.facts.surveys import Survey
from irgraph.facts.verdicts import Position
from irgraph.plan.plans import (
    KINDS,
    Choice,
    Offloaded,
    Ordered,
    Pipelined,
    Plan,
    Reordered,
    Threads,
)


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
        case Ordered() | Pipelined() | Threads():
            return ()
        case Reordered() | Offloaded():
            return plan.nest.lines
    assert_never(plan)


def is_spare(choice: Choice) -> bool:
    return choice.decision == "nested" and choice.find(Threads) is not None


def spares_first(choices: Sequence[Choice], blamed: set[int]) -> set[int]:
    """What to take back for the `blamed` sites: the spare loops of their nests, if any."""
    nests = {_outermost(choices, site) for site in blamed}
    spare = {choice.loop.site.id for choice in choices if is_spare(choice)}
    return {site for site in spare if _outermost(choices, site) in nests} or blamed


def _outermost(choices: Sequence[Choice], site: int) -> int:
    parent = choices[site].loop.site.parent
    if choices[site].decision != "nested" or parent is None:
        return site
    return _outermost(choices, parent)


def demoted(
    choices: Sequence[Choice], sites: Collection[int], nests: Collection[int] = ()
) -> tuple[Choice, ...]:
    """The same choices with `sites` and all inside them serial, and `nests` as written.

    A spare loop among `sites` only loses its plan, as do the others in its nest.
    """
    unshared = {_outermost(choices, site) for site in sites if is_spare(choices[site])}
    serial, result = {site for site in sites if not is_spare(choices[site])}, []
    for choice in choices:
        site = choice.loop.site
        if site.parent in serial:
            serial.add(site.id)
        if site.id in serial:
            declined = None if choice.loop.obstacle else "constant-folding"
            choice = replace(choice.without(*KINDS), decision="serial", declined=declined)
        elif site.id in nests:
            choice = choice.without(Reordered, Offloaded)
        if (plan := choice.find(Threads)) and _outermost(choices, site.id) in unshared:
            kept = replace(plan, inner_share=0.0)
            choice = choice.without(Threads) if is_spare(choice) else choice.with_plan(kept)
        result.append(choice)
    return tuple(result)


def settled(
    choices: Sequence[Choice], copies: Mapping[int, Sequence[Survey]]
) -> tuple[Choice, ...]:
    """An ordered plan stands if the pass took one of its loop's `copies`, which are by site id."""

    def settle(choice: Choice) -> Choice:
        if not (plan := choice.find(Ordered)):
            return choice
        best = min(copies[choice.loop.site.id], key=lambda each: bool(each.obstacle))
        if best.obstacle:
            return replace(choice.without(Ordered), not_ordered=best)
        return choice.with_plan(replace(plan, survey=best))

    return tuple(map(settle, choices))
