"""The words and contexts of inst2vec (Ben-Nun et al., NeurIPS 2018)."""

import zlib

import numpy as np
from numpy.typing import NDArray

from irgraph.graphs.peg import Peg

# A normalised statement is numbered by its hash, so no vocabulary has to travel with the weights.
# A few hundred statements occur in practice.
STATEMENTS = 2048
STATEMENT_WIDTH = 16


def statement_ids(peg: Peg) -> NDArray[np.int64]:
    """The number of each of the graph's statements."""
    hashes = [zlib.crc32(text.encode(errors="replace")) % STATEMENTS for text in peg.texts]
    return np.array([hashes[text] for text in peg.statements["text"].tolist()], np.int64)


def context_pairs(peg: Peg) -> NDArray[np.int64]:
    """Return [P, 2]: statements that one or two steps of data or control flow join."""
    steps = list(zip(peg.flows["source"].tolist(), peg.flows["target"].tolist(), strict=True))
    following: dict[int, list[int]] = {}
    for source, target in steps:
        following.setdefault(source, []).append(target)
    steps += [(source, far) for source, near in steps for far in following.get(near, ())]
    return statement_ids(peg)[np.array(steps, np.int64).reshape(-1, 2)]
