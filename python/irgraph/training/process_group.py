"""Where training runs: on which device, and in the processes of `torchrun` or this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn

from irgraph.support.errors import IrgraphError


def prepare_device(wanted: str) -> str:
    """Resolve `auto`, `cpu` or `cuda`, and make runs on the CPU repeat."""
    available = torch.cuda.is_available()
    if wanted == "cuda" and not available:
        raise IrgraphError("--device cuda was given, but torch finds no CUDA device")
    torch.set_num_threads(1)  # sums then keep their order, so a seed gives the same weights
    return "cuda" if available and wanted != "cpu" else "cpu"


@dataclass(frozen=True, slots=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    def synchronised(self, network: nn.Module) -> nn.Module:
        """The network, with its gradients averaged over the processes."""
        if self.size == 1:
            return network
        return nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)

    def agrees_on(self, number: int) -> bool:
        """Processes that went on from different epochs would wait for each other for ever."""
        if self.size == 1:
            return True
        extremes = torch.tensor([number, -number], device=self.device)
        distributed.all_reduce(extremes, distributed.ReduceOp.MAX)
        return extremes.tolist() == [number, -number]


@contextmanager
def joined(wanted_device: str) -> Iterator[ProcessGroup]:
    device = torch.device(prepare_device(wanted_device))
    if not distributed.is_torchelastic_launched():
        yield ProcessGroup(device)
        return
    backend = "gloo"
    if device.type == "cuda":
        cards = torch.cuda.device_count()
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % cards)
        torch.cuda.set_device(device)
        # NCCL refuses two processes on one card.
        backend = "nccl" if int(os.environ["LOCAL_WORLD_SIZE"]) <= cards else "gloo"
    distributed.init_process_group(backend)
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
        # A thread of gloo's that frees the last step's work while Python exits would abort us.
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
