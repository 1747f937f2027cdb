"""`irgraph train`: fit a model to a data set."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from irgraph.cli.options import SOURCE_LEVEL, Model, ModelOption, Preset, refuse_options
from irgraph.support.errors import IrgraphError

_CONTRAPH = (Model.RANKER, Model.CLAUSES, Model.DEVICES)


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
    device: Literal["auto", "cpu", "cuda"] = "auto",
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
    from irgraph.models.inference import needs_torch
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
    recipe = Recipe(seed, epochs, views or "both", shifted, text_encoder, start, device, checkpoint)
    if model is not Model.MV_GNN:
        _check_outputs(data, output, checkpoint)
    with needs_torch("irgraph train"):
        if model is Model.MV_GNN:
            from irgraph.training.mvgnn.train import train as train_mvgnn

            train_mvgnn(data[0], output, recipe, calibrate_on or [], hold_out or [])
        elif model is Model.RANKER:
            from irgraph.training.ranker.commands import train as train_ranker

            train_ranker(data, output, recipe, hold_out or [])
        elif model is Model.CLAUSES:
            from irgraph.training.clauses.train import train_on

            train_on(data[0], output, recipe, hold_out or [])
        elif model is Model.DEVICES:
            from irgraph.training.devices.train import train as train_devices

            train_devices(data[0], output, recipe, hold_out or [])
        else:
            from irgraph.models.transformer.shape import Task
            from irgraph.training.source import fit

            curriculum = curriculum or ("hpcl" if model is Model.HPCL else "plain")
            settings = fit.Recipe(Task(model), preset or "small", seed, epochs, curriculum, steps)
            fit.train_on(data[0], output, settings, device, start, checkpoint)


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
