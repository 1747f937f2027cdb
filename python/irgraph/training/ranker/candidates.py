"""A nest's threading plans, those that keep the order of its loops, and their stored names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from irgraph.plan.candidates import LoopCandidates
from irgraph.plan.plans import Choice, Threads
from irgraph.plan.questions import costliest


@dataclass(frozen=True, slots=True)
class NestCandidates:
    """One nest's candidate loops: the outermost, then those directly inside them, and so on.

    A plan threads all loops of one level, and is named after that of the costliest.
    """

    levels: tuple[tuple[LoopCandidates, ...], ...]

    @property
    def leaders(self) -> list[LoopCandidates]:
        return list(map(costliest, self.levels))

    @property
    def plans(self) -> list[str]:
        found = (plan_name(p.text, d) for d, each in enumerate(self.leaders) for p in each.plans)
        return ["serial", *found]

    def plan_of(self, choices: Sequence[Choice]) -> str:
        plans = (
            (choices[each.loop.site.id].find(Threads), d) for d, each in enumerate(self.leaders)
        )
        return next((plan_name(plan.text, depth) for plan, depth in plans if plan), "serial")


def plan_name(text: str, depth: int) -> str:
    return f"{text} @{depth}"


def nest_candidates(sites: Collection[int], loops: Sequence[LoopCandidates]) -> NestCandidates:
    own = [each for each in loops if each.loop.site.id in sites]
    inner = {child.loop.site.id for each in own for child in each.inner}
    levels, level = [], tuple(each for each in own if each.loop.site.id not in inner)
    while level:
        levels.append(level)
        level = tuple(child for each in level for child in each.inner)
    return NestCandidates(tuple(levels))
