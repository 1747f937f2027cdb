"""The four networks: the two that pcc uses, and each view alone for comparison."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from irgraph.models.mvgnn.inference import PROFILED, STATIC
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
NODE_VIEW = Variant("node-view.onnx", ("node",), None)
STRUCTURAL_VIEW = Variant("structural-view.onnx", ("structure",), None)
VARIANTS = (WITH_PROFILE, WITHOUT_PROFILE, NODE_VIEW, STRUCTURAL_VIEW)
