"""Picks the nests of a file that get a new order, beside the plans for single loops."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.schedules import Code, Restructuring, phases
from irgraph.legality.nests.scopes import narrow_scopes
from irgraph.legality.nests.syntax import Tree, UnsupportedNestError, has_loop, read_trees
from irgraph.plan.nests.locality import deepest
from irgraph.plan.nests.prefilter import has_long_loops, has_poor_order, is_large
from irgraph.plan.nests.styles import STRESS, STYLES, USUAL, Style, rival_styles
from irgraph.plan.plans import Choice, Plan, Ranked

Printer = Callable[[Restructuring, Site], Code]
_MEANS = {"distribution", "scalar expansion", "simd"}


def restructure(
    choices: Sequence[Choice], printer: Printer, *, forced: bool, pinned: Mapping[int, str]
) -> tuple[Choice, ...]:
    """A plan that `printer` cannot print is dropped. `pinned` has tuning's winners by site id."""
    found = dict(_Selector(choices, printer, forced, pinned).among(None))

    def with_plan(choice: Choice) -> Choice:
        plan = found.get(choice.loop.site.id)
        if plan is None:
            return choice
        others = [Ranked(each.name, 0.0) for each in rival_styles(plan)]
        ranking = (Ranked(plan.name, 1.0), *choice.ranking[:1], *others, *choice.ranking[1:])
        return replace(choice, restructuring=plan, ranking=ranking)

    return tuple(map(with_plan, choices))


def restyled(
    choices: Sequence[Choice], printer: Printer, styles: Mapping[int, str]
) -> dict[int, Restructuring]:
    """For each site in `styles`, its restructuring in that style, if there is one."""
    selector, found = _Selector(choices, printer, False, styles), {}
    for site in styles:
        usual = choices[site].restructuring
        assert usual
        if plan := selector.attempt([choices[each] for each in usual.sites]):
            found[site] = plan
    return found


def _keeps_its_body(loop: Loop, plan: Plan) -> bool:
    """Collapsing takes it apart. A nest would not find the copies that only callees get, and it
    would update shared cells without their atomics or their lock.
    """
    buffers = (b for each in loop.verdicts if each.threading for b in each.threading.buffers)
    is_whole = not plan.collapsed and plan.reduction == "clause"
    return is_whole and all(buffer.redirected is None for buffer in buffers)


class _Selector:
    def __init__(
        self, choices: Sequence[Choice], printer: Printer, forced: bool, pinned: Mapping[int, str]
    ) -> None:
        self._printer, self._forced, self._pinned = printer, forced, pinned
        self._files = {choice.loop.site.id: choice.loop.site.file for choice in choices}
        self._children: dict[int | None, list[Choice]] = {}
        self._trees: dict[tuple[str, int], Tree] = {}
        self._at: dict[tuple[str, int], Choice] = {}
        for choice in choices:
            site = choice.loop.site
            self._children.setdefault(site.parent, []).append(choice)
            if site.tree:
                self._trees |= {(site.file, at): tree for at, tree in read_trees(site.tree).items()}
            # A loop that became no code has no verdict, and nothing for the ranker to see.
            is_compiled_once = len(site.instances) == 1 and choice.loop.verdicts
            if site.layout and is_compiled_once and not site.layout.hints:
                self._at[site.file, site.layout.begin] = choice

    def among(self, parent: int | None) -> Iterator[tuple[int, Restructuring]]:
        """Whole nests first; then runs of threaded neighbours; then the loops inside."""
        runs: list[list[Choice]] = []
        for choice in self._children.get(parent, ()):
            site = choice.loop.site
            if plan := self.attempt([choice]):
                yield site.id, plan
            elif choice.plan and self._tree(choice):
                before = self._at.get((site.file, site.follows or -1))
                if not runs or runs[-1][-1] is not before:
                    runs.append([])
                runs[-1].append(choice)
            else:
                yield from self._inside(choice)
        for run in runs:
            if len(run) > 1 and (plan := self.attempt(run)):
                yield run[0].loop.site.id, plan
            else:
                yield from (found for choice in run for found in self._inside(choice))

    def _inside(self, choice: Choice) -> Iterator[tuple[int, Restructuring]]:
        """A region copies its body from one file."""
        site = choice.loop.site
        if not choice.plan or _keeps_its_body(choice.loop, choice.plan):
            for number, plan in self.among(site.id):
                if not choice.plan or self._files[number] == site.file:
                    yield number, plan

    def _tree(self, choice: Choice) -> Tree | None:
        site = choice.loop.site
        place = site.file, site.layout.begin if site.layout else -1
        return self._trees.get(place) if self._at.get(place) is choice else None

    def _style(self, site: Site) -> Style | None:
        if self._forced:
            return STRESS
        wanted = self._pinned.get(site.id, USUAL.name)
        return next((each for each in STYLES if each.name == wanted), None)

    def attempt(self, run: Sequence[Choice]) -> Restructuring | None:
        site, trees = run[0].loop.site, list(filter(None, map(self._tree, run)))
        style = self._style(site)
        if not trees or not style:
            return None
        tree = replace(
            trees[0],
            loops=tuple(each.loops[0] for each in trees),
            sources={key: source for each in trees for key, source in each.sources.items()},
            lines=frozenset(line for each in trees for line in each.lines),
        )
        is_single = len(run) == 1 and not has_loop(tree.loops[0].body)
        if is_single or not (self._forced or has_long_loops(tree.loops)):
            return None
        try:
            nodes = narrow_scopes(tree)
            nest = extract(tree, nodes)
            if not self._is_promising(nest, run):
                return None
            # isl takes a while to load, and most files have no such nest.
            from irgraph.plan.nests.planning import plan_nest

            if run[0].decision == "nested":  # the threads are taken, so only the order can gain
                plan = plan_nest(tree, nodes, nest, replace(style, wavefronts=False))
                pays = not _MEANS.issuperset(plan.transformations)
            else:
                plan = plan_nest(tree, nodes, nest, style)
                pays = self._pays(plan, site)
            if not pays:
                return None
            plan = self._placed(plan, run)
            return replace(plan, code=self._printer(plan, site))
        except UnsupportedNestError:
            return None

    def _is_promising(self, nest: Nest, run: Sequence[Choice]) -> bool:
        if not self._forced and not is_large(nest):
            return False
        if len(run) > 1:
            loops = [{s.path[0] for s in nest.statements for a in s.accesses if a.place.array == n}
                     for n, array in enumerate(nest.arrays) if array.strides]  # fmt: skip
            return any(len(each) > 1 for each in loops)
        is_deep = deepest(nest.statements)[0].depth > 1
        return has_poor_order(nest) or (is_deep and run[0].decision == "serial")

    def _around(self, statement: Statement, site: Site) -> list[Choice | None]:
        return [self._at.get((site.file, level.begin)) for level in statement.levels]

    def _pays(self, plan: Restructuring, site: Site) -> bool:
        """It must gain something, and thread at least as far out as the loops' own plans do."""
        main = {each.number: each for each in deepest(plan.nest.statements)}
        gains = not _MEANS.issuperset(plan.transformations)
        for phase, depth in phases(plan.stages):
            for statement in (main[number] for number in phase.statements if number in main):
                loops = self._around(statement, site)
                threaded = [d for d, choice in enumerate(loops) if choice and choice.plan]
                if threaded and (phase.sharing == "none" or depth > threaded[0]):
                    return False
                all_blocked = all(choice and choice.loop.obstacle for choice in loops)
                gains |= phase.sharing != "none" and all_blocked
        return gains

    def _placed(self, plan: Restructuring, run: Sequence[Choice]) -> Restructuring:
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
            sites=tuple(choice.loop.site.id for choice in run),
            shared=frozenset(number for number, holds in shared.items() if holds),
            waves=frozenset(waves),
        )
