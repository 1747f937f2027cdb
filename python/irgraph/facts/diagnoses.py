"""All that keeps a loop from running in any order, where its verdict has only the first."""

from collections.abc import Mapping
from typing import Any

from irgraph.facts.reading import read_position
from irgraph.facts.verdicts import Frame, LoopPlace, Obstacle
from irgraph.support.immutable import immutable


@immutable
class Diagnosis:
    """It is for messages alone. The last three fields are what judging again has shown."""

    obstacles: tuple[Obstacle, ...] = ()
    may_collide: bool = False  # iterations seem to change something shared, though none was shown
    inside: frozenset[LoopPlace] = frozenset()  # itself and the loops of its callees too
    flag_suffices: bool | None = None  # -fml-fp-reductions; None if that has no bearing
    to_restrict: tuple[str, ...] = ()  # the parameters, if `restrict` on them gets it threads
    pragma_suffices: bool = False  # and nothing speaks against the promise

    @property
    def codes(self) -> set[str]:
        return {obstacle.code for obstacle in self.obstacles}


def read_diagnosis(record: Mapping[str, Any]) -> Diagnosis:
    """The record is from `diagnoseLoops` in passes/Legality/Legality.h."""
    obstacles = tuple(_obstacle(*each) for each in record["findings"])
    return Diagnosis(obstacles, record["may_collide"], frozenset(map(tuple, record["inside"])))


def _obstacle(code: str, subject: str, found: list[Any]) -> Obstacle:
    trails = tuple(tuple(Frame(read_position(*at), name) for at, name in each) for each in found)
    return Obstacle(code, subject, tuple(trail[-1].position for trail in trails), trails=trails)
