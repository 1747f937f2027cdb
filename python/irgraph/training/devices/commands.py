"""`irgraph train` and `irgraph eval` under `--model devices`: OpenCL kernels on CPU or GPU."""

import json
import math
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from irgraph.models.inference import needs_torch
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.training.contraph.examples import Emphasis, Example, Recipe
from irgraph.training.devices.evaluation import Evaluation, evaluate_on
from irgraph.training.devices.kernels import FEATURE_VERSION, row_views
from irgraph.training.devices.split import describe, held_out
from irgraph.training.devices.table import DEVICES, Row, read_table

_PAPER = {"paper, AMD": 0.955, "paper, NVIDIA": 0.925}
# With two candidates, the batch loss would push apart kernels that want the same device.
_EMPHASIS = Emphasis(batch=0.0, regret=1.0, hiding=0.1)


def train(data: Path, output: Path, recipe: Recipe, hold_out: list[str]) -> None:
    rows = _read(data)
    timed = [row for row in rows if row.times]
    if 0 < len(timed) < len(rows):
        note(f"left out {len(rows) - len(timed)} of {len(rows)} rows, which lack a time")
    usable = row_views(timed, data.parent, note)
    if not usable:
        raise IrgraphError(f"{data} has no row with both times and a kernel that compiles")
    held = held_out([row for row, _ in usable], hold_out, recipe.seed)
    kept = [(row, view) for row, view in usable if row.benchmark not in held]
    with needs_torch("irgraph train"):
        from irgraph.training.contraph.fit import file_digest, train_weights

    names = ", ".join(sorted(held)) or "none"
    print(f"training on {len(kept)} of {len(rows)} rows; held out: {names}")
    provenance = {"data_sha256": file_digest(data), **describe([row for row, _ in kept], held)}
    examples = [[Example(view, costs(row))] for row, view in kept]
    train_weights(examples, output, recipe, _EMPHASIS, FEATURE_VERSION, provenance)


def evaluate(
    data: Path, weights: Path | None, as_json: bool, ablations: Path | None = None
) -> None:
    if weights is None:
        raise IrgraphError(
            "no weights are shipped for choosing a device; train on your own timings with"
            " 'irgraph train --model devices TABLE -o WEIGHTS', then pass --weights WEIGHTS"
        )
    result = evaluate_on(data, _read(data), weights, ablations, note)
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
    rows = read_table(data)
    if odd := [row for row in rows if row.oracle and row.times and row.oracle not in row.fastest]:
        note(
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


def costs(row: Row) -> tuple[float, ...]:
    """For each device, how many times it halves the best speed."""
    assert row.times
    logarithms = [math.log2(row.times[device]) for device in DEVICES]
    return tuple(each - min(logarithms) for each in logarithms)
