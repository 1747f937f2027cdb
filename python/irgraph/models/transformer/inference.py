"""Runs the Transformer with onnxruntime, one step at a time, keeping its key-value cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irgraph.models.transformer.shape import SHAPE_KEY, VOCABULARY_KEY, Shape, Task
from irgraph.models.transformer.vocabulary import Vocabulary
from irgraph.models.weights import Batch, open_session

Floats = NDArray[np.float32]
Numbers = Sequence[int] | NDArray[np.int64]
OUTPUTS = ("logits", "queries", "states", "added")
_HIDDEN = np.float32(-1e9)


class Output(NamedTuple):
    """`logits` and `queries` are for the last ids, as many as were wanted."""

    logits: Floats
    queries: Floats
    states: Floats


class Cache:
    """The keys and values of the ids that were read, with room for `room` of them."""

    def __init__(self, shape: Shape, room: int) -> None:
        self.width, self.used, self.room = shape.width, 0, room
        sizes = (shape.layers, 2, shape.key_heads, 1, room, shape.head_width)
        self.entries = np.zeros(sizes, np.float32)

    def inputs(
        self,
        ids: Numbers,
        positions: Numbers,
        *,
        recalled: Floats | None = None,
        wanted: int = 1,
        causal: bool = True,
    ) -> Batch:
        count, seen = len(ids), slice(None if self.used else 1)
        mask = np.zeros((count, count), np.float32)
        batch: Batch = {
            "ids": np.array(ids, np.int64),
            "positions": np.array(positions, np.int64),
            "recalled": np.zeros((count, self.width), np.float32),
            "wanted": np.arange(count - wanted, count),
            "old_mask": _HIDDEN * (np.arange(self.room)[seen] >= self.used),
            "new_mask": np.triu(mask + _HIDDEN, 1) if causal else mask,
        }
        if recalled is not None:
            batch["recalled"][:] = recalled
        for layer, (keys, values) in enumerate(self.entries[..., seen, :]):
            batch[f"keys{layer}"], batch[f"values{layer}"] = keys, values
        return batch

    def extend(self, added: Floats) -> None:
        start, self.used = self.used, self.used + added.shape[-2]
        self.entries[..., 0, start : self.used, :] = added


@dataclass(frozen=True, slots=True)
class Model:
    session: Any
    shape: Shape
    vocabulary: Vocabulary

    def run(self, cache: Cache, batch: Batch) -> Output:
        """Reads `batch`, which `cache.inputs` made, into the cache."""
        *output, added = self.session.run(OUTPUTS, batch)
        cache.extend(added)
        return Output(*output)


@cache
def load(task: Task, weights: Path | None = None) -> Model:
    session = open_session(weights or task.shipped, task.version, optimised=True)
    metadata = session.get_modelmeta().custom_metadata_map
    shape = Shape(**json.loads(metadata[SHAPE_KEY]))
    return Model(session, shape, Vocabulary.loads(metadata[VOCABULARY_KEY]))
