"""Biases a model's logits towards sequences in the user's text, and against repeating itself."""

from collections.abc import Sequence

import numpy as np

from irgraph.models.transformer.inference import Floats
from irgraph.tools.suggest.windows import Ids

_LONGEST_MATCH = 6
_GAIN = 3.0  # to a logit, for each id that matches
_LOOP = 8  # ids
_LOSS = 30.0


def steered(logits: Floats, given: Sequence[int], written: Sequence[int]) -> Floats:
    """An id gains for following the same ids in `given`, and loses for that in `written`."""
    ids = np.array([*given, *written])
    matches = _matches(ids)
    bias = np.zeros_like(logits)
    np.maximum.at(bias, ids[: len(given)], _GAIN * matches[: len(given)].clip(max=_LONGEST_MATCH))
    bias[ids[len(given) :][matches[len(given) :] >= _LOOP]] -= _LOSS
    return logits + bias


def _matches(ids: Ids) -> Ids:
    """For each id, how many of those before it are also the last ones."""
    lengths, unbroken = np.zeros_like(ids), np.ones(len(ids), bool)
    for back in range(1, min(_LOOP, len(ids)) + 1):
        unbroken[:back] = False
        unbroken[back:] &= ids[:-back] == ids[-back]
        lengths += unbroken
    return lengths
