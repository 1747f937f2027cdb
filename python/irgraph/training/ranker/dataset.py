"""The data set's file: JSON lines, a header and then one source file with its timed nests a line.

It holds source and times but no graphs or facts, so it outlives changes to those.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from irgraph.plan.machine import Machine, machine_from
from irgraph.plan.questions import Option, Tiling
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole

FORMAT = "irgraph-corpus"
VERSION = 2
SUFFIXES = (".c", ".i", ".ii")
# Reading a data set compiles its source, so it may hold only flags that load and write nothing.
KEPT_FLAG = re.compile(
    r"-O\w*|-std=[\w+]+|-m(arch=|tune=|avx|sse|fma)[\w.-]*|-ffp-contract=\w+|-f(no-)?"
    r"(fast-math|math-errno|strict-aliasing|wrapv|exceptions|rtti|(un)?signed-char|common)"
)

# Microseconds for one call: for each size, smallest first, one for each round.
Times = Sequence[Sequence[float]]


@dataclass(frozen=True, slots=True)
class Rival:
    """A plan that replaces the nest at `site`. The heuristic takes the last one that is `ruled`.

    The fields after that are those of an `Option`.
    """

    name: str
    site: int
    nested: bool
    ruled: bool
    details: Sequence[str]
    sites: int
    device: Sequence[int]
    tiling: Sequence[int] = ()


@dataclass(frozen=True, slots=True)
class TimedNest:
    """`sites` are the places of its loops among the file's. `times` is by the plans' names."""

    name: str
    family: str
    sites: Sequence[int]
    rivals: Sequence[Rival]
    times: Mapping[str, Times]


@dataclass(frozen=True, slots=True)
class Sample:
    """Bytes of `source` that are not UTF-8 are escaped as `os.fsdecode` does."""

    source: str
    suffix: str
    flags: Sequence[str]
    machine: Machine
    nests: Sequence[TimedNest]


def write_samples(path: Path, samples: Sequence[Sample], origin: Mapping[str, object]) -> None:
    """`origin` says, for people, how the samples were made."""
    header = {"format": FORMAT, "version": VERSION, "samples": len(samples), **origin}
    rows = (json.dumps(row, separators=(",", ":")) for row in [header, *map(asdict, samples)])
    write_whole(path, "".join(f"{row}\n" for row in rows).encode())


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
        raise IrgraphError(f"{path} is not a data set that irgraph corpus wrote for the ranker")
    if header.get("version") != VERSION:
        raise IrgraphError(
            f"{path} has format version {header.get('version')}, but this irgraph reads {VERSION}"
        )
    if header.get("samples") != len(lines):
        raise IrgraphError(f"{path} should hold {header.get('samples')} files, not {len(lines)}")
    samples = []
    for number, line in enumerate(lines, start=2):
        try:
            samples.append(_sample(json.loads(line)))
        except KeyError as error:
            raise IrgraphError(f"{path}:{number}: the field {error} is missing") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise IrgraphError(f"{path}:{number}: not a file of timed nests: {error}") from error
    return samples


def _sample(row: dict[str, Any]) -> Sample:
    _check(str, row["source"])
    if row["suffix"] not in SUFFIXES:
        raise ValueError(f"the suffix must be one of {', '.join(SUFFIXES)}")
    if refused := [flag for flag in row["flags"] if not KEPT_FLAG.fullmatch(flag)]:
        raise ValueError(f"a data set may not hold the flag {refused[0]!r}")
    machine, nests = machine_from(row["machine"]), list(map(_nest, row["nests"]))
    return Sample(row["source"], row["suffix"], row["flags"], machine, nests)


def _nest(row: dict[str, Any]) -> TimedNest:
    rivals = [Rival(**each) for each in row["rivals"]]
    _check(str, row["name"], row["family"], *(w for r in rivals for w in (r.name, *r.details)))
    _check(
        int, *row["sites"], *(n for r in rivals for n in (r.site, r.sites, *r.device, *r.tiling))
    )
    if any(
        len(r.device) != len(Option("").device) or len(r.tiling) > len(Tiling()) for r in rivals
    ):
        raise ValueError("a rival's device or tiling has the wrong length")
    sizes = len(row["times"]["serial"])
    for times in row["times"].values():
        positive = all(rounds and all(0 < each < math.inf for each in rounds) for rounds in times)
        if not (sizes and len(times) == sizes and positive):
            raise ValueError("each plan needs positive times for each size")
    return TimedNest(row["name"], row["family"], row["sites"], rivals, row["times"])


def _check(kind: type, *values: object) -> None:
    if wrong := [each for each in values if not isinstance(each, kind)]:
        raise ValueError(f"{wrong[0]!r} must be {'text' if kind is str else 'a whole number'}")
