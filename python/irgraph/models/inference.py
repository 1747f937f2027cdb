"""What all models need to run: an onnxruntime session, or a clear error if torch is missing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from irgraph.models.weights import Batch, check_version, read_weights
from irgraph.support.errors import IrgraphError

Inference = Literal["onnx", "torch"]
Runner = Callable[[Batch], Sequence[NDArray[Any]]]  # from a network's inputs to its outputs


@contextmanager
def needs_torch(user: str) -> Iterator[None]:
    """Around imports of the packages that only the `train` extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise IrgraphError(f"{user} needs {error.name}; install irgraph[train]") from error


def open_session(weights: Path, version: str, *, optimised: bool = False) -> Any:
    """An onnxruntime session of any of our models, if it was trained on that feature version."""
    data = read_weights(weights)
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # `make -j` already fills the cores
    if not optimised:  # it takes longer than the one run that a compile makes
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    check_version(weights, session.get_modelmeta().custom_metadata_map, version)
    return session


def session_runner(session: Any) -> Runner:
    wanted = [one.name for one in session.get_inputs()]
    return lambda batch: session.run(None, {name: batch[name] for name in wanted})
