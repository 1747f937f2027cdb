"""Reads examples that come as rows: JSON lines, or Arrow streams."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irgraph.models.weights import needs_torch
from irgraph.support.errors import IrgraphError

SUFFIXES = frozenset({".jsonl", ".arrow"})
_LINE_NUMBER = re.compile(r"^\d+: ?", re.M)
# MonoCoder's tables separate a clause's variables by spaces alone.
_LIST = re.compile(r"(?:private|reduction)\s*\([\w\s:+*&|^-]*\)")
_SPACE_BETWEEN = re.compile(r"(?<=\w)\s+(?=\w)")
_LABEL = re.compile(r"\((\d+) \d+, (.*?;)\) ?(?=\(\d+ \d+, |$)")  # the line before, and the call


@dataclass(frozen=True, slots=True)
class Loop:
    """A row with `code` and `pragma`. The pragma is empty for a loop that had none."""

    code: bytes
    pragma: bytes


@dataclass(frozen=True, slots=True)
class Program:
    """A row with `code`, and with `label` for the code with its calls, or `mpi_labels`."""

    code: bytes
    full: bytes


def read_table(path: Path) -> Iterator[Loop | Program]:
    try:
        yield from map(_typed, _rows(path))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise IrgraphError(f"{path} is not a table of loops or programs: {error!r}") from error


def _rows(path: Path) -> Iterator[Any]:
    if path.suffix == ".arrow":
        with needs_torch("reading Arrow files"):
            from pyarrow import ipc
        yield from ipc.open_stream(path.read_bytes()).read_all().to_pylist()
    else:
        yield from map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))


def _typed(row: Mapping[str, str]) -> Loop | Program:
    if "pragma" in row:
        clauses = row["pragma"].strip().removeprefix("#pragma").strip().removeprefix("omp").strip()
        clauses = _LIST.sub(lambda found: _SPACE_BETWEEN.sub(", ", found[0]), clauses)
        return Loop(row["code"].encode(), f"#pragma omp {clauses}".encode() * bool(clauses))
    if "mpi_labels" in row:
        code = _LINE_NUMBER.sub("", row["code"])
        return Program(code.encode(), _with_calls(code, row["mpi_labels"]).encode())
    return Program(row["code"].encode(), row["label"].encode())


def _with_calls(code: str, labels: str) -> str:
    lines = code.split("\n")
    for after, call in _LABEL.findall(labels):
        lines[int(after) - 1] += f"\n{call}"
    return "\n".join(lines)
