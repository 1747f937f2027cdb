"""`irgraph corpus`, `train` and `eval` under `--model clauses`."""

import json
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from irgraph.models.clauses import SHIPPED
from irgraph.models.inference import needs_torch
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.training.clauses.corpus import Corpus
from irgraph.training.clauses.dataset import write_samples
from irgraph.training.clauses.evaluation import Evaluation, evaluate_on
from irgraph.training.contraph.examples import Recipe
from irgraph.training.mvgnn.sources import Originals, collect, source_files

_PAPER = (
    "The paper has a mean of 95.8% for OpenMP and 97.4% for OpenACC, on other loops and labels."
)


def make_corpus(
    output: Path, seed: int, nests: int, work: Path | None, sources: list[Path], unlike: list[Path]
) -> None:
    if barren := [folder for folder in (*sources, *unlike) if not source_files(folder)]:
        raise IrgraphError(f"{barren[0]} holds no C or C++ source")
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        work = work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        making = Corpus(work, Originals.read(unlike))
        collect(making, seed, nests, sources)
    for cause, count in making.dropped.items():
        print(f"left out as {cause}: {count}")
    if not making.samples:
        raise IrgraphError("no loop got a label")
    write_samples(output, making.samples, {"seed": seed, "nests": nests})
    origins = Counter(sample.origin for sample in making.samples)
    labels = ", ".join(f"{count} by {origin}" for origin, count in origins.items())
    print(f"wrote {len(making.samples)} loops to {output}; labelled: {labels}")


def train(data: Path, output: Path, recipe: Recipe, hold_out: list[str]) -> None:
    with needs_torch("irgraph train"):
        from irgraph.training.clauses.train import train_on

    train_on(data, output, recipe, hold_out)


def evaluate(
    data: Path, weights: Path | None, as_json: bool, ablations: Path | None = None
) -> None:
    results = evaluate_on(data, weights or SHIPPED, note, ablations)
    if as_json:
        print(json.dumps({"version": 1, "sets": list(map(asdict, results))}, indent=2))
        return
    for result in results:
        _print_scores(result)
    print("A class's accuracy is the share of its loops whose first choice has that class.")
    print(_PAPER)


def _print_scores(result: Evaluation) -> None:
    print(f"{result.name}: {len(result.loops)} loops")
    table = Table("", "Loops", *result.methods, box=box.MARKDOWN)

    def row(name: str, count: object, shares: list[float | None]) -> None:
        table.add_row(Text(name), str(count), *("" if x is None else f"{x:.1%}" for x in shares))

    scores = result.methods.values()
    for name, count in result.counts.items():
        row(name, count, [each.accuracy[name] for each in scores])
    row("mean accuracy", "", [each.mean_accuracy for each in scores])
    row("mean precision", "", [each.mean_precision for each in scores])
    row("exact set", "", [each.exact for each in scores])
    Console().print(table)
