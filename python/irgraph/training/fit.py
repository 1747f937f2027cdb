"""Trains the ranker."""

import math
from collections.abc import Callable, Sequence

import torch

from irgraph.models.features import PLAN_KINDS, collate
from irgraph.models.loss import contrastive_loss
from irgraph.models.network import Ranker, as_tensors
from irgraph.training.examples import Example

_LOOPS_PER_STEP = 32
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.02


def fit(
    examples: Sequence[Example],
    *,
    seed: int,
    epochs: int,
    device: str,
    report: Callable[[float], None],
) -> Ranker:
    """Return a trained network. `report` gets each epoch's mean loss."""
    torch.manual_seed(seed)
    network = Ranker().to(device).train()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    steps = epochs * math.ceil(len(examples) / _LOOPS_PER_STEP)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps)
    for _ in range(epochs):
        total = 0.0
        for indices in torch.split(torch.randperm(len(examples)), _LOOPS_PER_STEP):
            loss = _loss(network, [examples[index] for index in indices.tolist()], device)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            total += loss.item() * len(indices)
        report(total / len(examples))
    return network.cpu().eval()


def _loss(network: Ranker, examples: Sequence[Example], device: str) -> torch.Tensor:
    batch = as_tensors(collate([example.view for example in examples]), device)
    rows = [[example.costs.get(kind, math.nan) for kind in PLAN_KINDS] for example in examples]
    costs = torch.tensor(rows, device=device)
    places = (batch["plan_loop"], batch["plan_kind"])
    return contrastive_loss(torch.zeros_like(costs).index_put(places, network(batch)), costs)
