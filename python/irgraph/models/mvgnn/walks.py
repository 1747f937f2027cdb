"""Anonymous walks (Ivanov and Burnaev, ICML 2018): a walk with nodes named by first visit."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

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
