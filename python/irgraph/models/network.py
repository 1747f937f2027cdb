"""The ranker's only definition, after ConTraPh (Mahmud et al., ICS 2025).

A loop and each of its plans become unit vectors in one space; the nearest plan is the choice.
`features.collate` documents the inputs.
"""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv
from torch_geometric.utils import scatter

from irgraph.graphs import vocabulary
from irgraph.graphs.perfograph import NODE_KINDS
from irgraph.models.features import DEPTHS, FACTS, PLAN_KINDS, POSITIONS, RELATIONS, Batch

LAYERS = 3
NODE_WIDTH = 24
HIDDEN_WIDTH = 64
SHARED_WIDTH = 32

# A corpus has a few thousand loops, which a graph network can learn by heart. Hiding the whole
# graph now and then makes it earn its place beside the facts.
_HIDDEN_GRAPHS = 0.5
_DROPOUT = 0.2


class NodeEmbedding(nn.Module):
    """Kind, token and loop depth, plus PerfoGraph's sum over digits of symbol times place."""

    def __init__(self) -> None:
        super().__init__()
        self.kind = nn.Embedding(len(NODE_KINDS), NODE_WIDTH)
        self.token = nn.Embedding(len(vocabulary.TOKENS), NODE_WIDTH)
        self.depth = nn.Embedding(DEPTHS, NODE_WIDTH)
        self.symbol = nn.Embedding(len(vocabulary.DIGIT_SYMBOLS), NODE_WIDTH)
        self.place = nn.Embedding(vocabulary.PLACES, NODE_WIDTH)
        # Rows that training never meets stay near their start, so start them near nothing.
        for table in (self.token, self.place):
            nn.init.normal_(table.weight, std=0.05)
        for table in (self.kind, self.depth):
            nn.init.normal_(table.weight, std=0.2)
        nn.init.normal_(self.symbol.weight, mean=1.0, std=0.2)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return [N, NODE_WIDTH]."""
        nodes: Tensor = self.kind(batch["node_kind"]) + self.token(batch["node_token"])
        nodes += self.depth(batch["node_depth"])
        digits = self.symbol(batch["digit_symbol"]) * self.place(batch["digit_place"])
        numbers: Tensor = scatter(digits, batch["digit_node"], dim_size=nodes.size(0))
        return nodes + numbers


class RelationalAttention(nn.Module):
    """One heterogeneous layer: a GAT for each relation, summed into a residual."""

    def __init__(self) -> None:
        super().__init__()
        self.relations = nn.ModuleDict(
            {
                name: GATConv(
                    NODE_WIDTH, NODE_WIDTH, edge_dim=POSITIONS, add_self_loops=False, bias=False
                )
                for name in RELATIONS
            }
        )
        self.norm = nn.LayerNorm(NODE_WIDTH)

    def forward(self, nodes: Tensor, edges: Mapping[str, tuple[Tensor, Tensor]]) -> Tensor:
        """`edges` has [2, E] ends and [E, POSITIONS] positions for each relation."""
        heard = [attend(nodes, *edges[name]) for name, attend in self.relations.items()]
        updated: Tensor = self.norm(nodes + functional.elu(torch.stack(heard).sum(dim=0)))
        return updated


class GraphEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = NodeEmbedding()
        self.layers = nn.ModuleList(RelationalAttention() for _ in range(LAYERS))

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return [G, len(NODE_KINDS) * NODE_WIDTH]: the mean node of each kind."""
        edges = {}
        for name in RELATIONS:
            rows = batch[f"{name}_edges"]
            positions = rows[2, :, None] == torch.arange(POSITIONS, device=rows.device)
            edges[name] = (rows[:2], positions.float())
        nodes = self.embedding(batch)
        for layer in self.layers:
            nodes = layer(nodes, edges)
        kinds, loops = len(NODE_KINDS), batch["loop_facts"].size(0)
        groups = batch["node_loop"] * kinds + batch["node_kind"]
        means: Tensor = scatter(nodes, groups, dim_size=loops * kinds, reduce="mean")
        return means.reshape(-1, kinds * NODE_WIDTH)


class Ranker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = GraphEncoder()
        self.from_graph = nn.Linear(len(NODE_KINDS) * NODE_WIDTH, HIDDEN_WIDTH, bias=False)
        nn.init.normal_(self.from_graph.weight, std=0.01)
        self.from_loop_facts = nn.Linear(FACTS, HIDDEN_WIDTH)
        self.loop_projection = _projection()
        self.from_plan_kind = nn.Embedding(len(PLAN_KINDS), HIDDEN_WIDTH)
        self.from_plan_facts = nn.Linear(FACTS, HIDDEN_WIDTH)
        self.plan_projection = _projection()

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return [P]: each plan's Euclidean distance from its loop, from 0 to 2."""
        graphs = functional.dropout(self.encoder(batch), _DROPOUT, self.training)
        if self.training:
            graphs = graphs * (torch.rand_like(graphs[:, :1]) >= _HIDDEN_GRAPHS)
        loops = self.from_graph(graphs) + self.from_loop_facts(batch["loop_facts"])
        plans = self.from_plan_kind(batch["plan_kind"]) + self.from_plan_facts(batch["plan_facts"])
        loops = functional.normalize(self.loop_projection(loops))
        plans = functional.normalize(self.plan_projection(plans))
        distances: Tensor = torch.linalg.vector_norm(loops[batch["plan_loop"]] - plans, dim=1)
        return distances


def as_tensors(batch: Batch, device: torch.device | str = "cpu") -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in batch.items()}


def torch_runner(network: Ranker) -> Callable[[Batch], list[float]]:
    """Return a function from a batch to its distances, on CUDA if there is one."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = network.to(device).eval()

    def run(batch: Batch) -> list[float]:
        with torch.inference_mode():
            return list(network(as_tensors(batch, device)).tolist())

    return run


def _projection() -> nn.Module:
    return nn.Sequential(
        nn.ReLU(),
        nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH),
        nn.ReLU(),
        nn.Linear(HIDDEN_WIDTH, SHARED_WIDTH),
    )
