"""ConTraPh's network in torch, and as an ONNX file. `views.collate` lists its inputs."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from irgraph.models.contraph import tokens
from irgraph.models.contraph.graph_view import GRAPH_WIDTH, GraphEncoder
from irgraph.models.contraph.text_view import OwnEncoder, PretrainedEncoder
from irgraph.models.contraph.views import DESIGN_KEY, RELATIONS, TEMPERATURE, Design, read_design
from irgraph.models.export import export_network, load_parameters, read_model
from irgraph.models.weights import PROVENANCE_KEY, VERSION_KEY, Batch, check_version

HIDDEN_WIDTH = 128
SHARED_WIDTH = 128

_DROPOUT = 0.1
_CENTRE_MOMENTUM = 0.05


class Embedder(nn.Module):
    """In training, each view of a loop is hidden with the probability `hiding`."""

    centre: Tensor

    def __init__(self, design: Design, hiding: float = 0.0) -> None:
        super().__init__()
        self.design, self.hiding = design, hiding
        self.graph = GraphEncoder() if design.views in ("both", "graph") else None
        if self.graph:
            self.from_graph = nn.Linear(GRAPH_WIDTH, HIDDEN_WIDTH, bias=False)
        with_loop = design.views in ("both", "text")
        self.text = (
            PretrainedEncoder(design.encoder) if design.encoder else OwnEncoder(with_loop=with_loop)
        )
        self.from_text = nn.Linear(self.text.width, HIDDEN_WIDTH, bias=False)
        self.from_loop_facts = nn.Linear(1 + design.loop_facts, HIDDEN_WIDTH, bias=False)
        self.from_plan_facts = nn.Linear(1 + design.plan_facts, HIDDEN_WIDTH, bias=False)
        self.loop_projection = _projection()
        self.plan_projection = _projection()
        if design.shifted:
            self.register_buffer("centre", torch.zeros(SHARED_WIDTH))

    def forward(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return unit vectors of the loops, [G, SHARED_WIDTH], and of their candidates."""
        loops = self.from_loop_facts(batch["loop_facts"])
        if self.graph:
            graphs = functional.dropout(self.graph(batch), _DROPOUT, self.training)
            loops = loops + self.from_graph(graphs) * self._shown(loops)
        texts = self.from_text(self.text(batch, self._shown(loops)))
        plans = texts + self.from_plan_facts(batch["plan_facts"])
        loops = functional.normalize(self.loop_projection(loops).float())
        plans = functional.normalize(self.plan_projection(plans).float())
        if not self.design.shifted:
            return loops, plans
        if self.training:
            mean = (loops.mean(dim=0) + plans.mean(dim=0)).detach() / 2
            self.centre.lerp_(mean, _CENTRE_MOMENTUM)
        return mean_shifted(loops, self.centre), mean_shifted(plans, self.centre)

    def _shown(self, loops: Tensor) -> Tensor:
        column = loops[:, :1].float()
        if self.training:
            return (torch.rand_like(column) >= self.hiding).float()
        return torch.ones_like(column)


class Ranker(nn.Module):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return [P]: each candidate's Euclidean distance from its loop, from 0 to 2."""
        loops, plans = self.embedder(batch)
        distances: Tensor = torch.linalg.vector_norm(loops[batch["plan_loop"]] - plans, dim=1)
        return distances


def _projection() -> nn.Module:
    return nn.Sequential(
        nn.GELU(),
        nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH),
        nn.GELU(),
        nn.Linear(HIDDEN_WIDTH, SHARED_WIDTH),
    )


def to_onnx(embedder: Embedder, version: str, provenance: Mapping[str, object]) -> bytes:
    """Return a weights file for batches of any size."""
    example, dynamic = _example(embedder.design), torch.export.Dim.AUTO
    shapes = {
        name: dict.fromkeys(
            (0, 1) if name.startswith(("text_", "pair_")) else [int(name.endswith("_edges"))],
            dynamic,
        )
        for name in example
    }
    metadata = {
        VERSION_KEY: version,
        DESIGN_KEY: json.dumps(asdict(embedder.design)),
        PROVENANCE_KEY: json.dumps(provenance),
    }
    return export_network(Ranker(embedder), example, shapes, ["distance"], metadata)


def from_onnx(path: Path, version: str) -> Ranker:
    """Return the network whose export is at `path`."""
    metadata, state = read_model(path)
    check_version(path, metadata, version)
    network = Ranker(Embedder(read_design(path, metadata)))
    load_parameters(network, state, path)
    return network.eval()


def _example(design: Design) -> Batch:
    """Tracing needs shapes only. No two sizes are equal, or it could take them for one."""
    loops, plans, length = 5, 17, 23
    sizes = {
        **dict.fromkeys(("node_kind", "node_token", "node_depth", "node_loop"), (37,)),
        **dict.fromkeys(("digit_node", "digit_symbol", "digit_place"), (41,)),
        **{f"{name}_edges": (3, 43 + index) for index, name in enumerate(RELATIONS)},
        "plan_loop": (plans,),
    }
    reals = {
        "loop_facts": (loops, 1 + design.loop_facts),
        "plan_facts": (plans, 1 + design.plan_facts),
    }
    if design.encoder:
        sizes["pair_token"] = reals["pair_weight"] = (plans, length)
    else:
        sizes["text_token"] = sizes["text_role"] = (loops, length)
        sizes["plan_clauses"] = (plans, tokens.MOST_CLAUSE_WORDS)
    return {
        **{name: np.zeros(size, np.int64) for name, size in sizes.items()},
        **{name: np.ones(size, np.float32) for name, size in reals.items()},
    }


# The contrastive objectives. All vectors have unit length.
def mean_shifted(vectors: Tensor, centre: Tensor) -> Tensor:
    """Their directions as seen from `centre`: the step that the paper's loss is named after."""
    return functional.normalize(vectors - centre)


def batch_loss(graphs: Tensor, texts: Tensor) -> Tensor:
    """The paper's loss over B loops and their right candidates, both [B, D].

    Each of the 2B vectors has its other view as the positive, among all the other vectors.
    """
    both = torch.cat([texts, graphs])
    itself = torch.eye(len(both), dtype=torch.bool, device=both.device)
    logits = (both @ both.T / TEMPERATURE).masked_fill(itself, -math.inf)
    partners = torch.arange(len(both), device=both.device).roll(len(graphs))
    return functional.cross_entropy(logits, partners)


def candidate_loss(similarity: Tensor, cost: Tensor) -> Tensor:
    """The mean loss of G loops with up to C candidates. Both are [G, C]; NaN costs mark padding.

    Each of the cheapest candidates p is a positive, with the loop's others n as its negatives:

        -log(exp(s_p / T) / (exp(s_p / T) + sum_n (cost_n - cost_p) * exp(s_n / T)))

    So ties repel nothing, and with one candidate of cost 0 among others of cost 1 it is InfoNCE.
    """
    logit = similarity / TEMPERATURE
    regret = cost - cost.nan_to_num(math.inf).amin(dim=1, keepdim=True)
    is_positive = regret == 0
    negatives = (regret.nan_to_num(0) * logit.exp()).sum(dim=1, keepdim=True)
    each = (negatives / logit.exp()).log1p() * is_positive
    return (each.sum(dim=1) / is_positive.sum(dim=1)).mean()


def expected_regret(similarity: Tensor, cost: Tensor) -> Tensor:
    """What a choice drawn by the scores costs beyond the cheapest, for the same arguments."""
    regret = cost - cost.nan_to_num(math.inf).amin(dim=1, keepdim=True)
    scores = (similarity / TEMPERATURE).masked_fill(cost.isnan(), -math.inf).softmax(dim=1)
    return (scores * regret.nan_to_num(0)).sum(dim=1).mean()
