"""`irgraph corpus`, `train` and `eval` under `--model mv-gnn`."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import Progress, track
from rich.table import Table
from rich.text import Text

from irgraph.models.inference import needs_torch
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.training.mvgnn.corpus import Corpus
from irgraph.training.mvgnn.dataset import read_data, write_data
from irgraph.training.mvgnn.evaluation import answer_suite, labels_digest, score_suite
from irgraph.training.mvgnn.scores import Group, score_held_out
from irgraph.training.mvgnn.sources import Originals, collect
from irgraph.training.mvgnn.suite import read_suite
from irgraph.training.mvgnn.variants import SHIPPED, VARIANTS, Variant, weight_files


def make_corpus(
    output: Path, seed: int, nests: int, work: Path | None, folders: list[Path], unlike: list[Path]
) -> None:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        work = work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        making = Corpus(work, Originals.read(unlike))
        collect(making, seed, nests, folders)
    data = making.data()
    write_data(output, data, {"seed": seed, "nests": nests})
    print(f"wrote {len(data.loops)} samples of {len(data.contexts)} families to {output}")


def train(
    data: Path,
    output: Path,
    seed: int,
    epochs: int,
    device: str,
    calibrate_on: list[str],
    hold_out: list[str],
) -> None:
    if not output.parent.is_dir() or output.is_file():
        raise IrgraphError(f"cannot write into {output}: it must be a directory, or a new one")
    with needs_torch("irgraph train"):
        from irgraph.training.mvgnn.train import train_variants
        from irgraph.training.process_group import prepare_device

    with Progress() as bar:
        task = bar.add_task("Training", total=epochs * len(VARIANTS))
        trained = train_variants(
            data,
            calibrate_on=calibrate_on,
            hold_out=hold_out,
            seed=seed,
            epochs=epochs,
            device=prepare_device(device),
            report=lambda variant, loss: bar.update(
                task, advance=1, description=f"{variant.file}: loss {loss:.4f}"
            ),
        )
        files = dict(trained)
    output.mkdir(exist_ok=True)
    for variant, weights in files.items():
        write_whole(variant.path(output), weights)
        print(f"wrote {variant.path(output)}")


def evaluate(
    data: Path, weights: Path | None, as_json: bool, ablations: Path | None = None
) -> None:
    files = weight_files(weights or SHIPPED, ablations)
    (_score_suite if data.is_dir() else _score_held_out)(data, files, as_json)


def _score_suite(folder: Path, weights: Mapping[Variant, Path], as_json: bool) -> None:
    programs = read_suite(folder)
    progress = track(programs, "Profiling", console=Console(stderr=True), transient=True)
    answers = answer_suite(folder, progress, weights)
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


def _score_held_out(data: Path, weights: Mapping[Variant, Path], as_json: bool) -> None:
    groups = score_held_out(read_data(data).loops, weights)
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
