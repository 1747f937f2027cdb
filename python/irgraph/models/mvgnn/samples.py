"""A loop as the networks take it: NumPy arrays of fixed shapes."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irgraph.graphs.peg import EdgeKind, Peg, Reach, Role
from irgraph.models.mvgnn.coarsening import MOST_NODES, groups
from irgraph.models.mvgnn.features import BLOCKING, node_features, statement_ids

# Weights are refused unless they have the same. Change it with the PEG, features or network.
FEATURE_VERSION = "mvgnn-1"
PATTERNS = ("do-all", "reduction", "stencil", "pipeline", "task")
RELATIONS = ("nesting", "flow", "removable", "blocking")
STATEMENTS_PER_NODE = 12

Sample = dict[str, NDArray[Any]]


def peg_sample(peg: Peg) -> Sample:
    """Return the arrays for a loop's graph, padded with zeros to N = MOST_NODES.

    mask [N]: which nodes exist. Node 0 is the loop.
    features [N, FEATURES]
    statements, statement_shares [N, STATEMENTS_PER_NODE]: a node's commonest statements
    walks [N, len(WALKS)]
    edges [N, N]: bit r is set if relation r leads from the column's node to the row's
    """
    group = groups(peg)
    size = int(group.max()) + 1
    edges = _edges(peg, group, size)
    # A walk may cross any edge backwards. Removable dependences would hide those that matter.
    walked = edges & ~np.uint8(1 << RELATIONS.index("removable")) > 0
    statements, shares = _statements(peg, group, size)
    arrays: Sample = {
        "mask": np.ones(size, np.bool_),
        "features": node_features(peg, group),
        "statements": statements,
        "statement_shares": shares,
        "walks": walk_distributions(walked | walked.T),
        "edges": edges,
    }
    padded = {}
    for name, array in arrays.items():
        shape = (MOST_NODES, MOST_NODES) if name == "edges" else (MOST_NODES, *array.shape[1:])
        padded[name] = np.zeros(shape, array.dtype)
        padded[name][tuple(map(slice, array.shape))] = array
    return padded


def collate(samples: Sequence[Sample]) -> Sample:
    """Stack samples into a batch."""
    return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


def _edges(peg: Peg, group: NDArray[np.int64], size: int) -> NDArray[np.uint8]:
    edges = peg.edges
    carried = (edges["reach"] == Reach.CARRIED) & (edges["carrier"] == 0)
    if peg.nodes["entries"][0]:
        carried &= edges["count"] > 0
    blocking = np.isin(edges["role"], BLOCKING)
    sources, targets = group[edges["source"]], group[edges["target"]]
    flow = (edges["kind"] == EdgeKind.RAW) & (edges["reach"] != Reach.CARRIED)
    members = {
        "nesting": (edges["kind"] <= EdgeKind.CALLS) & (sources != targets),
        "flow": flow & (sources != targets),
        "removable": carried & ~blocking & (edges["role"] != Role.COUNTER),
        "blocking": carried & blocking,
    }
    bits = np.zeros((size, size), np.uint8)
    for bit, name in enumerate(RELATIONS):
        bits[targets[members[name]], sources[members[name]]] |= 1 << bit
    return bits


def _statements(
    peg: Peg, group: NDArray[np.int64], size: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    present, numbered = np.unique(statement_ids(peg), return_inverse=True)
    spare = max(STATEMENTS_PER_NODE - len(present), 0)
    counts = np.zeros((size, len(present) + spare), np.float32)
    np.add.at(counts, (group[peg.statements["node"]], numbered), 1)
    commonest = np.argsort(-counts, axis=1, kind="stable")[:, :STATEMENTS_PER_NODE]
    counts = np.take_along_axis(counts, commonest, axis=1)
    ids = np.where(counts > 0, np.pad(present, (0, spare))[commonest], 0)
    return ids, counts / counts.sum(axis=1, keepdims=True).clip(1)


# Anonymous walks (Ivanov and Burnaev, ICML 2018): a walk with nodes named by first visit.
WALK_LENGTH = 5  # nodes
WALKS_PER_NODE = 64
_SEED = 2022

# A loop-carried dependence can join a node to itself, so a walk may stay where it is.
WALKS = tuple(
    walk
    for walk in product(range(WALK_LENGTH), repeat=WALK_LENGTH)
    if all(node <= max(walk[:step], default=-1) + 1 for step, node in enumerate(walk))
)


def _codes(walks: NDArray[np.int64]) -> NDArray[np.int64]:
    """A number that two walks share exactly if they are the same anonymous walk."""
    first_visits = (walks[..., :, None] == walks[..., None, :]).argmax(axis=-1)
    codes: NDArray[np.int64] = first_visits @ WALK_LENGTH ** np.arange(WALK_LENGTH)
    return codes


_INDEX = np.zeros(WALK_LENGTH**WALK_LENGTH, np.int64)
_INDEX[_codes(np.array(WALKS))] = np.arange(len(WALKS))


def walk_distributions(neighbours: NDArray[np.bool_]) -> NDArray[np.float32]:
    """From [N, N] adjacency, return [N, len(WALKS)]: each walk's share of those from each node."""
    size = len(neighbours)
    neighbours = neighbours | np.diag(~neighbours.any(axis=1))
    choices = np.argsort(~neighbours, axis=1, kind="stable")
    degrees = neighbours.sum(axis=1)
    # NumPy promises a bit generator's stream across versions, but not a Generator's.
    draws = np.random.PCG64(_SEED).random_raw((WALK_LENGTH - 1, WALKS_PER_NODE)) >> np.uint64(32)
    steps = [np.repeat(np.arange(size)[:, None], WALKS_PER_NODE, axis=1)]
    for draw in draws.astype(np.int64):
        steps.append(choices[steps[-1], draw % degrees[steps[-1]]])
    shares = np.zeros((size, len(WALKS)), np.float32)
    np.add.at(shares, (steps[0], _INDEX[_codes(np.stack(steps, axis=-1))]), 1 / WALKS_PER_NODE)
    return shares
