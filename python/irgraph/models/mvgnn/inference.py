"""Run MV-GNN: through onnxruntime, or through torch-geometric."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from irgraph.models.mvgnn.samples import FEATURE_VERSION, PATTERNS, Sample, collate
from irgraph.models.weights import (
    PROVENANCE_KEY,
    Inference,
    Runner,
    needs_torch,
    open_session,
    session_runner,
)

PROFILED = Path(__file__).with_name("profiled.onnx")
STATIC = Path(__file__).with_name("static.onnx")


_LOOPS_PER_BATCH = 256


@dataclass(frozen=True, slots=True)
class Prediction:
    """`pattern` is the likeliest of PATTERNS, supposing that the loop has one."""

    probability: float
    pattern: str
    pattern_probability: float


def predict(samples: Iterable[Sample], runner: Runner) -> list[Prediction]:
    found = []
    remaining = iter(samples)
    while batch := list(islice(remaining, _LOOPS_PER_BATCH)):
        parallel, patterns = runner(collate(batch))
        # Rounded, so that the last bits of one run time or processor do not show.
        found += [
            Prediction(round(probability, 3), PATTERNS[row.argmax()], round(float(row.max()), 3))
            for probability, row in zip(parallel.tolist(), patterns, strict=True)
        ]
    return found


def load_runner(inference: Inference, weights: Path) -> Runner:
    """Its outputs are the probabilities of being parallel, [B], and of each pattern."""
    if inference == "onnx":
        return session_runner(open_session(weights, FEATURE_VERSION))
    with needs_torch("-fml-inference=torch"):
        from irgraph.models.mvgnn.network import from_onnx
        from irgraph.models.tensors import torch_runner
    return torch_runner(from_onnx(weights))


def read_provenance(weights: Path) -> dict[str, Any]:
    metadata = open_session(weights, FEATURE_VERSION).get_modelmeta().custom_metadata_map
    return dict(json.loads(metadata[PROVENANCE_KEY]))
