"""Splits a nest into groups of statements, and gives each the best order that it can have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.schedules import Phase, Repeat, phases, source_row
from irgraph.plan.nests.blocks import in_blocks
from irgraph.plan.nests.locality import deepest
from irgraph.plan.nests.orders import source_order
from irgraph.plan.nests.proposals import Proposal, in_sequence
from irgraph.plan.nests.strips import in_strips, independent_depths
from irgraph.plan.nests.styles import Style
from irgraph.plan.nests.wavefronts import in_wavefront


@dataclass(frozen=True, slots=True)
class _Group:
    """It has independent loops at the depths in `free`, or a `proposal`, or stays serial."""

    statements: list[Statement]
    free: list[int]
    proposal: Proposal | None = None


def reorder(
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
        return replace(found, gains=frozenset()) if is_minor else found

    return in_sequence(map(finish, groups))


def _group(members: list[Statement], dependences: Dependences, outer: int, style: Style) -> _Group:
    if min(each.depth for each in members) == outer:
        return _Group(members, [])
    if blocked := in_blocks(members, dependences, outer, style):
        return _Group(members, [], blocked)
    if free := independent_depths(members, dependences, outer):
        return _Group(members, free)

    numbers = tuple(each.number for each in members)
    inside = reorder(members, dependences.within(source_row(members, outer)), outer + 1, style)
    shared = {n for p, _ in phases(inside.stages) if p.sharing != "none" for n in p.statements}
    needed = shared.isdisjoint(each.number for each in deepest(members))
    wave = style.wavefronts and in_wavefront(members, dependences, outer, style, needed=needed)
    if wave:
        return _Group(members, [], wave)
    repeated = replace(inside, stages=(Repeat(numbers, inside.stages),))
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
