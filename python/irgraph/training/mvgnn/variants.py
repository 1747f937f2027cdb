"""The four networks: the two that pcc uses, and each view alone for comparison."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from irgraph.models.mvgnn.inference import PROFILED, STATIC
from irgraph.training.ablations import find_ablations
from irgraph.training.mvgnn.dataset import Loops

SHIPPED = PROFILED.parent


@dataclass(frozen=True, slots=True)
class Variant:
    """`profiled` says which samples it takes; with None it takes both kinds."""

    file: str
    views: tuple[Literal["node", "structure"], ...]
    profiled: bool | None

    def rows(self, loops: Loops) -> NDArray[np.bool_]:
        if self.profiled is None:
            # Half of the static samples keep its training about as long as the others'.
            return loops.profiled | (np.arange(len(loops)) % 4 < 2)
        return np.equal(loops.profiled, self.profiled)

    def path(self, folder: Path) -> Path:
        return folder / self.file


WITH_PROFILE = Variant(PROFILED.name, ("node", "structure"), True)
WITHOUT_PROFILE = Variant(STATIC.name, ("node", "structure"), False)
ABLATIONS = {
    "node view": Variant("node-view.onnx", ("node",), None),
    "structural view": Variant("structural-view.onnx", ("structure",), None),
}
VARIANTS = (WITH_PROFILE, WITHOUT_PROFILE, *ABLATIONS.values())


def weight_files(folder: Path, ablations: Path | None = None) -> dict[Variant, Path]:
    """The two networks that pcc uses, and those of the other two that can be found."""
    alone = {each.file: each for each in ABLATIONS.values()}
    found = {alone[name]: path for name, path in find_ablations(alone, folder, ablations).items()}
    return {each: each.path(folder) for each in (WITH_PROFILE, WITHOUT_PROFILE)} | found
