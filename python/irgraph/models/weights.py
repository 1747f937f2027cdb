"""The weights file, one ONNX model that ends in its own SHA-256, and how it is loaded as data."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from irgraph.support.errors import IrgraphError

SHIPPED = Path(__file__).with_name("ranker.onnx")
VERSION_KEY = "irgraph.features"
PROVENANCE_KEY = "irgraph.provenance"
DIGEST_LENGTH = 64

# A network's inputs, by name.
Batch = dict[str, NDArray[Any]]


def digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def read_weights(path: Path) -> bytes:
    """Return the file's bytes. A flipped bit would still parse, so check before parsing."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise IrgraphError(f"cannot read the weights {path}: {error.strerror}") from error
    if digest(data[:-DIGEST_LENGTH]) != data[-DIGEST_LENGTH:]:
        raise IrgraphError(f"{path} is damaged, or was not written by irgraph train")
    return data


def check_version(path: Path, metadata: Mapping[str, str], expected: str) -> None:
    if (found := metadata.get(VERSION_KEY)) != expected:
        raise IrgraphError(
            f"{path} was trained on feature version {found}, but this irgraph computes version"
            f" {expected}; it is for another task, or must be trained again"
        )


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
    session = _session(read_weights(weights), optimised)
    check_version(weights, session.get_modelmeta().custom_metadata_map, version)
    return session


@lru_cache(maxsize=4)  # so that a process which describes many files loads each model once
def _session(data: bytes, optimised: bool) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # `make -j` already fills the cores
    if not optimised:  # it takes longer than the one run that a compile makes
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


def session_runner(session: Any) -> Runner:
    wanted = [one.name for one in session.get_inputs()]
    return lambda batch: session.run(None, {name: batch[name] for name in wanted})
