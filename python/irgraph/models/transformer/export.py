"""Exports the Transformer to ONNX as one decoding step over a key-value cache."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from irgraph.models.export import export_network, read_model
from irgraph.models.transformer.inference import OUTPUTS, Cache
from irgraph.models.transformer.network import Network
from irgraph.models.transformer.shape import SHAPE_KEY, VOCABULARY_KEY, Shape, Task
from irgraph.models.transformer.vocabulary import Vocabulary
from irgraph.models.weights import PROVENANCE_KEY, VERSION_KEY, check_version
from irgraph.support.errors import IrgraphError

_PREFIX = "network."


class _Rounded(nn.Module):
    """A matrix stored as bytes, with a scale for each row: a quarter of the size."""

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


class _Step(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, ...]:
        network, shape = self.network, self.network.shape
        added: list[Tensor] = []

        def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            # The cache is never joined to the new keys, which would copy it at each step.
            added.append(torch.cat([keys, values]))
            old_keys, old_values = batch[f"keys{layer}"], batch[f"values{layer}"]
            grouped = torch.unflatten(queries[0], 0, (shape.key_heads, -1)) / shape.head_width**0.5
            old = grouped @ old_keys.mT + batch["old_mask"]
            new = grouped @ keys[0, :, None].mT + batch["new_mask"]
            weights = torch.cat([old, new], -1).softmax(-1)
            on_old, on_new = torch.split(weights, [old.shape[-1], new.shape[-1]], -1)
            return (on_old @ old_values + on_new @ values[0, :, None]).flatten(0, 1)[None]

        ids, positions, recalled = (batch[name][None] for name in ("ids", "positions", "recalled"))
        states = network.states(ids, positions, attend, recalled)[0]
        wanted = states[batch["wanted"]]
        return network.logits(wanted), network.query(wanted), states, torch.stack(added)


def to_onnx(
    network: Network, task: Task, vocabulary: Vocabulary, provenance: Mapping[str, object]
) -> bytes:
    """Rounds `network` too."""
    new, old, wanted = (torch.export.Dim.DYNAMIC for _ in range(3))
    cache = Cache(network.shape, 7)
    cache.used = 1
    example = cache.inputs([1, 2, 3], [0, 1, 2], wanted=2)
    shapes: dict[str, dict[int, object]] = {name: {2: old} for name in example}
    shapes |= {name: {0: new} for name in ("ids", "positions", "recalled")}
    shapes |= {"wanted": {0: wanted}, "old_mask": {0: old}, "new_mask": {0: new, 1: new}}
    metadata = {
        VERSION_KEY: task.version,
        SHAPE_KEY: json.dumps(asdict(network.shape)),
        VOCABULARY_KEY: vocabulary.dumps(),
        PROVENANCE_KEY: json.dumps(provenance),
    }
    step = _Step(round_in_place(network.cpu()))
    return export_network(step, example, shapes, OUTPUTS, metadata)


def starting_state(path: Path, shape: Shape, vocabulary: Vocabulary) -> dict[str, Tensor]:
    """A language model's parameters, unrounded, for a network of that shape and vocabulary."""
    metadata, state = read_model(path, _PREFIX)
    check_version(path, metadata, Task.LANGUAGE.version)
    if json.loads(metadata[SHAPE_KEY]) != asdict(shape):
        raise IrgraphError(f"{path} was trained with another --preset")
    if metadata[VOCABULARY_KEY] != vocabulary.dumps():
        raise IrgraphError(f"{path} has another vocabulary than the data set")
    for name in [name.removesuffix("steps") for name in state if name.endswith("steps")]:
        state[f"{name}weight"] = state.pop(f"{name}steps") * state.pop(f"{name}scale")
    return state
