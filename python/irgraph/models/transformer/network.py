"""A Transformer whose layers serve as language model, as encoder and as decoder.

Shapes: B rows, S source ids, T decoder ids, H heads, D the width, E a head's width.
"""

from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from irgraph.models.transformer.shape import Shape

IGNORED = -100
_POINTER_WEIGHT = 0.5

# From a layer's number and its queries, keys and values, each [B, heads, T, E], to [B, H, T, E].
Attention = Callable[[int, Tensor, Tensor, Tensor], Tensor]


class Layer(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.shape, self.dropout, width = shape, dropout, shape.width
        self.attention_norm, self.mixing_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.split = nn.Linear(width, width + 2 * shape.key_heads * shape.head_width, bias=False)
        self.join = nn.Linear(width, width, bias=False)
        self.widen = nn.Linear(width, 4 * width, bias=False)
        self.narrow = nn.Linear(4 * width, width, bias=False)

    def forward(self, states: Tensor, turns: Tensor, attend: Callable[..., Tensor]) -> Tensor:
        """`states` is [B, T, D]. `turns` is [2, B, 1, T, E/2]: the positions' cosines and sines."""
        shape = self.shape
        heads = self.split(self.attention_norm(states)).unflatten(-1, (-1, shape.head_width))
        turned, values = heads.transpose(1, 2).split(shape.heads + shape.key_heads, 1)
        (real, imaginary), (cos, sin) = turned.chunk(2, -1), turns.to(heads.dtype)
        turned = torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], -1)
        attended = attend(*torch.split(turned, [shape.heads, shape.key_heads], 1), values)
        drop = partial(functional.dropout, p=self.dropout, training=self.training)
        states = states + drop(self.join(attended.transpose(1, 2).flatten(2)))
        return states + drop(self.narrow(functional.gelu(self.widen(self.mixing_norm(states)))))


class Network(nn.Module):
    def __init__(self, shape: Shape, entries: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.embedding = nn.Linear(width, entries, bias=False)
        self.readout = None if shape.tied else nn.Linear(width, entries, bias=False)
        self.layers = nn.ModuleList(Layer(shape, dropout) for _ in range(shape.layers))
        self.last_norm = nn.LayerNorm(width)
        self.recall = nn.Linear(width, width, bias=False)
        self.pointer = nn.Linear(width, width + 1, bias=False)
        for name, parameter in self.named_parameters():
            if parameter.dim() == 2:
                adds_up = name.endswith(("join.weight", "narrow.weight", "recall.weight"))
                nn.init.normal_(parameter, std=width**-0.5 * (0.1 if adds_up else 0.6))

    def states(
        self, ids: Tensor, positions: Tensor, attend: Attention, recalled: Tensor | None = None
    ) -> Tensor:
        """[B, T, D]. `recalled` has the encoder's state at the place that an id belongs to."""
        half = self.shape.head_width // 2
        angles = positions[:, None, :, None] * 1e4 ** -(
            torch.arange(half, device=ids.device) / half
        )
        turns = torch.stack([angles.cos(), angles.sin()])
        states = functional.embedding(ids, self.embedding.weight) * self.shape.width**0.25
        if recalled is not None:
            states = states + self.recall(recalled)
        for number, layer in enumerate(self.layers):
            states = layer(states, turns, partial(attend, number))
        normal: Tensor = self.last_norm(states)
        return normal

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(states, (self.readout or self.embedding).weight)

    def query(self, states: Tensor) -> Tensor:
        """[..., D + 1]. With a place's state it gives the odds of stopping there, once reached.

        The last number is added for the place of the directive before.
        """
        query: Tensor = self.pointer(states)
        return torch.cat([query[..., :-1] / self.shape.width**0.5, query[..., -1:]], -1)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """The loss. `training/source/batches.py` describes the batch."""
        if "source" not in batch:
            states = self.states(batch["ids"], batch["positions"], partial(_attend, mask=None))
            return self._token_loss(states, batch["targets"])
        memory, states = self._encode_and_decode(batch)
        pointer_loss = self._pointer_loss(batch, memory, states)
        return self._token_loss(states, batch["targets"]) + _POINTER_WEIGHT * pointer_loss

    def _encode_and_decode(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        ids, present = batch["ids"], (batch["source"] > 0)[:, None, None, :]
        (rows, length), remembered = ids.shape, []
        earlier = torch.ones(length, length, dtype=torch.bool, device=ids.device).tril()
        visible = torch.cat([present.expand(-1, 1, length, -1), earlier.expand(rows, 1, -1, -1)], 3)

        def encode(layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            remembered.append((keys, values))
            return _attend(layer, queries, keys, values, present)

        def decode(layer: int, queries: Tensor, *own: Tensor) -> Tensor:
            keys, values = (torch.cat(both, 2) for both in zip(remembered[layer], own, strict=True))
            return _attend(layer, queries, keys, values, visible)

        memory = self.states(batch["source"], batch["source_positions"], encode)
        current = batch["current"][..., None]
        recalled = memory.gather(1, current.expand(-1, -1, self.shape.width))
        return memory, self.states(ids, batch["positions"], decode, recalled)

    def _token_loss(self, states: Tensor, targets: Tensor) -> Tensor:
        logits = self.logits(states).flatten(0, 1)
        total = functional.cross_entropy(logits, targets.flatten(), reduction="sum")
        return total / (targets != IGNORED).sum().clamp(min=1)

    def _pointer_loss(self, batch: Mapping[str, Tensor], memory: Tensor, states: Tensor) -> Tensor:
        """The pointer passes each place from the current one on, until it stops at the next."""
        query, at = self.query(states), torch.arange(memory.shape[1], device=memory.device)
        current, following = batch["current"][..., None], batch["following"][..., None]
        odds = (query[..., :-1] @ memory.mT + (at == current) * query[..., -1:]).float()
        reached = (batch["is_place"][:, None] > 0) & (current <= at) & (at <= following)
        stops = (at == following).float()
        losses = functional.binary_cross_entropy_with_logits(odds, stops, reduction="none")
        return (losses * reached).sum() / (following != IGNORED).sum().clamp(min=1)


def _attend(_: int, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """Without a mask, each id sees those before it."""
    sharing = queries.shape[1] // keys.shape[1]
    keys, values = (each.repeat_interleave(sharing, 1) for each in (keys, values))
    return functional.scaled_dot_product_attention(
        queries, keys, values, mask, is_causal=mask is None
    )
