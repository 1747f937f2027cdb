"""Which benchmarks training leaves out. A kernel's rows are too alike to lie on both sides."""

import math
import random
from collections.abc import Collection, Sequence

import networkx as nx

from irgraph.support.errors import IrgraphError
from irgraph.training.devices.table import Row

_SHARE = 0.2


def held_out(rows: Sequence[Row], named: Collection[str], seed: int) -> set[str]:
    """Those `named`, or else a share drawn by `seed`; and all that share a kernel with them."""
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
