"""MV-GNN's veto in observed mode. The model is loaded only if a loop has passed all else."""

from collections.abc import Sequence
from typing import Literal

from irgraph._native import Module
from irgraph.facts.verdicts import Verdict
from irgraph.legality.observed import Doubts
from irgraph.profile.evidence import Evidence


def model_doubts(inference: Literal["onnx", "torch"]) -> Doubts:
    def doubts(module: Module, loops: Sequence[tuple[Verdict, Evidence]]) -> list[float | None]:
        if not loops:
            return []
        from irgraph.models.mvgnn.advice import LIKELY, predict_loops

        found = (each.probability for each in predict_loops(module, loops, inference=inference))
        return [probability if probability < LIKELY else None for probability in found]

    return doubts
