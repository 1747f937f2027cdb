"""`irgraph train` and `irgraph eval` under `--model devices`: OpenCL kernels on CPU or GPU."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from irgraph.support.errors import IrgraphError

if TYPE_CHECKING:
    from irgraph.training.contraph.examples import Recipe
    from irgraph.training.devices.evaluation import Evaluation
    from irgraph.training.devices.table import Row

_PAPER = {"paper, AMD": 0.955, "paper, NVIDIA": 0.925}


def train(data: Path, output: Path, recipe: Recipe, hold_out: list[str]) -> None:
    from irgraph.training.devices.train import train_on

    train_on(data, _read(data), output, recipe, hold_out, _note)


def evaluate(data: Path, weights: Path | None, as_json: bool) -> None:
    if weights is None:
        raise IrgraphError(
            "no weights are shipped for choosing a device; train on your own timings with"
            " 'irgraph train --model devices TABLE -o WEIGHTS', then pass --weights WEIGHTS"
        )
    from irgraph.training.devices.evaluation import evaluate_on

    result = evaluate_on(data, _read(data), weights, _note)
    if as_json:
        print(json.dumps({"version": 1, **asdict(result)}, indent=2))
        return
    _print_scores(result)
    if untimed := [row for row in result.rows if not row.fastest]:
        table = Table("Row", "Benchmark", "Data set", "Pick", box=box.MARKDOWN)
        for column in table.columns:
            column.overflow = "fold"  # long names often differ only at their ends
        for row in untimed:
            table.add_row(str(row.row), Text(row.benchmark), Text(row.dataset), row.pick)
        Console().print(table)


def _read(data: Path) -> list[Row]:
    from irgraph.training.devices.table import read_table

    rows = read_table(data)
    if odd := [row for row in rows if row.oracle and row.times and row.oracle not in row.fastest]:
        _note(
            f"column oracle names the slower device in {len(odd)} of {len(rows)} rows, first in"
            f" row {odd[0].number}; the times decide"
        )
    return rows


def _print_scores(result: Evaluation) -> None:
    if not result.policies:
        print("nothing to score: no row has both times and a kernel that is new to these weights")
        return
    scored = [row.benchmark for row in result.rows if row.scored]
    print(f"scored {len(scored)} of {len(result.rows)} rows; unseen benchmarks: {len(set(scored))}")
    headings = ("Policy", "Accuracy", "CPU precision", "GPU precision", "Of best speed")
    table = Table(*headings, box=box.MARKDOWN)
    for name, score in result.policies.items():
        label = f"{name} ({result.majority})" if name == "majority" else name
        shares = (score.accuracy, *score.precision.values(), score.speed)
        table.add_row(label, *("" if share is None else f"{share:.1%}" for share in shares))
    for name, accuracy in _PAPER.items():
        table.add_row(name, f"{accuracy:.1%}")
    Console().print(table)
    print("The paper's figures come from other data, so they are not comparable.")


def _note(text: str) -> None:
    print(f"irgraph: note: {text}", file=sys.stderr)
