"""The contrastive objective, weighted by what a wrong choice costs."""

import math

import torch
from torch import Tensor

from irgraph.models.inference import TEMPERATURE

TIE = math.log(1.03)  # timings this close say nothing about which plan is faster


def contrastive_loss(distance: Tensor, log_time: Tensor) -> Tensor:
    """The mean loss of G loops with up to C plans. Both are [G, C]; NaN times mark absent plans.

    Each plan p is a positive whose negatives are the slower plans n of the same loop:

        -log(exp(s_p / T) / (exp(s_p / T) + sum_n w_pn * exp(s_n / T)))

    s is the cosine similarity to the loop. w_pn is the number of halvings of speed from p to n,
    beyond a tie. With one positive and every weight 1, this is InfoNCE.
    """
    logit = (1 - distance.square() / 2) / TEMPERATURE
    regret = log_time[:, None, :] - log_time[:, :, None]
    weight = (regret - TIE).nan_to_num(0).clamp(min=0) / math.log(2)
    odds = (weight * torch.exp(logit[:, None, :] - logit[:, :, None])).sum(dim=2)
    return odds.log1p().sum(dim=1).mean()
