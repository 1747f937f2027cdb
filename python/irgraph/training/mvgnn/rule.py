"""The baseline that uses a profile and no model."""

import numpy as np

from irgraph.graphs.peg import Peg, Reach, Trait
from irgraph.models.mvgnn.features import BLOCKING

_ORDERED = int(Trait.EXITS | Trait.INPUT_OUTPUT | Trait.HIDDEN_STATE | Trait.UNKNOWN_CALL)


def saw_no_dependence(peg: Peg) -> bool:
    """For a loop's graph with its evidence.

    To be fair to the rule, it knows what the model is told: it forgives counters, reductions and
    private storage, and refuses uncounted loops, early exits and effects that no profile sees.
    """
    edges, traits = peg.edges, peg.nodes["traits"]
    seen = edges[(edges["reach"] == Reach.CARRIED) & (edges["carrier"] == 0) & (edges["count"] > 0)]
    blocked = np.isin(seen["role"], BLOCKING).any() or (traits & _ORDERED).any()
    return bool(traits[0] & Trait.COUNTED and not blocked)
