"""`irgraph train`: fit a model to a data set."""

import hashlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from irgraph.cli.models import Model, ModelOption, refuse_options
from irgraph.errors import IrgraphError


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="From irgraph corpus.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="WEIGHTS", help="A file; for MV-GNN a directory."),
    ],
    model: ModelOption = Model.RANKER,
    seed: Annotated[int, typer.Option(min=0, max=2**63)] = 1,
    epochs: Annotated[int, typer.Option(min=1)] = 20,
    device: Device = Device.AUTO,
    calibrate_on: Annotated[
        list[str] | None,
        typer.Option(metavar="FAMILY", help="MV-GNN: calibrate on it, and do not train on it."),
    ] = None,
    hold_out: Annotated[
        list[str] | None, typer.Option(metavar="FAMILY", help="MV-GNN: keep it for irgraph eval.")
    ] = None,
) -> None:
    """Train a model on all but the held-out families, and write its weights as ONNX."""
    if model is Model.MV_GNN:
        _train_mv_gnn(data, output, seed, epochs, device, calibrate_on or [], hold_out or [])
    else:
        refuse_options(model, calibrate_on=calibrate_on, hold_out=hold_out)
        _train_ranker(data, output, seed, epochs, device)


def _train_mv_gnn(
    data: Path,
    output: Path,
    seed: int,
    epochs: int,
    device: Device,
    calibrate_on: list[str],
    hold_out: list[str],
) -> None:
    from irgraph.models.inference import needs_torch
    from irgraph.training.dataset import write_whole
    from irgraph.training.mvgnn.variants import VARIANTS

    if not output.parent.is_dir() or output.is_file():
        raise IrgraphError(f"cannot write into {output}: it must be a directory, or a new one")
    with needs_torch("irgraph train"):
        from irgraph.training.device import prepare_device
        from irgraph.training.mvgnn.train import train_variants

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


def _train_ranker(data: Path, output: Path, seed: int, epochs: int, device: Device) -> None:
    from irgraph.models.inference import needs_torch
    from irgraph.models.weights import Provenance
    from irgraph.training.dataset import read_samples, write_whole
    from irgraph.training.examples import prepare
    from irgraph.training.generator.families import HELD_OUT
    from irgraph.training.scores import majority_class

    samples = [sample for sample in read_samples(data) if sample.family not in HELD_OUT]
    if not output.parent.is_dir():
        raise IrgraphError(f"cannot write {output}: there is no folder {output.parent}")
    if output.is_dir():
        raise IrgraphError(f"cannot write {output}: it is a directory")
    if output.exists() and output.samefile(data):
        raise IrgraphError(f"the weights would overwrite the data set {data}")
    nests = list(prepare(samples))
    if not nests:
        raise IrgraphError(f"{data} has no nest to train on")
    with needs_torch("irgraph train"):
        from irgraph.models.export import to_onnx
        from irgraph.training.device import prepare_device
        from irgraph.training.fit import fit

    examples = [example for nest in nests for example in nest.levels]
    print(f"training on {len(examples)} loops in {len(nests)} of {len(samples)} nests")
    with Progress() as bar:
        task = bar.add_task("Training", total=epochs)
        network = fit(
            examples,
            seed=seed,
            epochs=epochs,
            device=prepare_device(device),
            report=lambda loss: bar.update(task, advance=1, description=f"Loss {loss:.4f}"),
        )
    provenance = Provenance(
        data_sha256=hashlib.sha256(data.read_bytes()).hexdigest(),
        seed=seed,
        epochs=epochs,
        families=tuple(sorted({nest.family for nest in nests})),
        majority=majority_class(nests),
    )
    write_whole(output, to_onnx(network, provenance))
    print(f"wrote {output}")
