"""The input of ConTraPh's training, for any task: examples, and the settings of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from irgraph.models.contraph.views import LoopView, Views


@dataclass(frozen=True, slots=True)
class Example:
    """A loop with a cost for each candidate. The cheapest are the positives.

    A wrong set of clauses costs 1, and a slower plan the number of times that it halves the speed.
    """

    view: LoopView
    costs: tuple[float, ...]


# One loop under other LLVM passes, or on other machines. An epoch draws one of them.
Variants = Sequence[Example]


@dataclass(frozen=True, slots=True)
class Recipe:
    """What the user chooses. `start` holds pre-trained weights; `encoder` names another's."""

    seed: int = 1
    epochs: int = 20
    views: Views = "both"
    shifted: bool = False
    encoder: str | None = None
    start: Path | None = None
    device: str = "auto"
    checkpoint: Path | None = None


@dataclass(frozen=True, slots=True)
class Emphasis:
    """What a task chooses: the weights of two losses beside `candidate_loss`, and `hiding`.

    A few thousand loops can be learnt by heart. Hiding a view now and then makes it earn its place.
    """

    batch: float = 1.0
    regret: float = 0.0
    hiding: float = 0.0
