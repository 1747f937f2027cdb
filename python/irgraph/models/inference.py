"""Run the ranker: through onnxruntime in a plain compile, or through torch-geometric."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from irgraph.errors import IrgraphError
from irgraph.models.features import FEATURE_VERSION, Batch, LoopView, collate
from irgraph.models.weights import SHIPPED, Provenance, check_version, from_metadata, read_weights

Inference = Literal["onnx", "torch"]
Runner = Callable[[Batch], list[float]]

TEMPERATURE = 0.25  # divides cosine similarities, in the loss and in the scores
_LOOPS_PER_BATCH = 128  # with the cap on a graph's nodes, this bounds memory


def distances(loops: Iterable[LoopView], runner: Runner) -> list[tuple[float, ...]]:
    """For each loop, the distance of each of its plans: the nearest should be the fastest."""
    found = []
    remaining = iter(loops)
    while batch := list(islice(remaining, _LOOPS_PER_BATCH)):
        flat = iter(runner(collate(batch)))
        found += [tuple(islice(flat, len(loop.plans))) for loop in batch]
    return found


def load_runner(inference: Inference, weights: Path = SHIPPED) -> Runner:
    if inference == "onnx":
        session = open_session(weights, FEATURE_VERSION)
        return lambda batch: session.run(None, batch)[0].tolist()
    with needs_torch("-fml-inference=torch"):
        from irgraph.models.export import from_onnx
        from irgraph.models.network import torch_runner
    return torch_runner(from_onnx(weights))


def read_provenance(weights: Path) -> Provenance:
    return from_metadata(open_session(weights, FEATURE_VERSION).get_modelmeta().custom_metadata_map)


@contextmanager
def needs_torch(user: str) -> Iterator[None]:
    """Around imports of the packages that only the `train` extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise IrgraphError(f"{user} needs {error.name}; install irgraph[train]") from error


def open_session(weights: Path, version: str) -> Any:
    """An onnxruntime session of any of our models, if it was trained on that feature version."""
    data = read_weights(weights)
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # `make -j` already fills the cores
    # Optimising the graph takes longer than the one run that a compile makes.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    check_version(weights, session.get_modelmeta().custom_metadata_map, version)
    return session
