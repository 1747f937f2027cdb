"""`irgraph eval`: score the ranker on families that it was not trained on."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from irgraph.errors import IrgraphError

if TYPE_CHECKING:
    from irgraph.training.scores import Evaluation


def evaluate(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="From irgraph corpus.")],
    weights: Annotated[Path | None, typer.Option(help="Instead of the shipped weights.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score the ranker and its baselines on the families that its training left out."""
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
