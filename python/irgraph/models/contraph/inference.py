"""Run a trained network: through onnxruntime in a plain compile, or through torch-geometric."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from irgraph.models.contraph.views import (
    TEMPERATURE,
    Design,
    LoopView,
    array_maker,
    collate,
    read_design,
)
from irgraph.models.inference import Inference, needs_torch, open_session
from irgraph.models.weights import PROVENANCE_KEY, Batch

_LOOPS_PER_BATCH = 48  # with the caps on nodes and tokens, this bounds memory


@dataclass(frozen=True, slots=True)
class Model:
    design: Design
    provenance: Mapping[str, Any]
    run: Callable[[Batch], list[float]]

    def distances(self, loops: Iterable[LoopView]) -> list[tuple[float, ...]]:
        """For each loop, the distance of each of its candidates."""
        found, arrays, remaining = [], array_maker(self.design), iter(loops)
        while batch := list(islice(remaining, _LOOPS_PER_BATCH)):
            flat = iter(self.run(collate(list(map(arrays, batch)))))
            found += [tuple(islice(flat, len(loop.plans))) for loop in batch]
        return found


def load_model(weights: Path, version: str, inference: Inference = "onnx") -> Model:
    """`version` is the task's feature version; weights for any other are refused."""
    session = open_session(weights, version)
    metadata = session.get_modelmeta().custom_metadata_map
    wanted = [one.name for one in session.get_inputs()]

    def run(batch: Batch) -> list[float]:
        return list(session.run(None, {name: batch[name] for name in wanted})[0].tolist())

    runner = run if inference == "onnx" else _torch_runner(weights, version)
    return Model(read_design(weights, metadata), json.loads(metadata[PROVENANCE_KEY]), runner)


def scores(distances: Sequence[float]) -> list[float]:
    """The softmax of the cosine similarities that these distances stand for."""
    odds = [math.exp(-(distance**2) / 2 / TEMPERATURE) for distance in distances]
    return [each / sum(odds) for each in odds]


def _torch_runner(weights: Path, version: str) -> Callable[[Batch], list[float]]:
    with needs_torch("-fml-inference=torch"):
        import torch

        from irgraph.models.contraph.export import from_onnx
        from irgraph.models.tensors import as_tensors, inference_device

        device = inference_device()
        network = from_onnx(weights, version).to(device)

    def run(batch: Batch) -> list[float]:
        with torch.inference_mode():
            return list(network(as_tensors(batch, device)).tolist())

    return run
