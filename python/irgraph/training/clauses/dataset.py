"""The data set's file: a JSON list of loops and their graphs' arrays, zipped, with no pickles."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irgraph.graphs import vocabulary
from irgraph.graphs.perfograph import PerfoGraph
from irgraph.models.clauses import CANDIDATES, ClauseSet, set_name
from irgraph.support.errors import IrgraphError
from irgraph.training.archives import opened, write_arrays

FORMAT = "irgraph-clause-corpus"
VERSION = 1
_ARRAYS = [field.name for field in fields(PerfoGraph) if field.name != "labels"]
_SETS = {set_name(each): each for each in CANDIDATES}


@dataclass(frozen=True, slots=True)
class Sample:
    """A labelled loop. The model sees only `text` and one of `graphs`."""

    family: str
    place: str  # for people
    origin: str  # of the label: `directive`, `analysis` or `profile`
    clauses: ClauseSet
    analysed: ClauseSet  # what our analysis says with no model
    text: str  # without comments and directives
    graphs: tuple[PerfoGraph, ...]  # as pcc sees the loop, then after other LLVM passes


def write_samples(path: Path, samples: Sequence[Sample], origin: Mapping[str, object]) -> None:
    """`origin` says, for people, how the samples were made."""
    loops = [
        [
            x.family,
            x.place,
            x.origin,
            *map(set_name, (x.clauses, x.analysed)),
            x.text,
            len(x.graphs),
        ]
        for x in samples
    ]
    header = {"format": FORMAT, "version": VERSION, "vocabulary": vocabulary.VERSION, **origin}
    arrays: dict[str, Any] = {"header": _encoded(header), "loops": _encoded(loops)}
    for name in _ARRAYS if samples else ():
        parts = [getattr(graph, name) for sample in samples for graph in sample.graphs]
        arrays[name] = np.concatenate(parts, axis=-1).astype(np.int32)
        arrays[f"{name}.sizes"] = np.array([part.shape[-1] for part in parts])
    write_arrays(path, arrays)


def read_samples(path: Path) -> list[Sample]:
    with opened(path, "clauses") as arrays:
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != FORMAT:
            raise ValueError("another format")
        if (header["version"], header["vocabulary"]) != (VERSION, vocabulary.VERSION):
            raise IrgraphError(
                f"{path} has format version {header['version']} and vocabulary"
                f" {header['vocabulary']}, but this irgraph reads {VERSION} and"
                f" {vocabulary.VERSION}"
            )
        graphs = _graphs(arrays)
        samples = []
        for *words, clauses, analysed, text, count in json.loads(arrays["loops"].tobytes()):
            if not all(isinstance(each, str) for each in (*words, text)):
                raise TypeError("a loop's family, place, origin and text must be strings")
            family, place, origin = words
            sets, own = (_SETS[clauses], _SETS[analysed]), tuple(islice(graphs, count))
            samples.append(Sample(family, place, origin, *sets, text, own))
        if not all(sample.graphs for sample in samples):
            raise ValueError("a loop has no graph")
    return samples


def _encoded(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _graphs(arrays: Mapping[str, NDArray[Any]]) -> Iterator[PerfoGraph]:
    columns = [
        np.split(arrays[name].astype(np.int64), np.cumsum(arrays[f"{name}.sizes"])[:-1], axis=-1)
        for name in _ARRAYS
    ]
    for parts in zip(*columns, strict=True):
        named: dict[str, Any] = dict(zip(_ARRAYS, parts, strict=True))
        yield PerfoGraph(**named)
