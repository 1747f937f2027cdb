"""From one nest to a proved plan for it, if a new order gains anything."""

from collections.abc import Iterator, Sequence

import islpy as isl

from irgraph.legality.nests.accumulators import move_accumulators
from irgraph.legality.nests.dependences import find_dependences
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.model import Nest
from irgraph.legality.nests.proof import prove
from irgraph.legality.nests.schedules import Restructuring, Stage, Step, Walk, phases
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import Node, Tree, UnsupportedNestError
from irgraph.plan.nests.reordering import reorder
from irgraph.plan.nests.sizes import LARGE_BYTES
from irgraph.plan.nests.styles import Style


def plan_nest(tree: Tree, nodes: tuple[Node, ...], nest: Nest, style: Style) -> Restructuring:
    """`nest` is extracted from `nodes`. Raises UnsupportedNestError."""
    try:
        moved = move_accumulators(Sets(nest), nodes)
        if moved != nodes:
            plan = _plan(extract(tree, moved), style, {"scalar expansion"})
            if "register blocking" in plan.transformations:
                return plan
        return _plan(nest, style, set())
    except isl.Error as error:
        raise UnsupportedNestError(str(error)) from error


def _plan(nest: Nest, style: Style, means: set[str]) -> Restructuring:
    sets = Sets(nest)
    admissible = sets.admissible()
    if admissible.is_empty():
        raise UnsupportedNestError("no sizes make every statement run without wrapping")
    dependences = find_dependences(sets, admissible)
    proposal = reorder(nest.statements, dependences, 0, style)
    stages = prove(proposal.stages, dependences)
    done = sorted({*proposal.gains, *means, *_means(nest, stages)})
    least_bytes = LARGE_BYTES if proposal.for_large_data else 0
    return Restructuring(style.name, nest, stages, tuple(done), least_bytes)


def _means(nest: Nest, stages: Sequence[Stage]) -> Iterator[str]:
    """The transformations that only serve others."""
    loops: list[int] = []
    for phase, depth in phases(stages):
        members = [nest.statements[number] for number in phase.statements]
        loops += {each.path[depth] for each in members if each.depth > depth}
        if phase.lanes is not None and nest.temporaries(members, depth):
            yield "scalar expansion"
        if phase.lanes is not None and len({each.path[:-1] for each in members}) > 1:
            yield "distribution"
        if _has_independent(phase.body):
            yield "simd"
    if len(set(loops)) < len(loops):
        yield "distribution"


def _has_independent(steps: Sequence[Step]) -> bool:
    return any(isinstance(s, Walk) and (s.independent or _has_independent(s.body)) for s in steps)
