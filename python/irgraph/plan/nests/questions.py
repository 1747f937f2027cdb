"""What the ranker is asked of a nest that has a new order."""

import math

from irgraph.legality.nests.schedules import phases
from irgraph.plan.nests.locality import deepest
from irgraph.plan.plans import STYLES, Choice, Reordered, Style
from irgraph.plan.questions import Option, Question, Tiling

_GUESSED_TRIPS = 256


def rival_styles(plan: Reordered) -> list[Style]:
    waves = "wavefront" in plan.transformations
    return [each for each in STYLES if each != plan.style and (each.wavefronts or waves)]


def about_styles(plan: Reordered, choice: Choice) -> Question:
    """The style that the plan has, and then the others. `choice` is that of its first loop."""
    options = (
        Option(style.name, None, plan.transformations, len(plan.sites), tiling=_tiling(plan, style))
        for style in (plan.style, *rival_styles(plan))
    )
    return Question(choice.loop.site.id, tuple(options), choice.decision == "nested")


def _tiling(plan: Reordered, style: Style) -> Tiling:
    """Of the deepest statement's phase. It is scaled from the usual plan, as planning is slow."""
    main = deepest(plan.nest.statements)[0]
    phase, around = next(it for it in phases(plan.stages) if main.number in it[0].statements)
    trips = {
        name: level.constant_trips for name, level in zip(main.counters, main.levels, strict=True)
    }
    spans = [[trips.get(name) for name in tile.row[main.number].names] for tile in phase.tiles]
    lengths = [sum(filter(None, span)) if all(span) else 0 for span in spans]
    sizes = [style.size(tile.size) for tile in phase.tiles]
    cut = [min(size, length or size) for size, length in zip(sizes, lengths, strict=True)]
    tiled = {name for tile in phase.tiles for name in tile.row[main.number].names}
    whole = (trips[name] or _GUESSED_TRIPS for name in main.counters[around:] if name not in tiled)
    return Tiling(
        cycles=main.cycles * math.prod(cut) * math.prod(whole),
        loops=len(sizes),
        first=sizes[0] if sizes else 0,
        last=sizes[-1] if sizes else 0,
        first_trips=lengths[0] if sizes else 0,
        loops_around=around,
        shared=int(phase.sharing != "none"),
        least_bytes=plan.least_bytes,
    )
