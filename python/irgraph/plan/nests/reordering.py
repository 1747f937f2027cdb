"""From one nest to a proved plan: each group of its statements gets the best order it can have."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import islpy as isl

from irgraph.legality.nests.accumulators import move_accumulators
from irgraph.legality.nests.conditions import check_tables
from irgraph.legality.nests.dependences import Dependences, find_dependences
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.proof import prove
from irgraph.legality.nests.schedules import Phase, Repeat, Stage, Step, Walk, phases, source_row
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import Node, Tree, UnsupportedNestError
from irgraph.plan.nests.blocks import in_blocks
from irgraph.plan.nests.locality import deepest
from irgraph.plan.nests.prefilter import LARGE_BYTES
from irgraph.plan.nests.proposals import Proposal, in_sequence, source_order
from irgraph.plan.nests.strips import in_strips, independent_depths
from irgraph.plan.nests.wavefronts import in_wavefront
from irgraph.plan.plans import Reordered, Style


class NestPlanner:
    """Proved orders for one nest. Its dependences are found once, and serve every style."""

    def __init__(self, tree: Tree, nodes: tuple[Node, ...], nest: Nest) -> None:
        """`nest` is extracted from `nodes`."""
        self._tree, self._nodes, self._nest = tree, nodes, nest

    def plan(self, style: Style) -> Reordered:
        """Raises UnsupportedNestError."""
        try:
            if self._with_moved_sums:
                plan = _plan(self._with_moved_sums, style, {"scalar expansion"})
                if "register blocking" in plan.transformations:
                    return plan
            return _plan(self._as_written, style, set())
        except isl.Error as error:
            raise UnsupportedNestError(str(error)) from error

    @cached_property
    def _as_written(self) -> Dependences:
        return _analyse(self._nest)

    @cached_property
    def _with_moved_sums(self) -> Dependences | None:
        moved = move_accumulators(Sets(self._nest), self._nodes)
        return _analyse(extract(self._tree, moved)) if moved != self._nodes else None


def _analyse(nest: Nest) -> Dependences:
    sets = Sets(nest)
    admissible = sets.admissible()
    check_tables(sets, admissible)
    return find_dependences(sets, admissible)


def _plan(dependences: Dependences, style: Style, means: set[str]) -> Reordered:
    nest = dependences.sets.nest
    proposal = _reorder(nest.statements, dependences, 0, style)
    stages = prove(proposal.stages, dependences)
    dependences.sets.isl.reset_operations()  # the next style has its own budget
    done = sorted({*proposal.gains, *means, *_means(nest, stages)})
    least_bytes = LARGE_BYTES if proposal.for_large_data else 0
    return Reordered(style, nest, stages, tuple(done), least_bytes)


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


class _Group(NamedTuple):
    """It has independent loops at the depths in `free`, or a `proposal`, or stays serial."""

    statements: list[Statement]
    free: list[int]
    proposal: Proposal | None = None


def _reorder(
    statements: Sequence[Statement], dependences: Dependences, outer: int, style: Style
) -> Proposal:
    """For one iteration of the `outer` loops, to which the dependences are restricted."""
    nest = dependences.sets.nest
    ties = [
        [each.number for each in statements if array in nest.temporaries([each], outer)]
        for array in nest.temporaries(statements, outer)
    ]
    groups: list[_Group] = []
    for numbers in dependences.components([each.number for each in statements], ties):
        group = _group(
            [nest.statements[n] for n in numbers], dependences.among(numbers), outer, style
        )
        if groups and (merged := _merge(groups[-1], group, dependences, outer)):
            groups[-1] = merged
        else:
            groups.append(group)

    def finish(group: _Group) -> Proposal:
        numbers = tuple(each.number for each in group.statements)
        if group.free:
            found = in_strips(
                group.statements, dependences.among(numbers), outer, group.free, style
            )
        else:
            serial = Phase(numbers, source_order(group.statements, outer))
            found = group.proposal or Proposal((serial,))
        is_minor = deepest(group.statements)[0].depth < deepest(nest.statements)[0].depth
        return found._replace(gains=frozenset()) if is_minor else found

    return in_sequence(map(finish, groups))


def _group(members: list[Statement], dependences: Dependences, outer: int, style: Style) -> _Group:
    if min(each.depth for each in members) == outer:
        return _Group(members, [])
    if blocked := in_blocks(members, dependences, outer, style):
        return _Group(members, [], blocked)
    if free := independent_depths(members, dependences, outer):
        return _Group(members, free)

    numbers = tuple(each.number for each in members)
    inside = _reorder(members, dependences.within(source_row(members, outer)), outer + 1, style)
    shared = {n for p, _ in phases(inside.stages) if p.sharing != "none" for n in p.statements}
    needed = shared.isdisjoint(each.number for each in deepest(members))
    wave = style.wavefronts and in_wavefront(members, dependences, outer, style, needed=needed)
    if wave:
        return _Group(members, [], wave)
    repeated = inside._replace(stages=(Repeat(numbers, inside.stages),))
    return _Group(members, [], repeated if shared else None)


def _merge(first: _Group, second: _Group, dependences: Dependences, outer: int) -> _Group | None:
    """Serial neighbours stay together. Others do if they share a loop or data, and lose nothing."""
    if first.proposal or second.proposal or first.free[:1] != second.free[:1]:
        return None
    members = sorted([*first.statements, *second.statements], key=lambda each: each.number)
    if not first.free:
        return _Group(members, [])
    related = _ties(first, outer) & _ties(second, outer)
    own = dependences.among([each.number for each in members])
    free = independent_depths(members, own, outer) if related else []
    return _Group(members, free) if free[:1] == first.free[:1] else None


def _ties(group: _Group, outer: int) -> set[tuple[str, int]]:
    accesses = [access for each in group.statements for access in each.accesses]
    arrays = {("array", access.place.array) for access in accesses if access.place.indices}
    return arrays | {("loop", each.path[outer]) for each in group.statements}
