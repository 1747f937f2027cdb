"""What the ordered analysis says of one IR loop, as a prediction or in the threaded compile."""

from collections.abc import Mapping
from typing import Any, Literal

from irgraph.facts.tags import known
from irgraph.facts.verdicts import LoopPlace, Obstacle
from irgraph.support.immutable import immutable

Effect = Literal[
    "sum",
    "carried",
    "store",
    "scatter",
    "append",
    "output",
    "head",
    "generator",
    "window",
    "exit",
    "cold-path",
    "allocation",
    "other-file",
]


@immutable
class Survey:
    """Unless it has an `obstacle`, the loop can run on threads with its `effects` kept in order.

    `serial_share` of an iteration's work then runs on one thread at a time. The estimates are
    `guessed` if an inner loop's length is not known. A promising prediction lists the loops
    `inside`, itself and its callees' included.
    """

    obstacle: Obstacle | None = None
    effects: tuple[Effect, ...] = ()
    serial_share: float = 0.0
    iteration_cycles: float = 0.0
    guessed: bool = False
    inside: frozenset[LoopPlace] = frozenset()


def read_survey(record: Mapping[str, Any]) -> Survey:
    """The record is from passes/Ordered/Survey.h, or from the log of passes/Ordered."""
    code = record.get("obstacle")
    return Survey(
        Obstacle(code, record.get("subject", "")) if code else None,
        tuple(known("effect", each, Effect) for each in record.get("effects", ())),
        record.get("serial_share", 0.0),
        record.get("iteration_cycles", 0.0),
        record.get("guessed", False),
        frozenset(map(tuple, record.get("inside", ()))),
    )
