"""MV-GNN in torch, and as an ONNX file. `samples.peg_sample` documents each of B inputs."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import DenseGraphConv

from irgraph.models.export import export_network, load_parameters, read_model
from irgraph.models.mvgnn.coarsening import MOST_NODES
from irgraph.models.mvgnn.features import FEATURES, STATEMENT_WIDTH, STATEMENTS
from irgraph.models.mvgnn.samples import (
    FEATURE_VERSION,
    PATTERNS,
    RELATIONS,
    STATEMENTS_PER_NODE,
    WALKS,
    Sample,
)
from irgraph.models.weights import PROVENANCE_KEY, VERSION_KEY, check_version

View = Literal["node", "structure"]
VIEWS: tuple[View, ...] = ("node", "structure")

LAYERS = 2  # and one more, of a single channel, by which nodes are sorted
WIDTH = 32
SORTED_NODES = 10
VIEW_WIDTH = 48
_DROPOUT = 0.1
# What a loop computes says less than what it depends on, and is easier to learn by heart.
_HIDDEN_STATEMENTS = 0.5


class Convolution(nn.Module):
    """DGCNN's layer, tanh(D^-1 A X W), with a W for each kind of edge and one for the node."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.relations = nn.ModuleList(
            DenseGraphConv(WIDTH, width, aggr="mean") for _ in range(relations)
        )

    def forward(self, nodes: Tensor, adjacencies: Sequence[Tensor]) -> Tensor:
        heard = [one(nodes, edges) for one, edges in zip(self.relations, adjacencies, strict=True)]
        return torch.tanh(torch.stack(heard).sum(dim=0) / len(heard) ** 0.5)


def sort_pool(nodes: Tensor, mask: Tensor) -> Tensor:
    """SortPooling: from [B, N, C], the SORTED_NODES greatest in the last channel, then zeros.

    It is torch-geometric's SortAggregation on padded graphs, whose fixed shapes ONNX can hold.
    """
    # Run times break ties in different ways, so leave them none.
    order = torch.arange(nodes.size(1), device=nodes.device) * 1e-5
    keys = torch.where(mask, nodes[..., -1], -2.0) - order
    chosen = keys.topk(SORTED_NODES, dim=1).indices
    return (nodes * mask[..., None]).gather(1, chosen[..., None].expand(-1, -1, nodes.size(2)))


class Dgcnn(nn.Module):
    """Zhang et al. (AAAI 2018), up to the input of its classifier.

    One dependence anywhere makes a loop serial, and sorting may drop its node. So the dense layer
    also gets each channel's maximum over all nodes, and the loop's own node.
    """

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Convolution(relations, w) for w in (*[WIDTH] * LAYERS, 1))
        channels = WIDTH * (LAYERS + 1) + 1
        self.sequence = nn.Sequential(
            nn.Conv1d(channels, 16, 1), nn.ReLU(), nn.MaxPool1d(2), nn.Conv1d(16, 16, 3), nn.ReLU()
        )
        self.dense = nn.Linear(16 * (SORTED_NODES // 2 - 2) + 2 * channels, VIEW_WIDTH)

    def forward(self, nodes: Tensor, adjacencies: Sequence[Tensor], mask: Tensor) -> Tensor:
        """From [B, N, WIDTH] nodes and [B, N, N] edges, return [B, VIEW_WIDTH]."""
        states = [nodes]
        for layer in self.layers:
            states.append(layer(states[-1], adjacencies))
        joined = torch.cat(states, dim=2)
        ordered = self.sequence(sort_pool(joined, mask).transpose(1, 2)).flatten(1)
        greatest = torch.where(mask[..., None], joined, -1.0).amax(dim=1)
        pooled = torch.cat([ordered, greatest, joined[:, 0]], dim=1)
        view: Tensor = self.dense(functional.dropout(pooled, _DROPOUT, self.training))
        return view


def _adjacencies(edges: Tensor) -> dict[str, Tensor]:
    bits = edges.long()
    return {name: (bits // 2**bit % 2).float() for bit, name in enumerate(RELATIONS)}


class NodeView(nn.Module):
    """The mean inst2vec vector of each node's statements, beside its features."""

    def __init__(self, inst2vec: Tensor | None) -> None:
        super().__init__()
        table = torch.zeros(STATEMENTS, STATEMENT_WIDTH) if inst2vec is None else inst2vec.clone()
        self.inst2vec = nn.Parameter(table, requires_grad=inst2vec is None)
        self.project = nn.Linear(STATEMENT_WIDTH + FEATURES, WIDTH)
        self.dgcnn = Dgcnn(relations=3)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        vectors = functional.embedding(batch["statements"], self.inst2vec)
        meaning = (vectors * batch["statement_shares"][..., None]).sum(dim=2)
        if self.training:
            meaning = meaning * (torch.rand_like(meaning[:, :1, :1]) >= _HIDDEN_STATEMENTS)
        nodes = torch.relu(self.project(torch.cat([meaning, batch["features"]], dim=2)))
        edges = _adjacencies(batch["edges"])
        nesting = edges["nesting"] + edges["nesting"].transpose(1, 2)
        carried = edges["removable"] + edges["blocking"]
        view: Tensor = self.dgcnn(nodes, [nesting, edges["flow"], carried], batch["mask"])
        return view


class StructureView(nn.Module):
    """Each node is the mean embedding of the anonymous walks from it. It sees no feature."""

    def __init__(self) -> None:
        super().__init__()
        self.walks = nn.Parameter(torch.randn(len(WALKS), WIDTH))
        self.dgcnn = Dgcnn(relations=1)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        joined = (batch["edges"].long() + batch["edges"].long().transpose(1, 2) > 0).float()
        nodes = torch.tanh(batch["walks"] @ self.walks)
        view: Tensor = self.dgcnn(nodes, [joined], batch["mask"])
        return view


class MvGnn(nn.Module):
    """The paper's fusion, W tanh(node view ++ structural view) + b, with rows for the patterns.

    A given `inst2vec` table stays as it is; without one, the task trains it.
    """

    temperatures: Tensor

    def __init__(self, views: Sequence[View] = VIEWS, inst2vec: Tensor | None = None) -> None:
        super().__init__()
        self.views = nn.ModuleDict(
            {name: NodeView(inst2vec) if name == "node" else StructureView() for name in views}
        )
        self.fusion = nn.Linear(len(views) * VIEW_WIDTH, 1 + len(PATTERNS))
        self.register_buffer("temperatures", torch.ones(2))

    def logits(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return [B] for being parallel and [B, len(PATTERNS)], both before calibration."""
        fused = self.fusion(torch.tanh(torch.cat([view(batch) for view in self.views.values()], 1)))
        return fused[:, 0], fused[:, 1:]

    def forward(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return the same as calibrated probabilities."""
        parallel, patterns = self.logits(batch)
        return (
            torch.sigmoid(parallel / self.temperatures[0]),
            torch.softmax(patterns / self.temperatures[1], dim=1),
        )

    def calibrate(
        self, parallel: Tensor, labels: Tensor, patterns: Tensor, pattern_labels: Tensor
    ) -> None:
        """Temperature scaling (Guo et al., ICML 2017) on held-out logits; -1 is no pattern."""
        known = pattern_labels >= 0
        self.temperatures[0] = _best_temperature(
            lambda t: functional.binary_cross_entropy_with_logits(parallel / t, labels.float())
        )
        if known.any():
            self.temperatures[1] = _best_temperature(
                lambda t: functional.cross_entropy(patterns[known] / t, pattern_labels[known])
            )


def _best_temperature(loss: Callable[[float], Tensor]) -> float:
    with torch.no_grad():
        return min((2 ** (step / 16) for step in range(-32, 65)), key=lambda t: float(loss(t)))


def to_onnx(network: MvGnn, provenance: Mapping[str, object]) -> bytes:
    """Return a weights file for batches of any size. `provenance` goes into it as JSON."""
    example = _example()
    shapes = {name: {0: torch.export.Dim.DYNAMIC} for name in example}
    metadata = {VERSION_KEY: FEATURE_VERSION, PROVENANCE_KEY: json.dumps(dict(provenance))}
    return export_network(network, example, shapes, ["parallel", "patterns"], metadata)


def from_onnx(path: Path) -> MvGnn:
    """Return the network whose export is at `path`."""
    metadata, state = read_model(path)
    check_version(path, metadata, FEATURE_VERSION)
    views = [view for view in VIEWS if any(name.startswith(f"views.{view}.") for name in state)]
    network = MvGnn(views or VIEWS)
    load_parameters(network, state, path)
    return network.eval()


def _example() -> Sample:
    """Tracing needs shapes and types only."""
    nodes = (7, MOST_NODES)
    return {
        "mask": np.ones(nodes, np.bool_),
        "features": np.zeros((*nodes, FEATURES), np.float32),
        "statements": np.zeros((*nodes, STATEMENTS_PER_NODE), np.int64),
        "statement_shares": np.zeros((*nodes, STATEMENTS_PER_NODE), np.float32),
        "walks": np.zeros((*nodes, len(WALKS)), np.float32),
        "edges": np.zeros((*nodes, MOST_NODES), np.uint8),
    }
