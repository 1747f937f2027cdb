"""Puts a restructured nest's functions together, with the call that tries them."""

from collections.abc import Iterator
from dataclasses import replace

import islpy as isl

from irgraph.emit.affine.entry import Entry
from irgraph.emit.affine.guard import memory_guard
from irgraph.emit.affine.spaces import Space, trips, work
from irgraph.emit.c.text import site_declaration
from irgraph.emit.nests.points import FEW_LANES
from irgraph.emit.nests.stages import StagePrinter
from irgraph.facts.sites import Unit
from irgraph.legality.nests.schedules import phases
from irgraph.plan.nests.locality import deepest
from irgraph.plan.nests.prefilter import FIRST_CYCLES, LEAST_CYCLES, LONG_STRIP, trips_needed
from irgraph.plan.plans import Code, Reordered


def print_nest(plan: Reordered, unit: Unit) -> Reordered:
    """The plan with its `code`, or with none if isl uses up its budget."""
    try:
        return replace(plan, code=_code(plan, unit))
    except isl.Error:
        return replace(plan, code=None)


def _code(plan: Reordered, unit: Unit) -> Code:
    site = unit.sites[plan.sites[0]]
    entry = Entry(plan.nest, site, f"__pcc_nest{site.id}", cxx=unit.cxx)
    names, printer = entry.names, StagePrinter(plan, entry.names)
    stages = printer.stages(plan.stages, Space(entry.sets, entry.known, 0))
    guard = memory_guard(
        entry.sets,
        entry.admissible,
        names,
        least_bytes=plan.least_bytes,
        weighs_rows=not plan.forced,
        site=f"&{names.prefix}_site",
    )
    cycles, total = work(plan.nest.statements), f"{names.prefix}_work"
    adds_up = f"__pcc_adds_up(&{total}, {cycles}, {LEAST_CYCLES}, {FIRST_CYCLES})"
    profit_tests = [] if plan.forced else [*_has_long_loops(plan), *_fills_blocks(plan), adds_up]
    call = entry.call(entry.fits(profit_tests))
    lines = [
        site_declaration(site, f"{names.prefix}_site", "restructured "),
        # In `.bss` it could follow an array so large that code cannot reach past it.
        f'static __pcc_i64 {total} __attribute__((__section__(".data")));',
        *entry.structure(),
        *entry.tests,
        *printer.functions,
        *entry.head(),
        *names.loads([*guard, *stages]),
        "return 1; }",
    ]
    placed = (line if line[:1] == "#" else f"#line {entry.position.line}\n{line}" for line in lines)
    return Code("\n".join([entry.line_directive(), *placed, ""]), call)


def _has_long_loops(plan: Reordered) -> Iterator[str]:
    """Around long strips a loop may be short, unless clang knows its trips and unrolls it."""
    main = deepest(plan.nest.statements)
    for phase, _ in phases(plan.stages):
        strip = phase.tiles[phase.lanes] if phase.lanes is not None else None
        for each in (each for each in main if each.number in phase.statements):
            counts = dict(zip(each.counters, trips(each), strict=True))
            lanes = strip.row[each.number].names if strip and strip.size > FEW_LANES else ()
            for (name, count), least in zip(counts.items(), trips_needed(phase, each), strict=True):
                excuses = (
                    f"({counts[lane]} >= {LONG_STRIP} && !__builtin_constant_p({count}))"
                    for lane in lanes
                    if lane != name
                )
                if least:
                    yield f"({' || '.join([f'{count} >= {least}', *excuses])})"


def _fills_blocks(plan: Reordered) -> Iterator[str]:
    for phase, _ in phases(plan.stages):
        if block := phase.block:
            each = plan.nest.statements[block.statements[0]]
            for tile, least in ((block.rows, block.height), (block.columns, block.width)):
                (name,) = phase.tiles[tile].row[each.number].names
                yield f"{trips(each)[each.counters.index(name)]} >= {least}"
