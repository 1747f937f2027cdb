"""The memory that a threaded loop takes beyond the serial program's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from irgraph.analysis.sites import Unit
    from irgraph.plan.plans import Choice


@dataclass(frozen=True, slots=True)
class PrivateCopy:
    """`bytes` is the size of one copy, or None if it is known only at run time."""

    variable: str
    kind: Literal["scratch", "reduction", "packing"]
    bytes: int | None
    per: Literal["thread", "block"]


def private_copies(unit: Unit, choice: Choice) -> tuple[PrivateCopy, ...]:
    """Arrays only: copies of scalars and small structures are on the threads' stacks."""
    from irgraph.analysis.guards import Constant

    copies = []
    for verdict in choice.loop.verdicts if choice.plan else ():
        for buffer in verdict.threading.buffers if verdict.threading else ():
            cell, size = buffer.reduction, None
            if isinstance(buffer.low, Constant) and isinstance(buffer.high, Constant):
                size = buffer.high.value - buffer.low.value
            copies.append(
                PrivateCopy(
                    unit.spelling(buffer.variable.name),
                    "reduction" if cell else "scratch",
                    size,
                    "block" if cell and cell.kind == "float" else "thread",
                )
            )
    return tuple(dict.fromkeys(copies))
