"""Trains any of the four models, from a data set to a weights file."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from irgraph.models.transformer.export import starting_state, to_onnx
from irgraph.models.transformer.network import Network
from irgraph.models.transformer.shape import Task
from irgraph.models.transformer.vocabulary import Stage
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.tools.suggest.windows import Ids
from irgraph.training.epochs import Checkpoint, run_epochs
from irgraph.training.process_group import ProcessGroup, joined
from irgraph.training.source.batches import collate
from irgraph.training.source.curriculum import Curriculum, length, lessons
from irgraph.training.source.dataset import DataSet, read_examples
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
    group: ProcessGroup,
    report: Callable[[int, float], None],
    start: Mapping[str, torch.Tensor] | None = None,
    checkpoint: Path | None = None,
) -> Network:
    """`report` gets each epoch's number and mean loss."""
    preset = PRESETS[recipe.preset]
    if recipe.task is not Task.LANGUAGE:
        preset = replace(preset, batch_ids=preset.batch_ids // 2, rate=preset.rate / 2)
    torch.manual_seed(recipe.seed)
    with group.device:
        network = Network(preset.shape, len(data.vocabulary), _DROPOUT.get(recipe.task, 0))
    if start:
        network.load_state_dict(start)
    optimisers = _optimisers(network, preset)
    total_ids = sum(map(length, data.examples))
    per_epoch = recipe.steps or math.ceil(total_ids / preset.batch_ids / group.size)
    steps = per_epoch * recipe.epochs
    run = repr((recipe, data.provenance, total_ids, group.size))
    saved = Checkpoint(checkpoint, run, {"network": network, **optimisers}) if checkpoint else None
    final = Stage.DIRECTIVES if recipe.task is Task.CLAUSES else Stage.EVERYTHING
    order = np.random.default_rng(recipe.seed)
    plan = lessons(
        data.examples, recipe.curriculum, final, steps * group.size, preset.batch_ids, order
    )
    own = enumerate(islice(plan, group.rank, None, group.size))
    shared = group.synchronised(network.train())

    def train(epoch: int) -> float:
        random = np.random.default_rng([recipe.seed, epoch, group.rank])
        torch.manual_seed(random.integers(2**63))
        total = torch.zeros((), device=group.device)
        # A resumed run passes over the lessons of the epochs that are done.
        for step, lesson in islice(dropwhile(lambda it: it[0] < epoch * per_epoch, own), per_epoch):
            batch = collate(
                [(data.examples[at], stage) for at, stage in lesson], data.vocabulary, random
            )
            tensors = {name: _moved(array, group.device) for name, array in batch.items()}
            total += _step(shared, tensors, optimisers, preset.rate * _rate_share(step, steps))
        return total.item() / per_epoch

    run_epochs(train, recipe.epochs, group, saved, report)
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


def train_on(
    path: Path,
    output: Path,
    recipe: Recipe,
    device: str,
    start: Path | None,
    checkpoint: Path | None,
) -> None:
    data = read_examples(path, recipe.task)
    if not data.examples:
        raise IrgraphError(f"{path} has no example for --model {recipe.task}")
    shape = PRESETS[recipe.preset].shape
    state = starting_state(start, shape, data.vocabulary) if start else None

    def report(epoch: int, loss: float) -> None:
        print(f"epoch {epoch} of {recipe.epochs}: loss {loss:.4f}", flush=True)

    with joined(device) as group:
        network = fit(data, recipe, group, report, state, checkpoint)
    if group.rank == 0:
        counts = {"examples": len(data.examples), "start": start and start.name}
        record = asdict(recipe) | counts | {"data": data.provenance}
        write_whole(output, to_onnx(network, recipe.task, data.vocabulary, record))
        print(f"wrote {output}, trained on {len(data.examples)} examples")


# Muon: momentum, with each matrix's update made nearly orthogonal. torch's own does that in
# bfloat16, which takes longer than the rest of a step on most CPUs.
_MOMENTUM, _DECAY = 0.95, 0.1
_NEWTON_SCHULZ = ((3.4445, -4.7750, 2.0315),) * 5
_ADAMS_SIZE = 0.2  # of an update, so that both take one learning rate


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Sequence[torch.nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].get("momentum", 0) * _MOMENTUM + matrix.grad
            self.state[matrix]["momentum"] = momentum
            update = orthogonalised(matrix.grad + _MOMENTUM * momentum)
            size = group["lr"] * _ADAMS_SIZE * max(matrix.shape) ** 0.5
            matrix.data.mul_(1 - group["lr"] * _DECAY).sub_(update, alpha=size)


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """With every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    result = matrix / (matrix.square().sum().sqrt() + 1e-7)
    result = result.bfloat16() if matrix.is_cuda else result
    for linear, cubic, quintic in _NEWTON_SCHULZ:
        gram = result @ result.T
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.addmm(result, factor, result, beta=linear)
    return result
