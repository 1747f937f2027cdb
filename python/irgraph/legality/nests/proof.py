"""Checks a new order against the dependences, whoever proposed it.

Tiles are checked for every size and alignment, since the run-time library cuts the shared loops.
"""

from collections.abc import Sequence

from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Nest
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.schedules import (
    Phase,
    Repeat,
    Stage,
    Step,
    Walk,
    phases,
    source_row,
    statements_of,
)
from irgraph.legality.nests.syntax import UnsupportedNestError


def prove(stages: Sequence[Stage], dependences: Dependences) -> tuple[Stage, ...]:
    """The same stages with their independent loops marked. Raises UnsupportedNestError."""
    nest = dependences.sets.nest
    placed = sorted(number for phase, _ in phases(stages) for number in phase.statements)
    _require(placed == list(range(len(nest.statements))))
    return _stages(stages, dependences, 0)


def _require(holds: bool) -> None:
    if not holds:
        raise UnsupportedNestError("the new order would break a dependence")


def _in_sequence(groups: Sequence[Sequence[int]], dependences: Dependences) -> None:
    turn = {number: index for index, group in enumerate(groups) for number in group}
    _require(all(turn[source] <= turn[sink] for source, sink in dependences.pairs))


def _stages(stages: Sequence[Stage], dependences: Dependences, depth: int) -> tuple[Stage, ...]:
    nest = dependences.sets.nest
    _in_sequence([stage.statements for stage in stages], dependences)
    # A temporary has one cell, so its iterations cannot be spread over stages.
    owners = [nest.temporaries((nest.statements[n] for n in s.statements), depth) for s in stages]
    _require(sum(map(len, owners)) == len(set().union(*owners)))

    def proved(stage: Stage) -> Stage:
        own = dependences.among(stage.statements)
        if isinstance(stage, Phase):
            return _phase(stage, own, depth)
        row = source_row([nest.statements[number] for number in stage.statements], depth)
        _require(own.run_forward(row))
        return Repeat(stage.statements, _stages(stage.stages, own.within(row), depth + 1))

    return tuple(map(proved, stages))


def _phase(phase: Phase, dependences: Dependences, depth: int) -> Phase:
    level = phase.shared if phase.sharing in ("even", "uneven") else []
    _require(bool(level) or len(phase.shared) <= 1)
    for number, tile in enumerate(phase.tiles):
        _require((dependences.stay_level if number in level else dependences.run_forward)(tile.row))
    _check_temporaries(dependences.sets.nest, phase, depth)
    return phase._replace(body=_steps(phase.body, dependences))


def _steps(steps: Sequence[Step], dependences: Dependences) -> tuple[Step, ...]:
    _in_sequence([statements_of(step) for step in steps], dependences)

    def proved(step: Step) -> Step:
        own = dependences.among(statements_of(step))
        if isinstance(step, int):
            _require(not own.pairs)
            return step
        _require(own.run_forward(step.row))
        innermost = all(isinstance(each, int) for each in step.body)
        body = _steps(step.body, own.within(step.row))
        if not innermost or own.stay_level(step.row):
            return Walk(step.row, body, innermost)
        alone = len(body) == 1
        return Walk(step.row, body, carried=str(*own.pairs.values()) if alone else None)

    return tuple(map(proved, steps))


def _check_temporaries(nest: Nest, phase: Phase, depth: int) -> None:
    """The dependences suppose a cell for each iteration, so no two lives of one may overlap."""
    statements = [nest.statements[number] for number in phase.statements]
    for array in nest.temporaries(statements, depth):
        users = [each for each in statements if array in nest.temporaries([each], depth)]
        first = users[0]
        own = [first.source_order(level) for level in range(depth, nest.arrays[array].scope or 0)]
        _require(all(tile.row[each.number] in own for tile in phase.tiles for each in users))
        if phase.lanes is not None:
            own.remove(phase.tiles[phase.lanes].row[first.number])
        _require(_shared_loops(phase.body, {each.number for each in users})[: len(own)] == own)


def _shared_loops(steps: Sequence[Step], numbers: set[int]) -> list[Polynomial]:
    """The rows of the loops that are around all these statements, outermost first."""
    for step in steps:
        if isinstance(step, Walk) and numbers <= step.row.keys():
            values = {step.row[number] for number in numbers}
            return [*values, *_shared_loops(step.body, numbers)] if len(values) == 1 else []
    return []
