"""The ways to share out a legal loop."""

from collections.abc import Iterator, Sequence

from irgraph.facts.loops import Loop
from irgraph.legality.threads.simd_and_collapse import may_collapse, may_use_lanes
from irgraph.legality.threads.updates import may_update_in_place
from irgraph.plan.plans import Plan

# A chunk of light iterations has to outweigh taking it.
_LIGHT_CYCLES, _LIGHT_CHUNK = 1000, 1024


def offers(loops: Sequence[Loop]) -> dict[int, dict[str, Plan]]:
    """For each legal loop, by site id, its plans by their text."""
    inside = {loop.site.parent: loop for loop in loops}
    return {
        loop.site.id: {plan.text: plan for plan in _plans(loop, inside.get(loop.site.id))}
        for loop in loops
        if loop.obstacle is None
    }


def _plans(loop: Loop, inner: Loop | None) -> Iterator[Plan]:
    if inner and may_collapse(loop, inner):
        yield Plan("static", collapsed=inner)
    simd = may_use_lanes(loop)
    yield from (Plan(kind, simd=simd) for kind in ("static", "dynamic", "guided", "cyclic"))
    is_light = all(verdict.shape.iteration_cycles < _LIGHT_CYCLES for verdict in loop.verdicts)
    chunk = _LIGHT_CHUNK if is_light and simd else 1
    yield from (Plan(kind, chunk=chunk, simd=simd) for kind in ("dynamic", "cyclic"))
    if may_update_in_place(loop):
        # Their iterations meet in the shared cells, so they may not use lanes.
        for style in ("atomic", "critical"):
            yield from (Plan(kind, reduction=style) for kind in ("static", "dynamic"))
