"""The node features of MV-GNN's node view: flags, bounded logarithms and inst2vec's words."""

import zlib

import numpy as np
from numpy.typing import NDArray

from irgraph.graphs.peg import EdgeKind, NodeKind, Peg, Reach, Relation, Role, Table, Trait
from irgraph.models.mvgnn.coarsening import parents

Rows = NDArray[np.float32]

_KINDS = 3  # of dependence
_PAPER_CORES = 16
BLOCKING = (Role.PLAIN, Role.UPDATE, Role.PARTLY_WRITTEN)  # no clause removes these
# These describe the node itself, so it does not take them from those that join it.
_OWN_TRAITS = int(Trait.CONDITIONAL | Trait.COUNTED | Trait.TRIANGULAR)

_CARRIED = _KINDS * len(Role) + (_KINDS + 2) * len(Relation)
FEATURES = len(NodeKind) + len(Trait) + 13 + 7 + 2 * _CARRIED + 3 + 2
# The words of inst2vec (Ben-Nun et al., NeurIPS 2018) are normalised statements.
# A normalised statement is numbered by its hash, so no vocabulary has to travel with the weights.
# A few hundred statements occur in practice.
STATEMENTS = 2048
STATEMENT_WIDTH = 16


def node_features(peg: Peg, group: NDArray[np.int64]) -> Rows:
    """Return [G, FEATURES] for the coarse nodes. A flag is set if it is for any member."""
    kept = np.unique(group, return_index=True)[1]  # a node precedes those that joined it
    size = len(kept)
    edges = peg.edges.copy()
    edges["source"], edges["target"] = group[edges["source"]], group[edges["target"]]
    traits = np.zeros(size, np.int64)
    np.bitwise_or.at(traits, group, peg.nodes["traits"] & ~_OWN_TRAITS)
    traits |= peg.nodes["traits"][kept] & _OWN_TRAITS
    own = edges[(edges["reach"] == Reach.CARRIED) & (edges["carrier"] == 0)]
    columns = [
        peg.nodes["kind"][kept, None] == np.arange(len(NodeKind)),
        traits[:, None] >> np.arange(len(Trait)) & 1,
        _loop_features(peg.nodes[kept]),
        _paper_features(peg, kept),
        _carried_features(own[own["static"]], size),
        _carried_features(own[own["count"] > 0], size),
        _inner_features(edges[(edges["reach"] == Reach.CARRIED) & (edges["carrier"] != 0)], size),
        _lasting_features(own, edges[edges["reach"] == Reach.OUTGOING], size),
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _scaled(values: NDArray[np.generic], most: float) -> NDArray[np.float64]:
    """From 0 to 1 on a logarithmic scale, and 1 from `most` up."""
    scaled: NDArray[np.float64] = np.log1p(values.astype(np.float64).clip(0, most)) / np.log1p(most)
    return scaled


def _loop_features(nodes: Table) -> NDArray[np.float64]:
    place = np.arange(len(nodes))
    is_root = place == 0
    ran = nodes["entries"] > 0
    # Many features are the root's alone, so that pooling over nodes cannot blur them.
    return np.stack(
        [
            is_root,
            place == 1,
            is_root & (nodes["traits"] & Trait.COUNTED == 0),
            is_root & (nodes["trips"] >= 0),
            is_root * _scaled(nodes["trips"], 64),
            is_root * _scaled(nodes["depth"], 4),
            is_root & (nodes["depth"] == 0),
            ran,
            _scaled(nodes["iterations"] / nodes["entries"].clip(1), 1000),
            _scaled(nodes["longest"], 64),
            ran & (nodes["longest"] < 2),
            ~is_root & (nodes["trips"] >= 0),
            ~is_root * _scaled(nodes["depth"] - nodes["depth"][0], 4),
        ],
        axis=1,
    )


def _paper_features(peg: Peg, kept: NDArray[np.int64]) -> NDArray[np.float64]:
    """N_Inst, exec_times, CFL, ESP and the three dependence counts, of each node with its parts."""
    size, parent = len(peg.nodes), parents(peg)
    within = np.zeros((size, len(kept)), np.bool_)
    within[kept, np.arange(len(kept))] = True
    runs = peg.nodes["iterations"].astype(np.float64)
    for node in range(2, size):
        within[node] |= within[parent[node]]
        if peg.nodes["kind"][node] != NodeKind.LOOP or not runs[node]:
            runs[node] = runs[parent[node]]
    instructions = np.bincount(peg.statements["node"], minlength=size) @ within

    edges = peg.edges[peg.edges["kind"] >= EdgeKind.RAW]
    flows = edges[(edges["kind"] == EdgeKind.RAW) & (edges["reach"] == Reach.INTERNAL)]
    own_path = peg.nodes["path"][:, None] * within
    path = own_path.copy()
    for source, target in sorted({*zip(flows["source"], flows["target"], strict=True)}):
        if source < target:
            path[target] = np.maximum(path[target], path[source] + own_path[target])
    critical = (path * within).max(axis=0).clip(1)
    # Amdahl's law, with the critical path as the serial part and the mean breadth as the cores.
    serial = (critical / instructions.clip(1)).clip(max=1)
    speedup = 1 / (serial + (1 - serial) / (1 / serial).clip(max=_PAPER_CORES))

    starts, ends = within[edges["source"]], within[edges["target"]]
    return np.stack(
        [
            _scaled(instructions, 500),
            _scaled(runs[kept], 1e6),
            _scaled(critical, 100),
            _scaled(speedup - 1, 8),
            _scaled((ends & ~starts).sum(axis=0), 20),
            _scaled((starts & ends).sum(axis=0), 20),
            _scaled((starts & ~ends).sum(axis=0), 20),
        ],
        axis=1,
    )


def _carried_features(edges: Table, size: int) -> NDArray[np.bool_]:
    """Of the dependences that end in each node: kind by role, and what matters by relation."""
    kind = edges["kind"] - EdgeKind.RAW
    by_role = np.zeros((size, _KINDS, len(Role)), np.bool_)
    by_role[edges["target"], kind, edges["role"]] = True
    bank = np.select(
        [
            np.isin(edges["role"], BLOCKING),
            edges["role"] == Role.REDUCTION,
            edges["role"] == Role.WRITTEN_FIRST,
        ],
        [kind, _KINDS, _KINDS + 1],
        -1,
    )
    by_relation = np.zeros((size, _KINDS + 2, len(Relation)), np.bool_)
    by_relation[edges["target"][bank >= 0], bank[bank >= 0], edges["relation"][bank >= 0]] = True
    return np.concatenate([by_role.reshape(size, -1), by_relation.reshape(size, -1)], axis=1)


def _inner_features(edges: Table, size: int) -> NDArray[np.bool_]:
    """What inner loops carry tells the patterns apart."""
    flows = edges[edges["kind"] == EdgeKind.RAW]
    blocking = np.isin(flows["role"], BLOCKING)
    found = np.zeros((size, 3), np.bool_)
    at_distance = flows["relation"] == Relation.DISTANCE
    for column, wanted in enumerate([flows["role"] == Role.REDUCTION, blocking, at_distance]):
        found[flows["target"][wanted], column] = True
    return found


def _lasting_features(carried: Table, outgoing: Table, size: int) -> NDArray[np.bool_]:
    """Whether a node writes scratch space that may be read after the loop, and that was."""
    scratch = carried["variable"][carried["role"] == Role.WRITTEN_FIRST]
    lasting = outgoing[np.isin(outgoing["variable"], scratch)]
    found = np.zeros((size, 2), np.bool_)
    found[lasting["source"][lasting["static"]], 0] = True
    found[lasting["source"][lasting["count"] > 0], 1] = True
    return found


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
