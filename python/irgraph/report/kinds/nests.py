"""Describes the loops of a nest that has a new order."""

from dataclasses import replace

from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.products import find_product
from irgraph.legality.nests.schedules import phases
from irgraph.plan.plans import Reordered
from irgraph.report.records import LoopRecord, PrivateCopy, made_parallel, plain_reason


def describe(plan: Reordered, records: dict[int, LoopRecord]) -> None:
    """A loop that has threads of its own keeps them: they run whenever the new order declines."""
    first = records[plan.sites[0]]
    records[plan.sites[0]] = replace(first, copies=(*first.copies, *_packing_buffers(plan)))
    for site in plan.sites:
        records[site] = replace(records[site], transformations=plan.transformations)
    for site in plan.shared:
        if records[site].decision == "serial":
            records[site] = made_parallel(records[site], "parallel", "omp parallel for")
    for site in plan.waves:
        if records[site].decision == "serial":
            records[site] = replace(records[site], reason=plain_reason("wavefront"))


def _packing_buffers(plan: Reordered) -> tuple[PrivateCopy, ...]:
    """The panels of register blocks. They are on the threads' stacks."""
    copies = []
    for phase, depth in phases(plan.stages):
        if block := phase.block:
            cells = phase.tiles[block.columns].size * phase.tiles[block.terms].size
            found = (
                find_product(plan.nest, plan.nest.statements[n], depth) for n in block.statements
            )
            for element in (each for product in found if product for each in product.packed):
                name, size = plan.nest.inputs[element.array].source.text, bits(element.type) // 8
                copies.append(PrivateCopy(name, "packing", cells * size, "thread"))
    return tuple(dict.fromkeys(copies))
