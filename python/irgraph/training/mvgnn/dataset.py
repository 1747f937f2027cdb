"""The data set's file: NumPy arrays in a zip archive, with no pickles."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irgraph.models.mvgnn.samples import FEATURE_VERSION
from irgraph.support.errors import IrgraphError
from irgraph.training.archives import opened, write_arrays

FORMAT = "irgraph-mv-gnn-corpus"
VERSION = 1
NO_PATTERN = -1
_FEATURE = "feature."


@dataclass(frozen=True, slots=True)
class Loops:
    """One row a sample. A loop that ran has two: with its profile, and without."""

    family: NDArray[np.str_]
    parallel: NDArray[np.bool_]
    pattern: NDArray[np.int64]
    profiled: NDArray[np.bool_]
    rule: NDArray[np.bool_]  # what the profile says with no model, if `profiled`
    features: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.family)

    def __getitem__(self, rows: NDArray[Any]) -> "Loops":
        features = {name: values[rows] for name, values in self.features.items()}
        return Loops(*(getattr(self, name)[rows] for name in _COLUMNS), features)  # type: ignore[call-arg]


_COLUMNS = [field.name for field in fields(Loops) if field.name != "features"]


@dataclass(frozen=True, slots=True)
class DataSet:
    """`contexts` has, for each family, pairs of statements that are near each other."""

    loops: Loops
    contexts: Mapping[str, NDArray[np.int64]]


def write_data(path: Path, data: DataSet, origin: Mapping[str, object]) -> None:
    """`origin` says, for people, how the samples were made."""
    header = {"format": FORMAT, "version": VERSION, "features": FEATURE_VERSION, **origin}
    arrays: dict[str, Any] = {name: getattr(data.loops, name) for name in _COLUMNS}
    arrays |= {_FEATURE + name: values for name, values in data.loops.features.items()}
    arrays |= {f"context.{family}": pairs for family, pairs in data.contexts.items()}
    write_arrays(path, {"header": np.array(json.dumps(header)), **arrays})


def read_data(path: Path) -> DataSet:
    with opened(path, "mv-gnn") as arrays:
        header = json.loads(str(arrays["header"]))
        if header["format"] != FORMAT:
            raise ValueError("another format")
        if (header["version"], header["features"]) != (VERSION, FEATURE_VERSION):
            raise IrgraphError(
                f"{path} has format version {header['version']} and feature version"
                f" {header['features']}, but this irgraph reads {VERSION} and {FEATURE_VERSION}"
            )
        columns = {name: arrays[name] for name in _COLUMNS}
        features = _group(arrays, _FEATURE)
        if len({values.shape[:1] for values in (*columns.values(), *features.values())}) != 1:
            raise ValueError("the columns differ in length")
        return DataSet(Loops(**columns, features=features), _group(arrays, "context."))


def _group(arrays: Mapping[str, NDArray[Any]], prefix: str) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
