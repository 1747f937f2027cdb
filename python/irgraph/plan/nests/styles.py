"""The variants of a nest's plan that compete."""

from dataclasses import dataclass

from irgraph.legality.nests.schedules import Restructuring
from irgraph.plan.plans import RESTRUCTURED


@dataclass(frozen=True, slots=True)
class Style:
    """`scale` multiplies the sizes of tiles."""

    name: str
    scale: float = 1.0
    wavefronts: bool = True

    def size(self, usual: int, multiple: int = 1) -> int:
        return max(round(usual * self.scale / multiple), 1 if multiple > 1 else 2) * multiple


USUAL = Style(RESTRUCTURED)
STYLES = (
    USUAL,
    Style(f"{RESTRUCTURED}, small tiles", 0.5),
    Style(f"{RESTRUCTURED}, large tiles", 2.0),
    Style(f"{RESTRUCTURED}, no wavefront", wavefronts=False),
)
# Small programs cross the edges of tiles only if the tiles are tiny.
STRESS = Style(f"{RESTRUCTURED}, tiny tiles", 1 / 16)


def rival_styles(plan: Restructuring) -> list[Style]:
    waves = "wavefront" in plan.transformations
    return [each for each in STYLES if each.name != plan.name and (each.wavefronts or waves)]
