"""Whether source code can do what the proof of a pipeline asks. Nothing here weighs speed."""

from collections.abc import Sequence
from typing import NamedTuple

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site, Unit
from irgraph.legality.join import judged_loop


class ProvedPipeline(NamedTuple):
    """The fields are as in a verdict's `Pipeline`, and hold for every instance of the loop."""

    rows: Loop
    columns: Site
    lag: int
    repeats: bool
    may_tile: bool


def prove_pipeline(unit: Unit, loop: Loop, loops: Sequence[Loop]) -> ProvedPipeline | None:
    found = [verdict.pipeline for verdict in loop.verdicts if verdict.pipeline]
    if not found or len(found) < len(loop.verdicts):
        return None
    rows = judged_loop(unit, loop.site, tuple(each.rows for each in found))
    places = {(each.columns.line, each.columns.column) for each in found}
    inner = [
        each.site
        for each in loops
        if {(it.position.line, it.position.column) for it in each.site.instances} & places
    ]
    if rows.obstacle or len(places) > 1 or len(inner) != 1 or not _can_pace(loop.site, inner[0]):
        return None
    # A copy of a floating-point array for each row would take too much memory.
    buffers = (it for each in rows.verdicts if each.threading for it in each.threading.buffers)
    if any(each.reduction and each.reduction.kind == "float" for each in buffers):
        return None
    lag = max(each.lag for each in found)
    may_tile = all(each.perfect is not None for each in loop.site.instances) and all(
        each.threading and each.threading.columns is not None for each in rows.verdicts
    )
    return ProvedPipeline(rows, inner[0], lag, any(each.repeats for each in found), may_tile)


def _can_pace(rows: Site, columns: Site) -> bool:
    return (
        columns.parent == rows.id
        and columns.symbols == rows.symbols
        and columns.layout is not None
        and columns.form in ("for", "while")
        and "condition" in columns.layout.parts
    )
