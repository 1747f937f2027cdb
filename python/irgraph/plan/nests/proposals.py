"""What each way of reordering returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from irgraph.legality.nests.schedules import Stage


@dataclass(frozen=True, slots=True)
class Proposal:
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
