"""Applies weights to a table, and scores them on the timed rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from irgraph.models.contraph.inference import Model, load_model
from irgraph.models.contraph.views import LoopView
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.training.ablations import other_views
from irgraph.training.devices.kernels import FEATURE_VERSION, row_views
from irgraph.training.devices.table import DEVICES, Row, read_table
from irgraph.training.devices.train import has_seen
from irgraph.training.printing import PAPER_CAVEAT, percent, print_json, print_table

_PAPER = {"paper, AMD": 0.955, "paper, NVIDIA": 0.925}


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


def _evaluation(data: Path, weights: Path, ablations: Path | None) -> Evaluation:
    rows, model = read_table(data), load_model(weights, FEATURE_VERSION)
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
    listed = (
        Pick(x.number, x.benchmark, x.dataset, picks[x.number], x.fastest, x.number in counted)
        for x, _ in usable
    )
    return Evaluation(majority, policies, tuple(listed))


def _picks(model: Model, rows: Sequence[tuple[Row, LoopView]]) -> list[str]:
    return [DEVICES[each.index(min(each))] for each in model.distances(view for _, view in rows)]


def evaluate(
    data: Path, weights: Path | None, as_json: bool, ablations: Path | None = None
) -> None:
    if weights is None:
        raise IrgraphError(
            "no weights are shipped for choosing a device; train on your own timings with"
            " 'irgraph train --model devices TABLE -o WEIGHTS', then pass --weights WEIGHTS"
        )
    result = _evaluation(data, weights, ablations)
    if as_json:
        print_json(**asdict(result))
        return
    _print_scores(result)
    if untimed := [row for row in result.rows if not row.fastest]:
        rows = ((row.row, row.benchmark, row.dataset, row.pick) for row in untimed)
        # Long names often differ only at their ends.
        print_table([("Row", "Benchmark", "Data set", "Pick"), *rows], overflow="fold")


def _print_scores(result: Evaluation) -> None:
    if not result.policies:
        print("nothing to score: no row has both times and a kernel that is new to these weights")
        return
    scored = [row.benchmark for row in result.rows if row.scored]
    print(f"scored {len(scored)} of {len(result.rows)} rows; unseen benchmarks: {len(set(scored))}")
    rows = [["Policy", "Accuracy", "CPU precision", "GPU precision", "Of best speed"]]
    for name, score in result.policies.items():
        label = f"{name} ({result.majority})" if name == "majority" else name
        shares = (score.accuracy, *score.precision.values(), score.speed)
        rows.append([label, *map(percent, shares)])
    print_table([*rows, *((name, percent(accuracy)) for name, accuracy in _PAPER.items())])
    print(PAPER_CAVEAT)
