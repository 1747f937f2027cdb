"""Reads a CSV table of OpenCL kernels and their times."""

import csv
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError

DEVICES = ("cpu", "gpu")

_NEEDED = ("benchmark", "transfer", "wgsize", "src")
_TIMES = tuple(f"runtime_{device}" for device in DEVICES)
_COLUMNS = (*_NEEDED, *_TIMES, "dataset", "oracle")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})


@dataclass(frozen=True, slots=True)
class Row:
    """One launch of a kernel. `number` is the row that a spreadsheet shows."""

    number: int
    benchmark: str
    dataset: str
    transfer: int
    wgsize: int
    source: str
    times: Mapping[str, float] | None  # by device, if both were measured
    oracle: str | None

    @property
    def fastest(self) -> tuple[str, ...]:
        """Both devices in a tie, and neither without times."""
        times = self.times or {}
        return tuple(device for device, time in times.items() if time == min(times.values()))


def read_table(path: Path) -> list[Row]:
    records = _records(path)
    _, first = next(records, (0, list[str]()))
    header = [name.strip().lower() for name in first]
    _check_header(path, header)
    rows = []
    for number, cells in records:
        if len(cells) != len(header):
            raise IrgraphError(
                f"{path}: row {number} has {len(cells)} cells, but the header has {len(header)};"
                " put src in double quotes, and double each one inside it"
            )
        try:
            rows.append(_row(number, dict(zip(header, map(str.strip, cells), strict=True))))
        except ValueError as error:
            raise IrgraphError(f"{path}: row {number}, {error}") from error
    if not rows:
        raise IrgraphError(f"{path} has no row below its header")
    if odd := [row for row in rows if row.oracle and row.times and row.oracle not in row.fastest]:
        note(
            f"column oracle names the slower device in {len(odd)} of {len(rows)} rows, first in"
            f" row {odd[0].number}; the times decide"
        )
    return rows


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its number."""
    try:
        # Old kernels have Latin-1 in their comments, which no model reads.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise IrgraphError(f"cannot read {path}: {error.strerror}") from error
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # Kernels are full of all three, so only the header can tell.
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(map(str.strip, cells)):
                yield number, cells
    except csv.Error as error:
        raise IrgraphError(
            f"{path}: row {number + 1} is not valid CSV at line {reader.line_num}: {error}"
        ) from error


def _check_header(path: Path, header: Sequence[str]) -> None:
    needed = _NEEDED + (_TIMES if any(name in header for name in _TIMES) else ())
    if missing := [name for name in needed if name not in header]:
        raise IrgraphError(
            f"{path} has no column {', '.join(missing)}; it must be CSV in UTF-8, with the"
            " columns' names in its first row"
        )
    if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
        raise IrgraphError(f"{path} has more than one column {', '.join(repeated)}")


def _row(number: int, cells: Mapping[str, str]) -> Row:
    for column in ("benchmark", "src"):
        if not cells[column]:
            raise ValueError(f"column {column}: the cell is empty")
    oracle = cells.get("oracle", "").lower()
    if oracle not in _MISSING and oracle not in DEVICES:
        raise ValueError(f"column oracle: {cells['oracle']!r} is neither CPU nor GPU")
    times = {
        device: _time(cells, column)
        for device, column in zip(DEVICES, _TIMES, strict=True)
        if cells.get(column, "").lower() not in _MISSING
    }
    return Row(
        number=number,
        benchmark=cells["benchmark"],
        dataset=cells.get("dataset", ""),
        transfer=_count(cells, "transfer"),
        wgsize=_count(cells, "wgsize"),
        source=cells["src"],
        times=times if len(times) == len(DEVICES) else None,
        oracle=oracle if oracle in DEVICES else None,
    )


def _time(cells: Mapping[str, str], column: str) -> float:
    if not 0 < (value := _number(cells[column])) < math.inf:
        raise ValueError(f"column {column}: {cells[column]!r} is not a time above 0, such as 1.5")
    return value


def _count(cells: Mapping[str, str], column: str) -> int:
    if not (value := _number(cells[column])).is_integer() or value < 0:
        raise ValueError(f"column {column}: {cells[column]!r} is not a count, such as 1024")
    return int(value)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
