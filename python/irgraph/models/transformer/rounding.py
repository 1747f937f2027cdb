"""Matrices are stored as bytes, with a scale for each row: a quarter of the size."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from irgraph.models.transformer.network import Network


class _Rounded(nn.Module):
    steps: Tensor
    scale: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("scale", weight.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127)
        self.register_buffer("steps", (weight / self.scale).round().to(torch.int8))

    @property
    def weight(self) -> Tensor:
        return self.steps.float() * self.scale

    def forward(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.weight)


def round_in_place(network: Network) -> Network:
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            network.set_submodule(name, _Rounded(module.weight.detach()))
    return network


def unrounded(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """From a rounded network's state, that of one to train further."""
    plain = dict(state)
    for name in [name.removesuffix("steps") for name in state if name.endswith("steps")]:
        plain[f"{name}weight"] = plain.pop(f"{name}steps") * plain.pop(f"{name}scale")
    return plain
