"""Gives nests a new order, where the compile's options allow it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from irgraph.facts.sites import Site, Unit
from irgraph.plan.plans import RESTRUCTURED, Choice, Policy

if TYPE_CHECKING:
    from irgraph.legality.nests.schedules import Code, Restructuring
    from irgraph.plan.questions import Ranker

_OPTIMISING = frozenset({"-O1", "-O2", "-O3", "-Ofast"})


def allows_restructuring(words: Sequence[str], policy: Policy) -> bool:
    """`words` are the compiler's arguments.

    A new order pays only once clang optimises it. A link-time optimiser, or a vector library,
    could round the original loops in a way that nothing in this compile shows.
    """
    if any(word.startswith(("-flto", "-fveclib=")) for word in words):
        return False
    return policy == "all" or not _OPTIMISING.isdisjoint(words)


def restructured(
    unit: Unit, choices: Sequence[Choice], policy: Policy, pinned: Mapping[int, str]
) -> tuple[Choice, ...]:
    if not any(site.tree for site in unit.sites):
        return tuple(choices)
    from irgraph.plan.nests.selection import restructure

    return restructure(choices, kernel_printer(unit), forced=policy == "all", pinned=pinned)


def ranked_orders(
    unit: Unit, choices: Sequence[Choice], ranker: Ranker, pinned: Mapping[int, str]
) -> tuple[Choice, ...]:
    """Keep, restyle or drop each restructuring that tuning has not settled."""
    open_ones = [it for it in choices if it.restructuring and it.loop.site.id not in pinned]
    if not open_ones:
        return tuple(choices)
    from irgraph.plan.nests.questions import about_styles
    from irgraph.plan.nests.selection import restyled
    from irgraph.plan.rivals import rank_rivals, with_ranking

    questions = {choice.loop.site.id: about_styles(choice) for choice in open_ones}
    rankings = rank_rivals(choices, list(questions.values()), ranker)
    firsts = {site: ranking[0].plan for site, ranking in rankings.items()}
    kept = {site: name for site, name in firsts.items() if name.startswith(RESTRUCTURED)}
    others = {site: name for site, name in kept.items() if name != questions[site].options[0].name}
    found, result = restyled(choices, kernel_printer(unit), others), list(choices)
    for site, ranking in rankings.items():
        plan = found.get(site, choices[site].restructuring) if site in kept else None
        choice = replace(choices[site], restructuring=plan)
        result[site] = with_ranking(choice, ranking, questions[site])
    return tuple(result)


def kernel_printer(unit: Unit) -> Callable[[Restructuring, Site], Code]:
    def printer(plan: Restructuring, site: Site) -> Code:
        from irgraph.emit.nests.kernel import print_kernel

        return print_kernel(plan, site, cxx=unit.cxx)

    return printer
