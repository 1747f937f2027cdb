"""The builds that between them hold every legal plan of some nests."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from irgraph.compiler.offloading import build_offloadings
from irgraph.emit.nests.kernel import print_nest
from irgraph.facts.sites import Unit
from irgraph.invocation.jobs import list_jobs
from irgraph.invocation.options import parse_options
from irgraph.legality.judging import Analysis
from irgraph.plan.candidates import loop_candidates
from irgraph.plan.nests.selection import Reorderer, about_styles, rival_styles
from irgraph.plan.offload.profit import about_target, may_pay
from irgraph.plan.offload.selection import propose_offloadings, with_offloadings
from irgraph.plan.plans import Choice, Offloaded, Reordered, Style, Threads
from irgraph.plan.questions import Question
from irgraph.plan.threads.choose import choose, settle
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.training.ranker.candidates import NestCandidates, nest_candidates, plan_name
from irgraph.training.ranker.dataset import Rival

SERIAL = "serial"


@dataclass(slots=True)
class Variant:
    """One build. `plans` has, by nest, the plans in it and the schedule to force for each.

    Schedules differ only in a flag at run time, so one build serves them all.
    """

    choices: list[Choice]
    plans: dict[int, dict[str, str]] = field(default_factory=dict)


class Variants:
    """`nests` has the site ids of each nest. `builds` starts with the serial one.

    With `only_ruled`, there are no other plans than the heuristic's.
    """

    def __init__(
        self, analysis: Analysis, nests: Sequence[Sequence[int]], *, only_ruled: bool = False
    ) -> None:
        self._analysis, self.nests, self._only_ruled = analysis, nests, only_ruled
        self._plain = settle(analysis.loops, {})
        self._ruled = choose(analysis.loops)
        self._reorderer = Reorderer(self._ruled, {})
        self.usual = list(map(self._printed, self._reorderer.choose()))
        self.builds: dict[str, Variant] = {}
        self.rivals: list[list[Rival]] = [[] for _ in nests]
        found = loop_candidates(analysis.loops)
        for number, sites in enumerate(nests):
            self._add(SERIAL, number, self._plain, SERIAL)
            self._add_levels(number, nest_candidates(sites, found))
            self._add_orders(number)

    def add_rival(
        self, number: int, choices: Sequence[Choice], question: Question, place: int, *, ruled: bool
    ) -> None:
        """`choices` carry out the question's option at that place."""
        option = question.options[place]
        self._add(option.name, number, choices, option.name)
        own = (ruled, option.details, option.sites, option.device, option.tiling)
        self.rivals[number].append(Rival(option.name, question.site, question.nested, *own))

    def _printed(self, choice: Choice, style: Style | None = None) -> Choice:
        """With code for its new order, in that style if it can be had."""
        if not (plan := choice.find(Reordered)):
            return choice
        plan = print_nest(self._reorderer.restyled(plan, style or plan.style), self._analysis.unit)
        if plan.code:
            return choice.with_plan(plan)
        return choice if style else choice.without(Reordered)

    def _add_levels(self, number: int, candidates: NestCandidates) -> None:
        for depth, (level, leader) in enumerate(
            zip(candidates.levels, candidates.leaders, strict=True)
        ):
            for plan in leader.plans:
                name, built = plan_name(plan.text, depth), replace(plan, schedule="static").text
                if not self._only_ruled or name == candidates.plan_of(self._ruled):
                    picks = {each.loop.site.id: _named(built, each.plans) for each in level}
                    choices = settle(self._analysis.loops, picks)
                    self._add(plan_name(built, depth), number, choices, name, plan.schedule)

    def _add_orders(self, number: int) -> None:
        """Of several new orders in one nest, the question is about that of the longest loop.

        A style is left out if it cannot be had, or if its code is that of the usual one.
        """
        usual = self.usual
        known = {site: plan for site in self.nests[number] if (plan := usual[site].find(Reordered))}
        if not known:
            return
        site = max(known, key=lambda each: len(usual[each].loop.site.text))
        question = about_styles(known[site], usual[site])
        self.add_rival(number, usual, question, 0, ruled=True)
        for place, style in enumerate(() if self._only_ruled else rival_styles(known[site]), 1):
            choices = [self._printed(c, style) if n in known else c for n, c in enumerate(usual)]
            if (plan := choices[site].find(Reordered)) and plan.code != known[site].code:
                self.add_rival(number, choices, question, place, ruled=False)

    def _add(
        self,
        build: str,
        number: int,
        choices: Sequence[Choice],
        name: str,
        schedule: str = "static",
    ) -> None:
        variant = self.builds.setdefault(build, Variant(list(self._plain)))
        for site in self.nests[number]:
            variant.choices[site] = choices[site]
        variant.plans.setdefault(number, {})[name] = schedule


def _named(text: str, plans: Sequence[Threads]) -> Threads:
    by_text = {plan.text: plan for plan in plans}
    return by_text.get(text, by_text["static"])


def add_targets(
    variants: Variants, unit: Unit, source: Path, flags: Sequence[str], device: Sequence[str]
) -> None:
    """`device` has the flags that name it. The plans skip their run-time test of the price."""
    command = [str(toolchain.clang()), *flags, "-c", str(source)]
    job = next(each for each in list_jobs(command, source.parent) if each.is_compile)
    options = parse_options(["-fml-parallelize", "-fml-offload", *device])
    proposals = [replace(each, forced=True) for each in propose_offloadings(variants.usual)]
    built = build_offloadings(unit, proposals, options, job, source.parent)
    choices = with_offloadings(variants.usual, built)
    for number, sites in enumerate(variants.nests):
        plans = [plan for site in sites if (plan := choices[site].find(Offloaded))]
        if obstacle := next(filter(None, (plan.obstacle for plan in plans)), None):
            raise IrgraphError(obstacle)
        if plans:
            plan = max(plans, key=lambda each: len(unit.sites[each.sites[0]].text))
            question = about_target(plan)
            variants.add_rival(number, choices, question, 0, ruled=may_pay(plan))
