"""Which rows training leaves out, and what a weights file records of those that it learnt from."""

import hashlib
import math
import random
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import networkx as nx

from irgraph.support.errors import IrgraphError
from irgraph.training.devices.table import DEVICES, Row

_SHARE = 0.2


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
