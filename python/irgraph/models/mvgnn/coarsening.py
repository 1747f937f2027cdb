"""Cuts a loop's PEG down to a fixed size, so that a long loop looks like a short one."""

import numpy as np
from numpy.typing import NDArray

from irgraph.graphs.peg import EdgeKind, NodeKind, Peg, Reach, Role, Trait

MOST_NODES = 24

_EFFECTS = Trait.EXITS | Trait.INPUT_OUTPUT | Trait.HIDDEN_STATE | Trait.UNKNOWN_CALL
_HARMLESS = (Role.COUNTER, Role.WRITTEN_FIRST)


def parents(peg: Peg) -> NDArray[np.int64]:
    """What contains each node, or first calls it. Parents come first; the loop's is itself."""
    edges = peg.edges[peg.edges["kind"] <= EdgeKind.CALLS]
    edges = edges[(edges["source"] < edges["target"]) & (edges["source"] != 1)]
    found = np.full(len(peg.nodes), len(peg.nodes))
    np.minimum.at(found, edges["target"], edges["source"])
    return np.where(found < len(peg.nodes), found, 0)


def groups(peg: Peg) -> NDArray[np.int64]:
    """The node of the coarse graph that each node joins: its own, or its nearest kept ancestor's.

    Nodes 0 and 1 keep their numbers. The ends of what the loop carries are kept first.
    """
    size = len(peg.nodes)
    if size <= MOST_NODES:
        return np.arange(size)
    parent = parents(peg)
    distance = np.zeros(size)
    for node in range(2, size):
        distance[node] = distance[parent[node]] + 1
    worth = 2.0 * (peg.nodes["kind"] != NodeKind.CU) - distance
    worth += 100 * (peg.nodes["traits"] & _EFFECTS != 0)
    carried = peg.edges[(peg.edges["reach"] == Reach.CARRIED) & (peg.edges["carrier"] == 0)]
    weights = np.where(np.isin(carried["role"], _HARMLESS), 1, 100 + 100 * (carried["count"] > 0))
    bonus = np.zeros(size)
    for end in ("source", "target"):
        np.maximum.at(bonus, carried[end], weights)
    worth += bonus
    worth[:2] = np.inf
    group = np.full(size, -1)
    group[np.sort(np.argsort(-worth, kind="stable")[:MOST_NODES])] = np.arange(MOST_NODES)
    for node in np.flatnonzero(group < 0).tolist():
        group[node] = group[parent[node]]
    return group
