"""The memory that a threaded loop takes beyond the serial program's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from irgraph.facts.sites import Unit
    from irgraph.legality.nests.schedules import Restructuring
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
    from irgraph.facts.guards import Constant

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


def packing_buffers(plan: Restructuring) -> tuple[PrivateCopy, ...]:
    """The panels of register blocks. They are on the threads' stacks."""
    from irgraph.legality.nests.affine import bits
    from irgraph.legality.nests.products import find_product
    from irgraph.legality.nests.schedules import phases

    copies = []
    for phase, depth in phases(plan.stages):
        if block := phase.block:
            cells = block.width * phase.tiles[block.terms].size
            found = (
                find_product(plan.nest, plan.nest.statements[n], depth) for n in block.statements
            )
            for element in (each for product in found if product for each in product.packed):
                name, size = plan.nest.inputs[element.array].source.text, bits(element.type) // 8
                copies.append(PrivateCopy(name, "packing", cells * size, "thread"))
    return tuple(dict.fromkeys(copies))
