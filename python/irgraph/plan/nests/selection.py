"""Picks the nests of a file that get a new order, beside the plans for single loops."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from irgraph.facts.sites import Site
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.schedules import WHOLE, phases
from irgraph.legality.nests.scopes import narrow_scopes
from irgraph.legality.nests.sites import may_reorder_inside, may_reprint, reprintable_trees
from irgraph.legality.nests.syntax import UnsupportedNestError, has_loop
from irgraph.plan.nests.locality import deepest
from irgraph.plan.nests.prefilter import (
    LEAST_CYCLES,
    has_long_loops,
    has_poor_order,
    is_large,
    trips_needed,
)
from irgraph.plan.plans import STRESS, STYLES, USUAL, Choice, Ranked, Reordered, Style, Threads
from irgraph.plan.questions import Option, Question, Ranker, Tiling, rank_rivals, with_ranking

_STYLES = {style.name: style for style in STYLES}
_GUESSED_TRIPS = 256  # for the ranker
_MEANS = {"distribution", "scalar expansion", "simd"}


class Reorderer:
    """`pinned` has tuning's winners by site id. `barred` has runs of sites that get no plan."""

    def __init__(
        self,
        choices: Sequence[Choice],
        pinned: Mapping[int, str],
        *,
        forced: bool = False,
        barred: Collection[tuple[int, ...]] = (),
    ) -> None:
        self._choices, self._pinned, self._forced, self._barred = choices, pinned, forced, barred
        self._trees = reprintable_trees(choice.loop for choice in choices)
        self._planners: dict[tuple[int, ...], Callable[[Style], Reordered]] = {}
        self._children: dict[int | None, list[Choice]] = {}
        self._at: dict[tuple[str, int], Choice] = {}
        for choice in choices:
            site = choice.loop.site
            self._children.setdefault(site.parent, []).append(choice)
            if site.layout and may_reprint(choice.loop):
                self._at[site.file, site.layout.begin] = choice

    def choose(self, ranker: Ranker | None = None) -> tuple[Choice, ...]:
        """The choices with their new orders. A ranker may restyle or drop any unpinned one."""
        plans = {plan.sites[0]: plan for plan in self._among(None, None)}
        result = list(self._choices)
        for site, plan in plans.items():
            written, others = (
                result[site].ranking,
                [Ranked(s.name, 0.0) for s in rival_styles(plan)],
            )
            ranking = (Ranked(plan.style.name, 1.0), *written[:1], *others, *written[1:])
            result[site] = replace(result[site], ranking=ranking)
        if ranker:
            asked = {n: _question(p, result[n]) for n, p in plans.items() if n not in self._pinned}
            for site, ranking in rank_rivals(result, list(asked.values()), ranker).items():
                usual, winner = plans.pop(site), None
                if style := _STYLES.get(ranking[0].plan):
                    plans[site] = self.restyled(usual, style)
                    winner = plans[site].style.name
                result[site] = with_ranking(result[site], ranking, asked[site], winner)
        return tuple(
            each.with_plan(plans[n]) if n in plans else each for n, each in enumerate(result)
        )

    def restyled(self, plan: Reordered, style: Style) -> Reordered:
        """One of `choose`'s plans in that style, or as it is if that cannot be had."""
        run = [self._choices[site] for site in plan.sites]
        return plan if style == plan.style else self._in_style(run, style) or plan

    def _among(self, parent: int | None, threaded: Choice | None) -> Iterator[Reordered]:
        """Whole nests first; then runs of threaded neighbours; then the loops inside."""
        runs: list[list[Choice]] = []
        for choice in self._children.get(parent, ()):
            site = choice.loop.site
            if plan := self._attempt([choice], threaded):
                yield plan
            elif choice.decision == "parallel" and site.id in self._trees:
                before = self._at.get((site.file, site.follows or -1))
                if not runs or runs[-1][-1] is not before:
                    runs.append([])
                runs[-1].append(choice)
            else:
                yield from self._among(site.id, choice if choice.find(Threads) else threaded)
        for run in runs:
            if len(run) > 1 and (plan := self._attempt(run, threaded)):
                yield plan
            else:
                yield from (found for each in run for found in self._among(each.loop.site.id, each))

    def _attempt(self, run: Sequence[Choice], threaded: Choice | None) -> Reordered | None:
        """`threaded` is the loop around the run that has threads, if one has."""
        site, sites = run[0].loop.site, _sites(run)
        style = STRESS if self._forced else _STYLES.get(self._pinned.get(site.id, USUAL.name))
        if site.id not in self._trees or not style or sites in self._barred:
            return None
        if not self._forced and site.id not in self._pinned and _is_small(run):
            return None
        if threaded and (outer := threaded.find(Threads)):
            collapsed, in_place = bool(outer.collapsed), outer.reduction != "clause"
            if not may_reorder_inside(threaded.loop, site, collapsed=collapsed, in_place=in_place):
                return None
        trees = [self._trees[each] for each in sites]
        tree = trees[0]._replace(
            loops=tuple(each.loops[0] for each in trees),
            sources={key: source for each in trees for key, source in each.sources.items()},
            lines=frozenset(line for each in trees for line in each.lines),
        )
        is_single = len(run) == 1 and not has_loop(tree.loops[0].body)
        is_long = has_long_loops(tree.loops, is_independent=run[0].decision == "parallel")
        if is_single or not (self._forced or is_long):
            return None
        try:
            nodes = narrow_scopes(tree)
            nest = extract(tree, nodes)
        except UnsupportedNestError:
            return None
        if not self._is_promising(nest, run):
            return None
        # isl takes a while to load, and most files have no such nest.
        from irgraph.plan.nests.reordering import NestPlanner

        self._planners[sites] = NestPlanner(tree, nodes, nest).plan
        return self._in_style(run, style)

    def _in_style(self, run: Sequence[Choice], style: Style) -> Reordered | None:
        # In a threaded loop the threads are taken, so only the order can gain.
        is_nested, planner = run[0].decision == "nested", self._planners[_sites(run)]
        try:
            plan = planner(style._replace(wavefronts=False) if is_nested else style)
        except UnsupportedNestError:
            return None
        if not self._forced and _has_short_loop(plan):
            return None
        gains = not _MEANS.issuperset(plan.transformations)
        pays = gains if is_nested else self._pays(plan, run[0].loop.site)
        return self._placed(replace(plan, style=style), run) if pays else None

    def _is_promising(self, nest: Nest, run: Sequence[Choice]) -> bool:
        if not self._forced and not is_large(nest, is_independent=run[0].decision == "parallel"):
            return False
        if len(run) > 1:
            loops = [{s.path[0] for s in nest.statements for a in s.accesses if a.place.array == n}
                     for n, array in enumerate(nest.arrays) if array.strides]  # fmt: skip
            return any(len(each) > 1 for each in loops)
        is_deep = deepest(nest.statements)[0].depth > 1
        return has_poor_order(nest) or (is_deep and run[0].decision == "serial")

    def _around(self, statement: Statement, site: Site) -> list[Choice | None]:
        return [self._at.get((site.file, level.begin)) for level in statement.levels]

    def _pays(self, plan: Reordered, site: Site) -> bool:
        """It must gain something, and thread at least as far out as the loops' own plans do."""
        main = {each.number: each for each in deepest(plan.nest.statements)}
        gains = not _MEANS.issuperset(plan.transformations)
        for phase, depth in phases(plan.stages):
            for statement in (main[number] for number in phase.statements if number in main):
                loops = self._around(statement, site)
                threaded = [d for d, choice in enumerate(loops) if choice and choice.find(Threads)]
                if threaded and (phase.sharing == "none" or depth > threaded[0]):
                    return False
                all_blocked = all(choice and choice.loop.obstacle for choice in loops)
                gains |= phase.sharing != "none" and all_blocked
        return gains

    def _placed(self, plan: Reordered, run: Sequence[Choice]) -> Reordered:
        """Adds which source loops it covers, and what becomes of each."""
        shared: dict[int, bool] = {}
        waves = set()
        for phase, outer in phases(plan.stages):
            for statement in (plan.nest.statements[number] for number in phase.statements):
                row = phase.tiles[0].row[statement.number] if phase.tiles else None
                for depth, choice in enumerate(self._around(statement, run[0].loop.site)):
                    if choice is None:
                        continue
                    number = choice.loop.site.id
                    is_cut = phase.sharing != "pipeline" and row == statement.source_order(depth)
                    shared[number] = shared.get(number, True) and is_cut
                    if phase.sharing == "pipeline" and depth >= outer:
                        waves.add(number)
        return replace(
            plan,
            forced=self._forced,
            least_bytes=0 if self._forced else plan.least_bytes,
            sites=_sites(run),
            shared=frozenset(number for number, holds in shared.items() if holds),
            waves=frozenset(waves),
        )


def _is_small(run: Sequence[Choice]) -> bool:
    """Whether the bounds on these neighbouring loops leave a new order too little to gain."""
    cycles = (each.shape.most_cycles for choice in run for each in choice.loop.verdicts)
    return sum(LEAST_CYCLES if each is None else each for each in cycles) < LEAST_CYCLES


def _has_short_loop(plan: Reordered) -> bool:
    """Whether constant sizes keep the new order from ever running."""
    return any(
        level.constant_trips is not None and level.constant_trips < least
        for phase, _ in phases(plan.stages)
        for each in deepest(plan.nest.statements)
        if each.number in phase.statements
        for level, least in zip(each.levels, trips_needed(phase, each), strict=True)
    )


def _sites(run: Sequence[Choice]) -> tuple[int, ...]:
    return tuple(choice.loop.site.id for choice in run)


def rival_styles(plan: Reordered) -> list[Style]:
    waves = "wavefront" in plan.transformations
    return [each for each in STYLES if each != plan.style and (each.wavefronts or waves)]


def about_styles(plan: Reordered, choice: Choice) -> Question:
    """The style that the plan has, and then the others. `choice` is that of its first loop."""
    options = (
        Option(style.name, None, plan.transformations, len(plan.sites), tiling=_tiling(plan, style))
        for style in (plan.style, *rival_styles(plan))
    )
    return Question(choice.loop.site.id, tuple(options), choice.decision == "nested")


def _question(plan: Reordered, choice: Choice) -> Question:
    """The tiles of register blocks are sized for the caches, so only tuning tries other sizes."""
    question = about_styles(plan, choice)
    blocked = {n for p, _ in phases(plan.stages) if p.block for n in p.block.statements}
    if not blocked.issuperset(each.number for each in deepest(plan.nest.statements)):
        return question
    options = (each for each in question.options if _STYLES[each.name].scale == plan.style.scale)
    return question._replace(options=tuple(options))


def _tiling(plan: Reordered, style: Style) -> Tiling:
    """Of the deepest statement's phase. It is scaled from the usual plan, as planning is slow."""
    main = deepest(plan.nest.statements)[0]
    phase, around = next(it for it in phases(plan.stages) if main.number in it[0].statements)
    trips = {
        name: level.constant_trips for name, level in zip(main.counters, main.levels, strict=True)
    }
    tiles = [tile for tile in phase.tiles if tile.size != WHOLE]
    spans = [[trips.get(name) for name in tile.row[main.number].names] for tile in tiles]
    lengths = [sum(filter(None, span)) if all(span) else 0 for span in spans]
    sizes = [style.size(tile.size) for tile in tiles]
    cut = [min(size, length or size) for size, length in zip(sizes, lengths, strict=True)]
    tiled = {name for tile in tiles for name in tile.row[main.number].names}
    whole = (trips[name] or _GUESSED_TRIPS for name in main.counters[around:] if name not in tiled)
    return Tiling(
        cycles=main.cycles * math.prod(cut) * math.prod(whole),
        loops=len(sizes),
        first=sizes[0] if sizes else 0,
        last=sizes[-1] if sizes else 0,
        first_trips=lengths[0] if sizes else 0,
        loops_around=around,
        shared=int(phase.sharing != "none"),
        least_bytes=plan.least_bytes,
    )
