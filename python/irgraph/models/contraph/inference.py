"""Run a trained network: through onnxruntime in a plain compile, or through torch-geometric."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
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
from irgraph.models.weights import (
    PROVENANCE_KEY,
    Inference,
    Runner,
    needs_torch,
    open_session,
    session_runner,
)
from irgraph.support.immutable import immutable

_LOOPS_PER_BATCH = 48  # with the caps on nodes and tokens, this bounds memory


@immutable
class Model:
    design: Design
    provenance: Mapping[str, Any]
    run: Runner

    def distances(self, loops: Iterable[LoopView]) -> list[tuple[float, ...]]:
        """For each loop, the distance of each of its candidates."""
        found, arrays, remaining = [], array_maker(self.design), iter(loops)
        while batch := list(islice(remaining, _LOOPS_PER_BATCH)):
            flat = iter(self.run(collate(list(map(arrays, batch))))[0].tolist())
            found += [tuple(islice(flat, len(loop.plans))) for loop in batch]
        return found


def load_model(weights: Path, version: str, inference: Inference = "onnx") -> Model:
    """`version` is the task's feature version; weights for any other are refused."""
    session = open_session(weights, version)
    metadata = session.get_modelmeta().custom_metadata_map
    runner = session_runner(session)
    if inference == "torch":
        with needs_torch("-fml-inference=torch"):
            from irgraph.models.contraph.network import from_onnx
            from irgraph.models.tensors import torch_runner

            runner = torch_runner(from_onnx(weights, version))
    return Model(read_design(weights, metadata), json.loads(metadata[PROVENANCE_KEY]), runner)


def scores(distances: Sequence[float]) -> list[float]:
    """The softmax of the cosine similarities that these distances stand for."""
    odds = [math.exp(-(distance**2) / 2 / TEMPERATURE) for distance in distances]
    return [each / sum(odds) for each in odds]
