"""Each loop's estimated work and graph, which the JSON report does not hold."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import LoopPlace
from irgraph.graphs.enrich import with_evidence
from irgraph.graphs.peg import EdgeKind, NodeKind, Peg, Trait, loop_peg
from irgraph.legality.judging import Analysis
from irgraph.profile.evidence import Profile
from irgraph.report.project import Details, Key, keys_of
from irgraph.report.sketches import sketch
from irgraph.support.errors import IrgraphError

# For trip counts that are not constants.
_OUTER_TRIPS, _INNER_TRIPS = 1000, 32
_UNSEEN_CALL = 20  # operations
_CALLS_UNSEEN = Trait.UNKNOWN_CALL | Trait.MATH | Trait.INPUT_OUTPUT | Trait.ALLOCATES
_MOST = 1e30  # keeps the products of a deep nest finite


def loop_details(
    analysis: Analysis, profile: Profile, absolute: Callable[[str], str]
) -> dict[Key, Details]:
    """`absolute` gives the name by which the project knows a file."""
    loops = analysis.loops
    keys = keys_of((absolute(loop.site.file), loop.site.line, loop.site.column) for loop in loops)
    key_at: dict[LoopPlace, Key] = {
        (verdict.function, verdict.position.line, verdict.position.column): key
        for key, loop in zip(keys, loops, strict=True)
        for verdict in loop.verdicts
    }
    rounds: dict[int | None, float] = {None: 1.0}  # a body's, in one call of its function
    details = {}
    most: dict[Key, float] = defaultdict(float)  # a loop's work, alone or in any loop around it
    for key, loop in zip(keys, loops, strict=True):
        site = loop.site
        peg, shift = _graph(analysis, loop, profile)
        rounds[site.id] = rounds[site.parent]
        if not peg:
            details[key] = Details()
            continue
        rounds[site.id] *= _trips(peg, is_outermost=site.parent is None)
        work = _operations(peg, rounds[site.id])
        parts: dict[Key, float] = defaultdict(float)
        for node, place in _loops_in(peg):
            if place in key_at:
                parts[key_at[place]] += work.get(node, 0)
        parts[key] = work[0]
        for part, operations in parts.items():
            most[part] = max(most[part], operations)
        details[key] = Details(0, frozenset(parts) - {key}, sketch(peg, shift))
    return {key: replace(each, operations=most[key]) for key, each in details.items()}


def _graph(analysis: Analysis, loop: Loop, profile: Profile) -> tuple[Peg | None, int]:
    """That of an instance with an obstacle, if one has, and the shift that `#line` has made."""
    if not loop.verdicts:
        return None, 0
    verdict = min(loop.verdicts, key=lambda each: not each.obstacle)
    try:
        peg = loop_peg(analysis.module, verdict.function, verdict.position)
    except IrgraphError:  # a PEG leaves out exception handlers
        return None, 0
    if evidence := profile.loops.get(verdict.key):
        peg = with_evidence(peg, [evidence])
    return peg, loop.site.line - verdict.position.line


def _loops_in(peg: Peg) -> list[tuple[int, LoopPlace]]:
    nodes = peg.nodes[["kind", "symbol", "column"]].tolist()
    return [
        (node, (peg.texts[symbol], line, column))
        for node, ((kind, symbol, column), lines) in enumerate(
            zip(nodes, peg.node_lines(), strict=True)
        )
        if kind == NodeKind.LOOP
        for line in lines
    ]


def _trips(peg: Peg, *, is_outermost: bool) -> float:
    count = int(peg.nodes["trips"][0])
    return count if count >= 0 else _OUTER_TRIPS if is_outermost else _INNER_TRIPS


def _operations(peg: Peg, iterations: float) -> dict[int, float]:
    """Each node's work in that many iterations, with its parts and callees, and every branch taken.

    It comes from the PEG, since legality has no estimate for a loop that it gives up on.
    """
    below: dict[int, list[int]] = defaultdict(list)
    for kind, source, target in peg.edges[["kind", "source", "target"]].tolist():
        if kind in (EdgeKind.CONTAINS, EdgeKind.CALLS):
            below[source].append(target)
    own = np.bincount(peg.statements["node"], minlength=len(peg.nodes)).tolist()
    nodes = peg.nodes[["kind", "traits", "trips"]].tolist()
    known: dict[int, float] = {}
    finished: list[int] = []  # each node after those below it

    def once(node: int) -> float:
        if node not in known:
            known[node] = 0  # what a recursive call adds
            kind, traits, _ = nodes[node]
            unseen = _UNSEEN_CALL if kind == NodeKind.CU and traits & _CALLS_UNSEEN else 0
            parts = sum(repeats(part) * once(part) for part in below[node])
            known[node] = min(own[node] + unseen + parts, _MOST)
            finished.append(node)
        return known[node]

    def repeats(node: int) -> float:
        kind, _, count = nodes[node]
        return 1 if kind != NodeKind.LOOP else count if count >= 0 else _INNER_TRIPS

    once(0)
    runs = defaultdict(float, {0: iterations})
    work = {}
    for node in reversed(finished):
        work[node] = min(runs[node] * known[node], _MOST)
        for part in below[node]:
            runs[part] = min(runs[part] + runs[node] * repeats(part), _MOST)
    return work
