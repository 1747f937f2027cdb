"""Examples as the network's input, with each row's slots drawn anew.

`ids`, `positions` and `targets` are [B, T]. With an encoder there are also `source`,
`source_positions` and `is_place`, [B, S], and two more of [B, T] that index the source: `current`
is the last place chosen, and `following` the place to point to, or the source's length for none.
"""

from collections.abc import Sequence

import numpy as np

from irgraph.models.transformer.network import IGNORED
from irgraph.models.transformer.vocabulary import SLOTS, Mark, Stage, Vocabulary
from irgraph.models.weights import Batch
from irgraph.tools.suggest.windows import Ids
from irgraph.training.source.dataset import Example
from irgraph.training.source.examples import as_targets, is_in

_ALIGNMENT = 16
_KEPT_OF_DIRECTIVE = {Stage.PLACES: 0, Stage.FRAMEWORKS: 1}


def collate(
    asked: Sequence[tuple[Example, Stage]], vocabulary: Vocabulary, random: np.random.Generator
) -> Batch:
    has_source = bool(len(asked[0][0].places))
    rows = [_answering(*each) if has_source else _continuing(each[0]) for each in asked]
    batch = {name: _padded([row[name] for row in rows], name) for name in rows[0]}
    batch["targets"] = as_targets(batch["targets"], vocabulary)
    slots = random.permuted(np.tile(SLOTS, (len(rows), 1)), axis=1)
    for name in batch.keys() & {"ids", "targets", "source"}:
        row, column = np.nonzero(is_in(batch[name], SLOTS))
        batch[name][row, column] = slots[row, batch[name][row, column] - SLOTS.start]
    return batch


def _continuing(example: Example) -> dict[str, Ids]:
    ids = example.ids
    return {"ids": ids[:-1], "positions": np.arange(len(ids) - 1), "targets": ids[1:]}


def _answering(example: Example, stage: Stage) -> dict[str, Ids]:
    ids, positions, current, targets, pointing = [int(stage)], [0], [0], [IGNORED], [0]
    answer, start = example.answer.tolist(), 0
    for place in example.chosen.tolist():
        end = answer.index(Mark.LINE_END, start)
        told = [*answer[start:end][: _KEPT_OF_DIRECTIVE.get(stage)], Mark.LINE_END]
        ids += [Mark.PLACE, *told]
        positions += range(place, place + len(told) + 1)
        current += [place] * (len(told) + 1)
        targets += [*_learnt(told, stage), IGNORED]
        pointing.append(len(ids) - 1)
        start = end + 1
    size = len(example.ids)
    following, is_place = np.full(len(ids), IGNORED), np.zeros(size, np.int64)
    if stage in (Stage.PLACES, Stage.EVERYTHING):
        following[pointing] = [*example.chosen, size]
    is_place[example.places] = 1
    tags = example.tag_positions
    lists = {"ids": ids, "positions": positions, "current": current, "targets": targets}
    return {name: np.array(values) for name, values in lists.items()} | {
        "following": following,
        "source": example.ids,
        "source_positions": np.concatenate([np.arange(size - len(tags)), tags]),
        "is_place": is_place,
    }


def _learnt(told: Sequence[int], stage: Stage) -> list[int]:
    """Of a framework, its directive and a line end, what the stage is not given."""
    has_framework = stage in (Stage.FRAMEWORKS, Stage.EVERYTHING)
    has_directive = stage in (Stage.DIRECTIVES, Stage.EVERYTHING)
    rest = told[1:] if has_directive else [IGNORED] * (len(told) - 1)
    return [told[0] if has_framework else IGNORED, *rest]


def _padded(rows: Sequence[Ids], name: str) -> Ids:
    width = -(-max(map(len, rows)) // _ALIGNMENT) * _ALIGNMENT
    padded = np.full((len(rows), width), IGNORED if name in ("targets", "following") else Mark.PAD)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return padded
