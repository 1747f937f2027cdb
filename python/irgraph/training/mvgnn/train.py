"""From a data set to the weights of every variant."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor
from torch.nn import functional

from irgraph.models.mvgnn.features import STATEMENT_WIDTH, STATEMENTS
from irgraph.models.mvgnn.network import to_onnx
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.training.contraph.examples import Recipe
from irgraph.training.mvgnn.dataset import read_data
from irgraph.training.mvgnn.fit import fit
from irgraph.training.mvgnn.generator.programs import HELD_OUT, VALIDATION
from irgraph.training.mvgnn.variants import VARIANTS, Variant
from irgraph.training.process_group import prepare_device

_STEPS = 300
_LEARNING_RATE = 0.05
# Loads and address arithmetic would otherwise drown every other statement.
_DAMPING = 0.5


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
    optimiser = torch.optim.Adam([words, contexts], lr=_LEARNING_RATE, weight_decay=1e-5)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        likelihoods = functional.log_softmax(words @ contexts.T, dim=1)
        torch.autograd.backward(-(weights * likelihoods).sum() / weights.sum())
        optimiser.step()
    table = torch.zeros(STATEMENTS, STATEMENT_WIDTH)
    table[met] = functional.normalize(words.detach())
    return table
