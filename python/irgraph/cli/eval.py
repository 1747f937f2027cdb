"""`irgraph eval`: score a model on loops that it was not trained on."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from irgraph.cli.models import Model, ModelOption
from irgraph.errors import IrgraphError

if TYPE_CHECKING:
    from irgraph.training.mvgnn.scores import Group
    from irgraph.training.scores import Evaluation


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="From irgraph corpus; or for MV-GNN, a suite's directory."
        ),
    ],
    model: ModelOption = Model.RANKER,
    weights: Annotated[Path | None, typer.Option(help="Instead of the shipped weights.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a model and its baselines on the families that its training left out, or on a suite.

    A suite's programs are built and run.
    """
    if model is Model.RANKER:
        _score_ranker(data, weights, as_json)
    elif data.is_dir():
        _score_suite(data, weights, as_json)
    else:
        _score_held_out(data, weights, as_json)


def _score_suite(folder: Path, weights: Path | None, as_json: bool) -> None:
    from irgraph.training.mvgnn.evaluation import answer_suite, labels_digest, score_suite
    from irgraph.training.mvgnn.suite import read_suite
    from irgraph.training.mvgnn.variants import SHIPPED

    programs = read_suite(folder)
    progress = track(programs, "Profiling", console=Console(stderr=True), transient=True)
    answers = answer_suite(folder, progress, weights or SHIPPED)
    groups, digest = score_suite(answers), labels_digest(programs)
    if as_json:
        rows = {"groups": list(map(asdict, groups)), "loops": list(map(asdict, answers))}
        print(json.dumps({"version": 1, "labels_sha256": digest, **rows}, indent=2))
        return
    counts = {
        "labelled parallel": [str(group.parallel) for group in groups],
        "run by the profile": [str(group.profiled) for group in groups],
    }
    _print_groups(groups, counts)
    print(f"SHA-256 of the labels: {digest}")


def _score_held_out(data: Path, weights: Path | None, as_json: bool) -> None:
    from irgraph.training.mvgnn.dataset import read_data
    from irgraph.training.mvgnn.scores import score_held_out
    from irgraph.training.mvgnn.variants import SHIPPED

    groups = score_held_out(read_data(data).loops, weights or SHIPPED)
    if as_json:
        print(json.dumps({"version": 1, "groups": list(map(asdict, groups))}, indent=2))
        return
    others = {
        "calibration error": [f"{group.calibration_error:.3f}" for group in groups],
        "pattern": [_percent(group.pattern_accuracy) for group in groups],
        "commonest pattern": [_percent(group.pattern_majority) for group in groups],
    }
    _print_groups(groups, others)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _print_groups(groups: Sequence[Group], others: dict[str, list[str]]) -> None:
    table = Table("", box=box.MARKDOWN)
    for group in groups:
        table.add_column(Text(group.name), justify="right")
    for method in groups[0].accuracy:
        table.add_row(method, *(_percent(group.accuracy.get(method)) for group in groups))
    for name, cells in {"loops": [str(group.loops) for group in groups], **others}.items():
        table.add_row(name, *cells)
    Console().print(table)


def _score_ranker(data: Path, weights: Path | None, as_json: bool) -> None:
    from irgraph.models.inference import load_runner, read_provenance
    from irgraph.models.weights import SHIPPED
    from irgraph.training import scores
    from irgraph.training.dataset import read_samples
    from irgraph.training.examples import prepare

    weights = weights or SHIPPED
    provenance = read_provenance(weights)
    samples = [sample for sample in read_samples(data) if sample.family not in provenance.families]
    nests = list(prepare(samples))
    if not nests:
        raise IrgraphError(f"{data} has no nest of a family that these weights have not seen")
    result = scores.evaluate(nests, load_runner("onnx", weights), provenance.majority)
    if as_json:
        print(json.dumps({"version": 1, **asdict(result)}, indent=2))
    else:
        print(f"{len(nests)} of {len(samples)} nests, in {len(result.families)} unseen families")
        _print_tables(result)


def _print_tables(result: Evaluation) -> None:
    headings = ("Policy", "Speed-up", "Fastest", "Within 5%", "Slowed", "Missed")
    policies = Table(*headings, box=box.MARKDOWN)
    for name, score in result.policies.items():
        shares = (score.fastest, score.near_fastest, score.slowed, score.missed)
        label = f"{name} ({result.majority})" if name == "majority" else name
        policies.add_row(label, f"{score.speedup:.3f}", *(f"{share:.1%}" for share in shares))
    families = Table("Family", *result.policies, box=box.MARKDOWN)
    for family, speedups in result.families.items():
        families.add_row(Text(family), *(f"{speedup:.2f}" for speedup in speedups.values()))
    Console().print(policies, families)
    low, high = result.model_over_heuristic
    print(f"model over heuristic, 95% interval: {low:.3f} to {high:.3f}")
