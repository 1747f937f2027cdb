"""Trains a network on any task's examples, and writes its weights file."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn
from torch_geometric.utils import to_dense_batch

from irgraph.models import weights
from irgraph.models.contraph import views
from irgraph.models.contraph.network import (
    Embedder,
    batch_loss,
    candidate_loss,
    expected_regret,
    to_onnx,
)
from irgraph.models.contraph.views import Design, LoopView, array_maker, collate, read_design
from irgraph.models.export import read_model
from irgraph.models.hub import load_pretrained
from irgraph.models.tensors import as_tensors
from irgraph.models.weights import Batch
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.training.contraph.examples import Emphasis, Recipe, Variants
from irgraph.training.epochs import Checkpoint, run_epochs
from irgraph.training.process_group import ProcessGroup, joined

_LOOPS_PER_STEP = 64
_LEARNING_RATE = 3e-3
_PRETRAINED_RATE = 5e-5  # more would wipe out what another's encoder knows
_WEIGHT_DECAY = 0.05
_GRADIENT_LIMIT = 1.0


def train_weights(
    loops: Sequence[Variants],
    output: Path,
    recipe: Recipe,
    emphasis: Emphasis,
    version: str,
    provenance: Mapping[str, object],
) -> None:
    """`version` is the task's feature version. The file records `provenance` and the recipe."""
    with joined(recipe.device) as group, Progress(disable=group.rank > 0) as bar:
        task = bar.add_task("Training", total=recipe.epochs)

        def report(epoch: int, loss: float) -> None:
            bar.update(task, completed=epoch, description=f"Loss {loss:.4f}")

        network = fit(loops, recipe, emphasis, group, report)
    if group.rank > 0:
        return
    recorded = {
        "seed": recipe.seed,
        "epochs": recipe.epochs,
        "text_encoder": recipe.encoder,
        "start_sha256": recipe.start and file_digest(recipe.start),
        "device": group.device.type,
        "processes": group.size,
    }
    write_whole(output, to_onnx(network, version, {**provenance, **recorded}))
    print(f"wrote {output}")


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fit(
    loops: Sequence[Variants],
    recipe: Recipe,
    emphasis: Emphasis,
    group: ProcessGroup,
    report: Callable[[int, float], None],
) -> Embedder:
    """Return the trained network. `report` gets each epoch's number, from 1, and mean loss."""
    network = first_network(recipe, loops[0][0].view, emphasis.hiding).to(group.device).train()
    arrays = array_maker(network.design)
    inputs = [
        [arrays(each.view) | {"cost": np.array(each.costs, np.float32)} for each in variants]
        for variants in loops
    ]
    steps = math.ceil(len(loops) / _LOOPS_PER_STEP)
    optimiser, schedule = _optimiser(network, recipe.epochs * steps)
    parts = {"network": network, "optimiser": optimiser, "schedule": schedule}
    saved = None
    if recipe.checkpoint:
        saved = Checkpoint(recipe.checkpoint, _identity(inputs, recipe, emphasis), parts)
    shared = group.synchronised(network)

    def train(epoch: int) -> float:
        # Seeded afresh, so that a resumed run goes on as the first would have.
        random = np.random.default_rng((recipe.seed, epoch))
        torch.manual_seed(int(random.integers(2**62)) + group.rank)
        drawn = [inputs[n][random.integers(len(inputs[n]))] for n in random.permutation(len(loops))]
        total = torch.zeros((), device=group.device)
        for step in range(steps):
            whole = drawn[step::steps]
            loss = _loss(shared, whole[group.rank :: group.size] or whole, emphasis, group.device)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), _GRADIENT_LIMIT)
            optimiser.step()
            schedule.step()
            total += loss.detach()
        return total.item() / steps

    run_epochs(train, recipe.epochs, group, saved, report)
    return network.cpu().eval()


def _optimiser(
    network: Embedder, steps: int
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    groups = [
        {"params": [parameter for name, parameter in network.named_parameters()
                    if name.startswith("text.model.") == is_pretrained], "lr": rate}
        for is_pretrained, rate in ((False, _LEARNING_RATE), (True, _PRETRAINED_RATE))
    ]  # fmt: skip
    optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)

    def share(step: int) -> float:
        return min((step + 1) / (1 + steps / 10), (1 + math.cos(math.pi * step / steps)) / 2)

    return optimiser, torch.optim.lr_scheduler.LambdaLR(optimiser, share)


def _loss(
    network: nn.Module, parts: Sequence[Batch], emphasis: Emphasis, device: torch.device
) -> Tensor:
    batch = as_tensors(collate(parts), device)
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        loops, plans = network(batch)
    owner, most = batch["plan_loop"], max(len(part["cost"]) for part in parts)
    plans, _ = to_dense_batch(plans, owner, 0, most, len(parts))
    cost, _ = to_dense_batch(batch["cost"], owner, math.nan, most, len(parts))
    similarity = (plans * loops[:, None]).sum(dim=2)
    cheapest = plans[torch.arange(len(parts)), cost.nan_to_num(math.inf).argmin(dim=1)]
    return (
        candidate_loss(similarity, cost)
        + emphasis.batch * batch_loss(loops, cheapest)
        + emphasis.regret * expected_regret(similarity, cost)
    )


def _identity(inputs: Sequence[Sequence[Batch]], recipe: Recipe, emphasis: Emphasis) -> str:
    """Files count by what they hold, so that a run may move to another folder or device."""
    settings = replace(recipe, start=None, device="", checkpoint=None)
    digest = hashlib.sha256(repr((settings, emphasis)).encode())
    if recipe.start:
        digest.update(recipe.start.read_bytes())
    for array in (array for variants in inputs for part in variants for array in part.values()):
        digest.update(array.tobytes())
    return digest.hexdigest()


def first_network(recipe: Recipe, sample: LoopView, hiding: float) -> Embedder:
    """What training starts from: random, or with other weights or an encoder."""
    torch.manual_seed(recipe.seed)
    design = Design(len(sample.facts), len(sample.plans[0].facts), recipe.views, recipe.shifted)
    if recipe.encoder:
        network = _with_encoder(recipe.encoder, design, hiding)
    else:
        network = Embedder(design, hiding)
    if recipe.start:
        _take_shared_parameters(network, recipe.start)
    return network


def _with_encoder(name: str, design: Design, hiding: float) -> Embedder:
    try:
        tokenizer, model = load_pretrained(name, "AutoModel", "--text-encoder")
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise IrgraphError(f"cannot load the text encoder {name}: {cause}") from error
    if model.config.is_encoder_decoder or not hasattr(tokenizer, "backend_tokenizer"):
        raise IrgraphError(f"{name} is not a plain encoder with a fast tokenizer")
    described = replace(
        design,
        encoder=model.config.to_json_string(use_diff=True),
        tokenizer=tokenizer.backend_tokenizer.to_str(),
    )
    network = Embedder(described, hiding)
    network.text.get_submodule("model").load_state_dict(model.state_dict(), strict=False)
    return network


def _take_shared_parameters(network: Embedder, path: Path) -> None:
    """Any task's weights will do. Layers that read another task's facts start afresh."""
    metadata, state = read_model(path, "embedder.")
    found = metadata.get(weights.VERSION_KEY, "")
    if not found.startswith(f"{views.VERSION}."):
        raise IrgraphError(
            f"{path} was trained on feature version {found}, but training starts only from"
            f" versions {views.VERSION}.*"
        )
    own = network.state_dict()
    theirs, ours = read_design(path, metadata), network.design
    if theirs.tokenizer != ours.tokenizer or _layout(theirs) != _layout(ours):
        # Another encoder's layers may have the same names and shapes.
        own = {name: own[name] for name in own if not name.startswith(("text.", "from_text."))}
    shared = {name: it for name, it in state.items() if name in own and it.shape == own[name].shape}
    network.load_state_dict(shared, strict=False)


def _layout(design: Design) -> object:
    """The encoder's description, without the release of the library that wrote it."""
    return design.encoder and json.loads(design.encoder) | {"transformers_version": None}
