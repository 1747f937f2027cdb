"""ConTraPh's network in torch. The ONNX file is its export. `views.collate` lists its inputs."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from irgraph.models.contraph.graph_view import GRAPH_WIDTH, GraphEncoder
from irgraph.models.contraph.loss import mean_shifted
from irgraph.models.contraph.text_view import OwnEncoder, PretrainedEncoder
from irgraph.models.contraph.views import Design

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
