"""The weights file: one ONNX model that ends in its own SHA-256. It holds data and no code."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
