"""Trains inst2vec: a skip-gram model of statements and their contexts."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from irgraph.models.mvgnn.features import STATEMENT_WIDTH, STATEMENTS

_STEPS = 300
_LEARNING_RATE = 0.05
# Loads and address arithmetic would otherwise drown every other statement.
_DAMPING = 0.5


def train_inst2vec(pairs: NDArray[np.int64], *, seed: int) -> Tensor:
    """Return [STATEMENTS, STATEMENT_WIDTH]: unit vectors, and zero for a statement never met.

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
