"""`irgraph train`: fit a model to a data set."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from irgraph.cli.options import SOURCE_LEVEL, Model, ModelOption, Preset, refuse_options
from irgraph.support.errors import IrgraphError

_CONTRAPH = (Model.RANKER, Model.CLAUSES, Model.DEVICES)


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


def train(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA", help="From irgraph corpus. The ranker takes several."),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="WEIGHTS", help="A file; for MV-GNN a directory."),
    ],
    model: ModelOption = Model.RANKER,
    seed: Annotated[int, typer.Option(min=0, max=2**63)] = 1,
    epochs: Annotated[int, typer.Option(min=1)] = 20,
    device: Device = Device.AUTO,
    hold_out: Annotated[
        list[str] | None, typer.Option(metavar="FAMILY", help="Keep it for irgraph eval.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option(metavar="WEIGHTS", help="Fine-tune these, of a related task.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Save each epoch here, and go on from it.")
    ] = None,
    views: Annotated[
        Literal["both", "graph", "text", "neither"] | None,
        typer.Option(help="What the network sees of a loop."),
    ] = None,
    shifted: Annotated[bool, typer.Option("--shifted", help="Use the mean-shifted loss.")] = False,
    text_encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Hugging Face encoder, or its folder.")
    ] = None,
    calibrate_on: Annotated[
        list[str] | None,
        typer.Option(metavar="FAMILY", help="MV-GNN: calibrate on it, and do not train on it."),
    ] = None,
    preset: Annotated[Preset | None, typer.Option(help="Source-level models: the size.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Source-level models: the steps in an epoch.")
    ] = None,
    curriculum: Annotated[
        Literal["hpcl", "tiers", "stages", "plain"] | None,
        typer.Option(help="HPCL: the whole curriculum, one half of it, or none."),
    ] = None,
) -> None:
    """Train a model on all but the held-out families, and write its weights as ONNX."""
    from irgraph.training.contraph.examples import Recipe

    refuse_options(model, [Model.MV_GNN], calibrate_on=calibrate_on)
    network = {"views": views, "shifted": shifted, "text_encoder": text_encoder}
    refuse_options(model, _CONTRAPH, **network)
    refuse_options(model, [*_CONTRAPH, *SOURCE_LEVEL], start=start, checkpoint=checkpoint)
    refuse_options(model, [*_CONTRAPH, Model.MV_GNN], hold_out=hold_out)
    refuse_options(model, SOURCE_LEVEL, preset=preset, steps=steps)
    refuse_options(model, [Model.HPCL], curriculum=curriculum)
    if len(data) > 1 and model is not Model.RANKER:
        raise IrgraphError(f"--model {model} trains on one data set, not {len(data)}")
    if model is Model.MV_GNN:
        from irgraph.training.mvgnn.commands import train as train_mvgnn

        train_mvgnn(data[0], output, seed, epochs, device, calibrate_on or [], hold_out or [])
        return
    _check_outputs(data, output, checkpoint)
    if model in SOURCE_LEVEL:
        from irgraph.training.source.commands import train as train_source

        train_source(
            data[0],
            output,
            model,
            preset=preset,
            curriculum=curriculum,
            seed=seed,
            epochs=epochs,
            steps=steps,
            device=device,
            start=start,
            checkpoint=checkpoint,
        )
        return
    seen = views or "both"
    recipe = Recipe(seed, epochs, seen, shifted, text_encoder, start, device.value, checkpoint)
    if model is Model.RANKER:
        from irgraph.training.ranker.commands import train as train_ranker

        train_ranker(data, output, recipe, hold_out or [])
    elif model is Model.CLAUSES:
        from irgraph.training.clauses.commands import train as train_clauses

        train_clauses(data[0], output, recipe, hold_out or [])
    else:
        from irgraph.training.devices.commands import train as train_devices

        train_devices(data[0], output, recipe, hold_out or [])


def _check_outputs(data: list[Path], output: Path, checkpoint: Path | None) -> None:
    if checkpoint and checkpoint.resolve() == output.resolve():
        raise IrgraphError(f"the checkpoint and the weights cannot both be {output}")
    for path in filter(None, (output, checkpoint)):
        if not path.parent.is_dir():
            raise IrgraphError(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_dir():
            raise IrgraphError(f"cannot write {path}: it is a directory")
        if path.resolve() in {each.resolve() for each in data}:
            raise IrgraphError(f"training would overwrite the data set {path}")
