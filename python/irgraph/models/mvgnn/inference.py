"""Run MV-GNN: through onnxruntime, or through torch-geometric."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irgraph.models.inference import Inference, needs_torch, open_session
from irgraph.models.mvgnn.samples import FEATURE_VERSION, PATTERNS, Sample, collate
from irgraph.models.weights import PROVENANCE_KEY

PROFILED = Path(__file__).with_name("profiled.onnx")
STATIC = Path(__file__).with_name("static.onnx")

# From a batch to its probabilities of being parallel, [B], and of each pattern, [B, len(PATTERNS)].
Runner = Callable[[Sample], Sequence[NDArray[np.float32]]]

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
    if inference == "onnx":
        session = open_session(weights, FEATURE_VERSION)
        wanted = [one.name for one in session.get_inputs()]
        return lambda batch: session.run(None, {name: batch[name] for name in wanted})
    with needs_torch("-fml-inference=torch"):
        from irgraph.models.mvgnn.export import from_onnx
        from irgraph.models.mvgnn.network import torch_runner
    return torch_runner(from_onnx(weights))


def read_provenance(weights: Path) -> dict[str, Any]:
    metadata = open_session(weights, FEATURE_VERSION).get_modelmeta().custom_metadata_map
    return dict(json.loads(metadata[PROVENANCE_KEY]))
