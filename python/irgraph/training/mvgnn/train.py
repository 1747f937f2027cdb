"""From a data set to the trained and calibrated weights of every variant."""

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor
from torch.nn import functional

from irgraph.models.mvgnn.features import STATEMENT_WIDTH, STATEMENTS
from irgraph.models.mvgnn.network import SORTED_NODES, MvGnn, View, to_onnx
from irgraph.models.tensors import as_tensors
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.training.contraph.examples import Recipe
from irgraph.training.mvgnn.dataset import NO_PATTERN, Loops, read_data
from irgraph.training.mvgnn.generator.programs import HELD_OUT, VALIDATION
from irgraph.training.mvgnn.variants import VARIANTS, Variant
from irgraph.training.process_group import prepare_device

_INST2VEC_STEPS = 300
_INST2VEC_RATE = 0.05
# Loads and address arithmetic would otherwise drown every other statement.
_DAMPING = 0.5
_LOOPS_PER_STEP = 64
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_PATTERN_WEIGHT = 0.3
_SIZE_SPREAD = 6  # nodes


def train(
    path: Path, output: Path, recipe: Recipe, calibrate_on: Sequence[str], hold_out: Sequence[str]
) -> None:
    """The two lists name families to set aside, besides the generator's own."""
    if not output.parent.is_dir() or output.is_file():
        raise IrgraphError(f"cannot write into {output}: it must be a directory, or a new one")
    seed, epochs, device = recipe.seed, recipe.epochs, prepare_device(recipe.device)
    data = read_data(path)
    loops, families = data.loops, set(data.loops.family.tolist())
    if missing := sorted({*calibrate_on, *hold_out} - families):
        raise IrgraphError(f"{path} has no family '{missing[0]}'")
    calibrating = sorted(families & {*VALIDATION, *calibrate_on} - {*hold_out})
    trained = sorted(families - {*calibrating, *HELD_OUT, *hold_out})
    parts = {
        variant: [variant.rows(loops) & np.isin(loops.family, x) for x in (trained, calibrating)]
        for variant in VARIANTS
    }
    if not all(rows.any() for pair in parts.values() for rows in pair):
        raise IrgraphError(f"{path} has too few families to train and to calibrate on")
    inst2vec = train_inst2vec(np.concatenate([data.contexts[x] for x in trained]), seed=seed)
    provenance = {
        "data_sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        "seed": seed,
        "epochs": epochs,
        "families": trained,
        "calibrated_on": calibrating,
    }
    files = {}
    with Progress() as bar:
        task = bar.add_task("Training", total=epochs * len(VARIANTS))

        def report(variant: Variant, loss: float) -> None:
            bar.update(task, advance=1, description=f"{variant.file}: loss {loss:.4f}")

        fitted = partial(fit, inst2vec=inst2vec, seed=seed, epochs=epochs, device=device)
        for variant, (training, validation) in parts.items():
            progress = partial(report, variant)
            network = fitted(loops[training], loops[validation], variant.views, report=progress)
            files[variant] = to_onnx(network, provenance | {"samples": int(training.sum())})
    output.mkdir(exist_ok=True)
    for variant, weights in files.items():
        write_whole(variant.path(output), weights)
        print(f"wrote {variant.path(output)}")


def train_inst2vec(pairs: NDArray[np.int64], *, seed: int) -> Tensor:
    """Train inst2vec, a skip-gram model of statements and their contexts.

    Returns [STATEMENTS, STATEMENT_WIDTH]: unit vectors, and zero for a statement never met.
    So few statements occur that the full softmax is cheaper than negative sampling.
    """
    met, numbered = np.unique(pairs, return_inverse=True)
    counts = np.zeros((len(met), len(met)), np.float32)
    np.add.at(counts, tuple(numbered.reshape(-1, 2).T), 1)
    weights = torch.from_numpy(counts + counts.T) ** _DAMPING
    generator = torch.Generator().manual_seed(seed)
    words, contexts = (
        (0.1 * torch.randn(len(met), STATEMENT_WIDTH, generator=generator)).requires_grad_()
        for _ in range(2)
    )
    optimiser = torch.optim.Adam([words, contexts], lr=_INST2VEC_RATE, weight_decay=1e-5)
    for _ in range(_INST2VEC_STEPS):
        optimiser.zero_grad()
        likelihoods = functional.log_softmax(words @ contexts.T, dim=1)
        torch.autograd.backward(-(weights * likelihoods).sum() / weights.sum())
        optimiser.step()
    table = torch.zeros(STATEMENTS, STATEMENT_WIDTH)
    table[met] = functional.normalize(words.detach())
    return table


def fit(
    training: Loops,
    validation: Loops,
    views: Sequence[View],
    inst2vec: Tensor,
    *,
    seed: int,
    epochs: int,
    device: str,
    report: Callable[[float], None],
) -> MvGnn:
    """Train one network. `validation` only calibrates. `report` gets each epoch's mean loss."""
    torch.manual_seed(seed)
    network = MvGnn(views, inst2vec).to(device).train()
    learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learned, weight_decay=_WEIGHT_DECAY, fused=True)
    steps = epochs * math.ceil(len(training) / _LOOPS_PER_STEP)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps)
    for _ in range(epochs):
        total = 0.0
        for rows in _batches(training):
            loss = _loss(*_outputs(network, training[rows], device))
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            total += loss.item() * len(rows)
        report(total / len(training))
    network = network.cpu().eval()
    with torch.no_grad():
        chunks = np.array_split(np.arange(len(validation)), math.ceil(len(validation) / 512))
        outputs = [_outputs(network, validation[rows], "cpu") for rows in chunks]
        network.calibrate(*(torch.cat(column) for column in zip(*outputs, strict=True)))
    return network


def _batches(loops: Loops) -> list[NDArray[np.int64]]:
    """In random order, each with graphs of about one size, so that little is padding."""
    sizes = torch.from_numpy(loops.features["mask"].sum(axis=1))
    batches = torch.split(
        (sizes + _SIZE_SPREAD * torch.rand(len(sizes))).argsort(), _LOOPS_PER_STEP
    )
    return [batches[index].numpy() for index in torch.randperm(len(batches)).tolist()]


def _outputs(network: MvGnn, loops: Loops, device: str) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each head's logits, followed by its labels."""
    nodes = max(loops.features["mask"].sum(axis=1).max(), SORTED_NODES)
    batch = {name: values[:, :nodes] for name, values in loops.features.items()}
    batch["edges"] = batch["edges"][..., :nodes]
    parallel, patterns = network.logits(as_tensors(batch, device))
    labels = torch.as_tensor(loops.parallel, device=device)
    return parallel, labels, patterns, torch.as_tensor(loops.pattern, device=device)


def _loss(parallel: Tensor, labels: Tensor, patterns: Tensor, classes: Tensor) -> Tensor:
    of_patterns = functional.cross_entropy(
        patterns, classes, ignore_index=NO_PATTERN, reduction="none"
    )
    # A serial loop with no pattern should get none: the same probability for each.
    of_patterns = of_patterns - patterns.log_softmax(dim=1).mean(dim=1) * (
        (classes == NO_PATTERN) & ~labels
    )
    of_labels = functional.binary_cross_entropy_with_logits(parallel, labels.float())
    return of_labels + _PATTERN_WEIGHT * of_patterns.mean()
