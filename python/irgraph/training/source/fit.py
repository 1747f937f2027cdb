"""The training loop of all four models."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from irgraph.models.transformer.network import Network
from irgraph.models.transformer.shape import Task
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.decoding.vocabulary import Stage
from irgraph.tools.suggest.windows import Ids
from irgraph.training.checkpoints import Checkpoint
from irgraph.training.process_group import ProcessGroup
from irgraph.training.source.batches import collate
from irgraph.training.source.curriculum import Curriculum, length, lessons
from irgraph.training.source.dataset import DataSet
from irgraph.training.source.muon import Muon
from irgraph.training.source.presets import PRESETS, Preset

_DROPOUT = {Task.CLAUSES: 0.15, Task.MPI: 0.1, Task.DIRECTIVES: 0.05}
_WARM_UP_SHARE = 0.02
# cuDNN would plan anew for each shape of batch.
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True, slots=True)
class Recipe:
    """An epoch has `steps` steps, or else as many as fill their batches with all ids once."""

    task: Task
    preset: str = "small"
    seed: int = 1
    epochs: int = 1
    curriculum: Curriculum = "plain"
    steps: int | None = None


def fit(
    data: DataSet,
    recipe: Recipe,
    team: ProcessGroup,
    report: Callable[[int, float], None],
    start: Mapping[str, torch.Tensor] | None = None,
    checkpoint: Path | None = None,
) -> Network:
    """`report` gets each epoch's number and mean loss."""
    preset = PRESETS[recipe.preset]
    if recipe.task is not Task.LANGUAGE:
        preset = replace(preset, batch_ids=preset.batch_ids // 2, rate=preset.rate / 2)
    torch.manual_seed(recipe.seed)
    with team.device:
        network = Network(preset.shape, len(data.vocabulary), _DROPOUT.get(recipe.task, 0))
    if start:
        network.load_state_dict(start)
    optimisers = _optimisers(network, preset)
    total_ids = sum(map(length, data.examples))
    per_epoch = recipe.steps or math.ceil(total_ids / preset.batch_ids / team.size)
    steps = per_epoch * recipe.epochs
    run = repr((recipe, data.provenance, total_ids, team.size))
    saved = checkpoint and Checkpoint(checkpoint, run, {"network": network, **optimisers})
    done = saved.restore() if saved else 0
    if not team.agrees_on(done):
        raise IrgraphError(f"the processes do not all see the same {checkpoint}")
    final = Stage.DIRECTIVES if recipe.task is Task.CLAUSES else Stage.EVERYTHING
    order = np.random.default_rng(recipe.seed)
    plan = lessons(
        data.examples, recipe.curriculum, final, steps * team.size, preset.batch_ids, order
    )
    own = islice(plan, done * per_epoch * team.size + team.rank, None, team.size)
    shared = team.synchronised(network.train())
    for epoch in range(done, recipe.epochs):
        random = np.random.default_rng([recipe.seed, epoch, team.rank])
        torch.manual_seed(random.integers(2**63))
        total = torch.zeros((), device=team.device)
        for step, lesson in enumerate(islice(own, per_epoch), epoch * per_epoch):
            batch = collate(
                [(data.examples[at], stage) for at, stage in lesson], data.vocabulary, random
            )
            tensors = {name: _moved(array, team.device) for name, array in batch.items()}
            total += _step(shared, tensors, optimisers, preset.rate * _rate_share(step, steps))
        if team.rank == 0:
            report(epoch + 1, total.item() / per_epoch)
            if saved:
                saved.save(epoch + 1)
    return network.eval()


def _moved(array: Ids, device: torch.device) -> torch.Tensor:
    """From pinned memory, the copy does not wait for the step before."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def _optimisers(network: Network, preset: Preset) -> dict[str, torch.optim.Optimizer]:
    """Muon, which suits only the layers' matrices, learns more from few steps than Adam."""
    inner = [each for each in network.layers.parameters() if each.dim() == 2 and preset.muon]
    rest = [each for each in network.parameters() if all(each is not it for it in inner)]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    if not inner:
        return {"adam": adam}
    return {"adam": adam, "muon": Muon(inner)}


def _rate_share(step: int, steps: int) -> float:
    """A short rise, and then half a cosine."""
    rise = min(1, (step + 1) / (_WARM_UP_SHARE * steps))
    return rise * (1 + math.cos(math.pi * step / steps)) / 2


def _step(
    network: torch.nn.Module,
    batch: Mapping[str, torch.Tensor],
    optimisers: Mapping[str, torch.optim.Optimizer],
    rate: float,
) -> torch.Tensor:
    on_cuda = batch["ids"].is_cuda
    with torch.autocast("cuda", torch.bfloat16, enabled=on_cuda), sdpa_kernel(_BACKENDS):
        loss: torch.Tensor = network(batch)
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    for optimiser in optimisers.values():
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()
    return loss.detach()
