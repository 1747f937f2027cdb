"""Which examples each step sees, and what it asks of them: HPCL's tiers, stages and replay."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

import numpy as np

from irgraph.models.transformer.vocabulary import Stage
from irgraph.tools.suggest.windows import Ids
from irgraph.training.source.dataset import Example

Curriculum = Literal["hpcl", "tiers", "stages", "plain"]

_WEIGHTS = (0.4, 0.3, 0.3)  # of cyclomatic complexity, lines and insertions
_CAP_PERCENTILE = 95  # scaled by the very largest, nearly every example would be easy
_TIER_ENDS = (0.33, 0.66)
_TIER_SHARES = (0.15, 0.25, 0.6)
_STAGE_SHARES = {Stage.PLACES: 0.1, Stage.FRAMEWORKS: 0.05, Stage.DIRECTIVES: 0.2}
_REPLAY_SHARE = 0.15
_SORTED_TOGETHER = 2048


def tiers(examples: Sequence[Example]) -> Ids:
    """0 for easy, 1 for medium and 2 for hard."""
    measures = np.array([[*each.size, len(each.chosen)] for each in examples])
    caps = np.percentile(measures, _CAP_PERCENTILE, axis=0).clip(min=1)
    return np.asarray(np.digitize((measures / caps).clip(max=1) @ _WEIGHTS, _TIER_ENDS))


def lessons(
    examples: Sequence[Example],
    curriculum: Curriculum,
    final: Stage,
    steps: int,
    batch_ids: int,
    random: np.random.Generator,
) -> Iterator[list[tuple[int, Stage]]]:
    """Exactly `steps` batches of example numbers. A tier holds the easier ones too."""
    lengths = np.array([length(each) for each in examples])
    stages = dict(_STAGE_SHARES) if curriculum in ("hpcl", "stages") else {}
    stages[final] = 1 - sum(stages.values())
    is_tiered = curriculum in ("hpcl", "tiers")
    levels = tiers(examples) if is_tiered else np.zeros_like(lengths)
    done, share_done = 0, 0.0
    for number, (stage, stage_share) in enumerate(stages.items()):
        for tier, tier_share in enumerate(_TIER_SHARES if is_tiered else [1]):
            share_done += stage_share * tier_share
            count = round(share_done * steps) - done
            done += count
            pool = np.flatnonzero(levels <= max(tier, levels.min()))
            for batch in islice(_batches(pool, lengths, batch_ids, random), count):
                earlier = random.choice(list(stages)[: max(number, 1)], len(batch))
                asked = np.where(random.random(len(batch)) < _REPLAY_SHARE, earlier, stage)
                yield [(at, Stage(each)) for at, each in zip(batch, asked, strict=True)]


def length(example: Example) -> int:
    return len(example.ids) + len(example.answer)


def _batches(
    pool: Ids, lengths: Ids, batch_ids: int, random: np.random.Generator
) -> Iterator[list[int]]:
    """Without end. Examples of like length go together, so that little is padding."""
    while True:
        batches: list[list[int]] = []
        for part in np.array_split(random.permutation(pool), -(-len(pool) // _SORTED_TOGETHER)):
            batches.append([])
            for at in part[lengths[part].argsort(kind="stable")].tolist():
                if batches[-1] and (len(batches[-1]) + 1) * lengths[at] > batch_ids:
                    batches.append([])
                batches[-1].append(at)
        yield from (batches[at] for at in random.permutation(len(batches)))
