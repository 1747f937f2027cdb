"""Turns a question into the ranker's input."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from irgraph._native import Module
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site
from irgraph.graphs.perfograph import PerfoGraph, loop_graph
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.scopes import narrow_scopes
from irgraph.legality.nests.syntax import Tree, UnsupportedNestError, read_trees
from irgraph.models.contraph import views
from irgraph.models.contraph.views import LoopView, PlanView
from irgraph.plan import facts
from irgraph.plan.facts import Subject, Traffic
from irgraph.plan.machine import Machine
from irgraph.plan.questions import Option, Question

FEATURE_VERSION = f"{views.VERSION}.plans{facts.VERSION}"


class Viewer:
    """Remembers what it found of each loop, since several questions may ask."""

    def __init__(self, loops: Sequence[Loop], module: Module) -> None:
        self._loops, self._module = {loop.site.id: loop for loop in loops}, module
        self._parents = {loop.site.parent for loop in loops}
        self._subject, self._graph = cache(self._find_subject), cache(self._find_graph)
        self._trees: dict[int, dict[int, Tree]] = {}

    def view(self, question: Question, machine: Machine) -> LoopView:
        setting = (*facts.machine_facts(machine), float(question.nested))
        subject = self._subject(question.site)
        own = facts.loop_facts(subject, machine)

        def plan(option: Option) -> PlanView:
            threaded = own
            if option.threaded is not None:
                threaded = facts.loop_facts(self._subject(option.threaded), machine)
            clauses = " ".join((option.name, *option.details))
            own_facts = (
                float(option.sites > 1),
                *facts.device_facts(*option.device),
                *facts.tiling_facts(option.tiling, subject.traffic, machine),
            )
            return PlanView(clauses, (*setting, *own_facts, *threaded))

        text, plans = self._loops[question.site].site.text, tuple(map(plan, question.options))
        return LoopView(self._graph(question.site), text, plans, (*setting, *own))

    def _find_graph(self, site: int) -> PerfoGraph:
        verdict = self._subject(site).verdict
        assert verdict, "a loop with a plan has been compiled"
        return loop_graph(self._module, verdict.function, verdict.position)

    def _find_subject(self, site: int) -> Subject:
        loop = self._loops[site]
        chain = [loop.site]
        while (parent := chain[-1].parent) is not None:
            chain.append(self._loops[parent].site)
        verdict = max(loop.verdicts, key=lambda it: it.shape.iteration_cycles, default=None)
        return Subject(verdict, self._traffic(chain), len(chain) - 1)

    def _traffic(self, chain: Sequence[Site]) -> Traffic | None:
        """`chain` has a loop and then those around it, one of which may hold its tree."""
        root, layout = next((each for each in chain if each.tree), None), chain[0].layout
        # A lone loop has a tree only under some flags, which must not change its plan.
        if not (root and root.tree and layout and root.id in self._parents):
            return None
        if root.id not in self._trees:
            self._trees[root.id] = read_trees(root.tree)
        with suppress(UnsupportedNestError):
            if tree := self._trees[root.id].get(layout.begin):
                return facts.traffic_of(extract(tree, narrow_scopes(tree)))
        return None
