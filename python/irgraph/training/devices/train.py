"""Trains on a table less some of its benchmarks, and records in the weights what they met."""

import hashlib
import math
import random
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx

from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.training.contraph.examples import Emphasis, Example, Recipe
from irgraph.training.devices.kernels import FEATURE_VERSION, row_views
from irgraph.training.devices.table import DEVICES, Row, read_table

# With two candidates, the batch loss would push apart kernels that want the same device.
_EMPHASIS = Emphasis(batch=0.0, regret=1.0, hiding=0.1)
_SHARE = 0.2


def train(data: Path, output: Path, recipe: Recipe, hold_out: list[str]) -> None:
    rows = read_table(data)
    timed = [row for row in rows if row.times]
    if 0 < len(timed) < len(rows):
        note(f"left out {len(rows) - len(timed)} of {len(rows)} rows, which lack a time")
    usable = row_views(timed, data.parent, note)
    if not usable:
        raise IrgraphError(f"{data} has no row with both times and a kernel that compiles")
    held = held_out([row for row, _ in usable], hold_out, recipe.seed)
    kept = [(row, view) for row, view in usable if row.benchmark not in held]
    # Scoring uses this file too, and needs no torch.
    from irgraph.training.contraph.fit import file_digest, train_weights

    names = ", ".join(sorted(held)) or "none"
    print(f"training on {len(kept)} of {len(rows)} rows; held out: {names}")
    provenance = {"data_sha256": file_digest(data), **describe([row for row, _ in kept], held)}
    examples = [[Example(view, costs(row))] for row, view in kept]
    train_weights(examples, output, recipe, _EMPHASIS, FEATURE_VERSION, provenance)


def costs(row: Row) -> tuple[float, ...]:
    """For each device, how many times it halves the best speed."""
    assert row.times
    logarithms = [math.log2(row.times[device]) for device in DEVICES]
    return tuple(each - min(logarithms) for each in logarithms)


def held_out(rows: Sequence[Row], named: Collection[str], seed: int) -> set[str]:
    """Those `named`, or else a share drawn by `seed`; and all that share a kernel with them.

    A kernel's rows are too alike to lie on both sides.
    """
    if unknown := sorted(set(named) - {row.benchmark for row in rows}):
        raise IrgraphError(
            f"cannot hold out {', '.join(unknown)}: no usable row has that benchmark"
        )
    owners = {row.source: row.benchmark for row in rows}
    links = nx.Graph([(row.benchmark, owners[row.source]) for row in rows])
    groups = sorted(sorted(group) for group in nx.connected_components(links))
    if named:
        chosen = [group for group in groups if any(name in named for name in group)]
    else:
        count = min(math.ceil(len(groups) * _SHARE), len(groups) - 1)
        chosen = random.Random(seed).sample(groups, count)
    if len(chosen) == len(groups):
        raise IrgraphError("every benchmark is held out, so nothing is left to train on")
    return {name for group in chosen for name in group}


def describe(rows: Sequence[Row], held_out: Collection[str]) -> dict[str, object]:
    return {
        "benchmarks": sorted({row.benchmark for row in rows}),
        "kernels": sorted({_digest(row) for row in rows}),
        "held_out": sorted(held_out),
        "majority": max(DEVICES, key=lambda device: sum(device in row.fastest for row in rows)),
    }


def has_seen(provenance: Mapping[str, Any], row: Row) -> bool:
    """Another table may give a known kernel a new name."""
    return row.benchmark in provenance["benchmarks"] or _digest(row) in provenance["kernels"]


def _digest(row: Row) -> str:
    return hashlib.sha256(row.source.encode()).hexdigest()[:16]
