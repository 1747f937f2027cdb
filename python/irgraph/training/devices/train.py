"""From a table of timings to weights."""

import math
from collections.abc import Callable, Collection
from pathlib import Path

from irgraph.models.inference import needs_torch
from irgraph.support.errors import IrgraphError
from irgraph.training.contraph.examples import Emphasis, Example, Recipe
from irgraph.training.devices.kernels import FEATURE_VERSION, row_views
from irgraph.training.devices.provenance import describe
from irgraph.training.devices.split import held_out
from irgraph.training.devices.table import DEVICES, Row

# With two candidates, the batch loss would push apart kernels that want the same device.
_EMPHASIS = Emphasis(batch=0.0, regret=1.0, hiding=0.1)


def costs(row: Row) -> tuple[float, ...]:
    """For each device, how many times it halves the best speed."""
    assert row.times
    logarithms = [math.log2(row.times[device]) for device in DEVICES]
    return tuple(each - min(logarithms) for each in logarithms)


def train_on(
    data: Path,
    rows: list[Row],
    output: Path,
    recipe: Recipe,
    hold_out: Collection[str],
    note: Callable[[str], None],
) -> None:
    """`rows` are those of the table `data`."""
    timed = [row for row in rows if row.times]
    if 0 < len(timed) < len(rows):
        note(f"left out {len(rows) - len(timed)} of {len(rows)} rows, which lack a time")
    usable = row_views(timed, data.parent, note)
    if not usable:
        raise IrgraphError(f"{data} has no row with both times and a kernel that compiles")
    held = held_out([row for row, _ in usable], hold_out, recipe.seed)
    kept = [(row, view) for row, view in usable if row.benchmark not in held]
    with needs_torch("irgraph train"):
        from irgraph.training.contraph.train import file_digest, train_weights

    names = ", ".join(sorted(held)) or "none"
    print(f"training on {len(kept)} of {len(rows)} rows; held out: {names}")
    provenance = {"data_sha256": file_digest(data), **describe([row for row, _ in kept], held)}
    examples = [[Example(view, costs(row))] for row, view in kept]
    train_weights(examples, output, recipe, _EMPHASIS, FEATURE_VERSION, provenance)
