"""The data set of all four source-level models: one `.npz` file of numbers, with a JSON header."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from irgraph.models.transformer.shape import Task
from irgraph.models.transformer.vocabulary import Vocabulary
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.windows import Ids
from irgraph.training.archives import opened, write_arrays

FORMAT, VERSION = "irgraph-source-examples", 1


def _none() -> Ids:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class Example:
    """The language model's examples have `ids` alone.

    `places` and `chosen` index `ids`. `answer` has for each of `chosen` a framework, a directive
    and a line end. `tag_positions` is for the last ids, and `size` is branches, then lines.
    """

    ids: Ids
    tag_positions: Ids = field(default_factory=_none)
    places: Ids = field(default_factory=_none)
    chosen: Ids = field(default_factory=_none)
    answer: Ids = field(default_factory=_none)
    size: Ids = field(default_factory=_none)


@dataclass(frozen=True, slots=True)
class DataSet:
    vocabulary: Vocabulary
    examples: Sequence[Example]
    provenance: Mapping[str, object]


def write_examples(
    path: Path,
    vocabulary: Vocabulary,
    examples: Mapping[Task, Sequence[Example]],
    provenance: Mapping[str, object],
) -> None:
    header = {"format": FORMAT, "version": VERSION, "vocabulary": vocabulary.dumps()}
    text = json.dumps(header | {"provenance": provenance})
    arrays: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)}
    for task in Task:
        for column in fields(Example):
            rows = [getattr(each, column.name) for each in examples[task]]
            arrays[f"{task}.{column.name}"] = np.concatenate([_none(), *rows]).astype(np.uint16)
            arrays[f"{task}.{column.name}.lengths"] = np.array(list(map(len, rows)), np.uint32)
    write_arrays(path, arrays)


def read_examples(path: Path, task: Task) -> DataSet:
    with opened(path, task) as arrays:
        header = json.loads(arrays["header"].tobytes())
        if (header["format"], header["version"]) != (FORMAT, VERSION):
            raise IrgraphError(
                f"{path} is {header['format']} {header['version']}, not {FORMAT} {VERSION}"
            )
        columns = [
            np.split(arrays[name].astype(np.int64), arrays[f"{name}.lengths"].cumsum())[:-1]
            for name in (f"{task}.{column.name}" for column in fields(Example))
        ]
        examples = [Example(*row) for row in zip(*columns, strict=True)]
        return DataSet(Vocabulary.loads(header["vocabulary"]), examples, header["provenance"])
