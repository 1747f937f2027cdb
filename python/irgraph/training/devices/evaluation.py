"""Applies weights to a table, and scores them on the timed rows that they have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from irgraph.models.contraph.inference import Model, load_model
from irgraph.models.contraph.views import LoopView
from irgraph.support.errors import IrgraphError
from irgraph.training.ablations import other_views
from irgraph.training.devices.kernels import FEATURE_VERSION, row_views
from irgraph.training.devices.split import has_seen
from irgraph.training.devices.table import DEVICES, Row


@dataclass(frozen=True, slots=True)
class Score:
    """In a tie either pick is right. `speed` is the geometric mean share of the best speed."""

    accuracy: float
    precision: dict[str, float | None]  # None for a device that was never picked
    speed: float


def score(rows: Sequence[Row], picks: Sequence[str]) -> Score:
    """Every row has times."""
    pairs = list(zip(rows, picks, strict=True))
    right = {
        device: [device in row.fastest for row, pick in pairs if pick == device]
        for device in DEVICES
    }
    return Score(
        accuracy=fmean(pick in row.fastest for row, pick in pairs),
        precision={device: fmean(each) if each else None for device, each in right.items()},
        speed=geometric_mean(
            min(row.times.values()) / row.times[pick] for row, pick in pairs if row.times
        ),
    )


@dataclass(frozen=True, slots=True)
class Pick:
    row: int
    benchmark: str
    dataset: str
    pick: str
    fastest: tuple[str, ...]
    scored: bool


@dataclass(frozen=True, slots=True)
class Evaluation:
    """`policies` is empty if no row could be scored. `majority` won most often in training."""

    majority: str
    policies: dict[str, Score]
    rows: tuple[Pick, ...]


def evaluate_on(
    data: Path,
    rows: Sequence[Row],
    weights: Path,
    ablations: Path | None,
    note: Callable[[str], None],
) -> Evaluation:
    """`rows` are those of the table `data`."""
    model = load_model(weights, FEATURE_VERSION)
    usable = row_views(rows, data.parent, note)
    if not usable:
        raise IrgraphError(f"{data} has no kernel that compiles")
    picks = dict(zip((row.number for row, _ in usable), _picks(model, usable), strict=True))
    unseen = [
        (row, view) for row, view in usable if row.times and not has_seen(model.provenance, row)
    ]
    scored, majority = [row for row, _ in unseen], model.provenance["majority"]
    policies = {}
    if scored:
        policies["model"] = score(scored, [picks[row.number] for row in scored])
        for view, path in other_views(weights, ("graph", "text"), ablations).items():
            alone = load_model(path, FEATURE_VERSION)
            if any(has_seen(alone.provenance, row) for row in scored):
                note(f"left out {path}, which was trained on rows that are scored here")
            else:
                policies[f"{view} view alone"] = score(scored, _picks(alone, unseen))
        policies["majority"] = score(scored, [majority] * len(scored))
    counted = {row.number for row in scored}
    listed = tuple(
        Pick(
            row.number,
            row.benchmark,
            row.dataset,
            picks[row.number],
            row.fastest,
            row.number in counted,
        )
        for row, _ in usable
    )
    return Evaluation(majority, policies, listed)


def _picks(model: Model, rows: Sequence[tuple[Row, LoopView]]) -> list[str]:
    return [DEVICES[each.index(min(each))] for each in model.distances(view for _, view in rows)]
