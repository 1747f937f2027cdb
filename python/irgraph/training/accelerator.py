"""Where training runs."""

import torch

from irgraph.support.errors import IrgraphError


def prepare_device(wanted: str) -> str:
    """Resolve `auto`, `cpu` or `cuda`, and make runs on the CPU repeat."""
    available = torch.cuda.is_available()
    if wanted == "cuda" and not available:
        raise IrgraphError("--device cuda was given, but torch finds no CUDA device")
    torch.set_num_threads(1)  # sums then keep their order, so a seed gives the same weights
    return "cuda" if available and wanted != "cpu" else "cpu"
