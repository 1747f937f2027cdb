"""The data set's file: JSON lines, a header and then one timed nest a line.

It holds source and times but no features, so it outlives changes to graphs and cost estimates.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from irgraph.errors import IrgraphError

FORMAT = "irgraph-corpus"
VERSION = 1
SCHEDULES: tuple[Literal["static", "dynamic"], ...] = ("static", "dynamic")


@dataclass(frozen=True, slots=True)
class Level:
    """The loops at one depth of a nest, by line, and the nest's times with those on threads."""

    lines: tuple[int, ...]
    static: tuple[float, ...]
    dynamic: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Sample:
    """Times are microseconds for one call, at each of `sizes`: the values of n, m and k."""

    name: str
    family: str
    source: str
    sizes: tuple[tuple[int, ...], ...]
    serial: tuple[float, ...]
    levels: tuple[Level, ...]


def write_samples(path: Path, samples: Sequence[Sample], origin: Mapping[str, object]) -> None:
    """`origin` says, for people, how the samples were made."""
    header = {"format": FORMAT, "version": VERSION, "samples": len(samples), **origin}
    rows = [header, *map(asdict, samples)]
    write_whole(
        path, "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows).encode()
    )


def write_whole(path: Path, data: bytes) -> None:
    """An interrupted write leaves the old file as it was."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)


def read_samples(path: Path) -> list[Sample]:
    try:
        first, *lines = path.read_bytes().splitlines() or [b""]
    except OSError as error:
        raise IrgraphError(f"cannot read the data set {path}: {error.strerror}") from error
    try:
        header = json.loads(first)
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise IrgraphError(f"{path} is not a data set written by irgraph corpus")
    if header.get("version") != VERSION:
        raise IrgraphError(
            f"{path} has format version {header.get('version')}, but this irgraph reads {VERSION}"
        )
    if header.get("samples") != len(lines):
        raise IrgraphError(f"{path} should hold {header.get('samples')} nests, not {len(lines)}")
    samples = []
    for number, line in enumerate(lines, start=2):
        try:
            samples.append(_sample(json.loads(line)))
        except KeyError as error:
            raise IrgraphError(f"{path}:{number}: the field {error} is missing") from error
        except (ValueError, TypeError) as error:
            raise IrgraphError(f"{path}:{number}: not a timed nest: {error}") from error
    return samples


def _sample(row: dict[str, Any]) -> Sample:
    texts = row["name"], row["family"], row["source"]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("name, family and source must be text")
    sizes = tuple(map(tuple, row["sizes"]))

    def times(values: Sequence[float]) -> tuple[float, ...]:
        if not sizes or len(values) != len(sizes) or not all(0 < v < math.inf for v in values):
            raise ValueError("each plan needs a positive time for each size")
        return tuple(values)

    levels = tuple(
        Level(tuple(level["lines"]), times(level["static"]), times(level["dynamic"]))
        for level in row["levels"]
    )
    return Sample(*texts, sizes, times(row["serial"]), levels)
