"""From NumPy to torch, for every model."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from irgraph.models.weights import Batch, Runner


def as_tensors(batch: Batch, device: torch.device | str = "cpu") -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in batch.items()}


def inference_device() -> str:
    """CUDA if there is one, at the precision of the CPU, so that both make the same choices."""
    if not torch.cuda.is_available():
        return "cpu"
    torch.backends.cudnn.allow_tf32 = False
    return "cuda"


def torch_runner(network: torch.nn.Module) -> Runner:
    device = inference_device()
    network = network.to(device).eval()

    def run(batch: Batch) -> list[NDArray[Any]]:
        with torch.inference_mode():
            found = network(as_tensors(batch, device))
        return [each.cpu().numpy() for each in (found if isinstance(found, tuple) else [found])]

    return run
