"""What each way of reordering returns, and the loops in source order that it starts from."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.schedules import Sharing, Stage, Step, Walk, source_row


class Proposal(NamedTuple):
    """`gains` are the transformations that should beat threads on the loops as written.

    With `for_large_data`, they do so only once the data outgrow a core's cache.
    """

    stages: tuple[Stage, ...]
    gains: frozenset[str] = frozenset()
    for_large_data: bool = False


def in_sequence(proposals: Iterable[Proposal]) -> Proposal:
    found = list(proposals)
    gainful = [each for each in found if each.gains]
    return Proposal(
        tuple(stage for each in found for stage in each.stages),
        frozenset(gain for each in found for gain in each.gains),
        bool(gainful) and all(each.for_large_data for each in gainful),
    )


def source_order(
    statements: Sequence[Statement], depth: int, sunk: int | None = None
) -> tuple[Step, ...]:
    """The loops from `depth` down. The one at depth `sunk` moves inside all the others."""

    def place(each: Statement) -> int | None:
        return each.path[depth] if each.depth > depth else None

    steps: list[Step] = []
    for loop, run in groupby(statements, place):
        members = list(run)
        numbers = tuple(each.number for each in members)
        if loop is None:
            steps += numbers if sunk is None else [Walk(source_row(members, sunk), numbers)]
        elif depth == sunk:
            steps += source_order(members, depth + 1, sunk)
        else:
            steps.append(Walk(source_row(members, depth), source_order(members, depth + 1, sunk)))
    return tuple(steps)


def sharing_of(statements: Sequence[Statement], depths: Sequence[int], outer: int) -> Sharing:
    """For threads that share the loops at these depths."""
    return "uneven" if any(_is_triangular(statements, d, outer) for d in depths) else "even"


def _is_triangular(statements: Sequence[Statement], depth: int, outer: int) -> bool:
    """Whether the iterations of that loop differ in work, among the loops from `outer` down."""
    for each in statements:
        spans = [(level.high - level.low).names for level in each.levels]
        if any(each.counters[depth] in names for names in spans):
            return True
        if not spans[depth].isdisjoint(each.counters[outer:]):
            return True
    return False
