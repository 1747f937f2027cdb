"""Time the ranker's training and inference on the CPU, and on a GPU if torch finds one.

python benchmarks/ranker_devices.py data/ranker-corpus.jsonl
"""

import argparse
import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from timeit import repeat

import torch
from irgraph.models.contraph.inference import load_model
from irgraph.models.contraph.network import from_onnx
from irgraph.models.contraph.views import array_maker, collate
from irgraph.models.tensors import as_tensors, inference_device
from irgraph.models.weights import SHIPPED
from irgraph.plan.viewing import FEATURE_VERSION
from irgraph.training.contraph.examples import Emphasis, Recipe, Variants
from irgraph.training.contraph.fit import fit
from irgraph.training.process_group import joined
from irgraph.training.ranker.dataset import read_samples

EPOCHS, RUNS, BATCHES = 3, 7, (40, 1000)


def seconds_per_epoch(loops: Sequence[Variants], device: str) -> float:
    """The first epoch warms up, and is not counted."""
    ends: list[float] = []
    with joined(device) as team:
        recipe = Recipe(epochs=EPOCHS, device=device)
        fit(loops, recipe, Emphasis(), team, lambda *_: ends.append(time.perf_counter()))
    return min(later - earlier for earlier, later in pairwise(ends))


def report(loops: Sequence[Variants]) -> None:
    devices = dict.fromkeys(["cpu", inference_device()])
    for device in devices:
        seconds = seconds_per_epoch(loops, device)
        print(f"training on {device}: {seconds:.2f} s for an epoch of {len(loops)} choices")
    model = load_model(SHIPPED, FEATURE_VERSION)
    runners = {"onnxruntime on cpu": model.run}
    for device in devices:
        network = torch.inference_mode()(from_onnx(SHIPPED, FEATURE_VERSION).to(device))
        runners[f"torch on {device}"] = lambda b, n=network, d=device: n(as_tensors(b, d)).tolist()
    for size in BATCHES:
        batch = collate([array_maker(model.design)(each[0].view) for each in loops[:size]])
        for name, run in runners.items():
            seconds = min(repeat(partial(run, batch), number=1, repeat=RUNS))
            print(f"{name}: {1000 * seconds:.1f} ms for {len(batch['loop_facts'])} loops")


def main() -> None:
    from irgraph.training.ranker.examples import examples
    from irgraph.training.ranker.prepared import prepare

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    samples = read_samples(parser.parse_args().data)
    report(
        [
            each
            for it in samples
            for prepared in prepare(it, it.nests)
            for each in examples(prepared)
        ]
    )


if __name__ == "__main__":
    main()
