"""`irgraph corpus`, `train` and `eval`: make a data set, fit a model to it, and score the model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from irgraph.cli.options import SOURCE_LEVEL, Flags, Model, ModelOption, Preset, refuse_options
from irgraph.support.errors import IrgraphError


def corpus(
    output: Annotated[Path, typer.Argument(dir_okay=False, metavar="DATA")],
    flags: Flags = None,
    model: ModelOption = Model.RANKER,
    seed: int = 1,
    nests: Annotated[
        int, typer.Option(min=1, help="How many nests to generate, or to take from a file.")
    ] = 1200,
    work: Annotated[
        Path | None,
        typer.Option(
            file_okay=False,
            help="Keep finished steps here, and go on from them. For the ranker, DATA.work.",
        ),
    ] = None,
    build_folder: Annotated[
        Path | None,
        typer.Option(
            "-p",
            metavar="BUILD_DIR",
            help="Ranker: time the programs of its compile_commands.json.",
        ),
    ] = None,
    run_with: Annotated[
        str | None, typer.Option(metavar="ARGUMENTS", help="Ranker: for the programs of -p.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Ranker: work on this Dask cluster.")
    ] = None,
    build_only: Annotated[
        bool, typer.Option("--build-only", help="Ranker: compile now, and time later.")
    ] = False,
    sources: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="Other models: add this folder's code."),
    ] = None,
    unlike: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="Other models: drop copies of its code."),
    ] = None,
    programs: Annotated[
        int | None, typer.Option(min=0, help="Source-level models: add generated MPI programs.")
    ] = None,
    preset: Annotated[
        Preset | None, typer.Option(help="Source-level models: learn a vocabulary for this size.")
    ] = None,
) -> None:
    """Write a data set for irgraph train.

    For the ranker it times each plan, which needs an idle machine. For MV-GNN it profiles loops.
    One data set serves all four source-level models.
    """
    if model is Model.DEVICES:
        raise IrgraphError("--model devices trains on a table of your own timings; see its manual")
    if not output.parent.is_dir():
        raise IrgraphError(f"cannot write {output}: there is no folder {output.parent}")
    if output.is_file() and not _may_replace(output):
        raise IrgraphError(f"{output} exists and is not a data set, so it is left as it is")
    refuse_options(model, set(Model) - {Model.RANKER}, sources=sources, unlike=unlike)
    refuse_options(model, SOURCE_LEVEL, programs=programs, preset=preset)
    refuse_options(model, set(Model) - set(SOURCE_LEVEL), work=work)
    refuse_options(model, [Model.RANKER], run_with=run_with, cluster=cluster, build_only=build_only)
    if model is Model.RANKER:
        from irgraph.training.ranker import corpus_command as ranker

        if run_with is not None and not build_folder:
            raise IrgraphError("--run-with needs -p BUILD_DIR")
        work = (work or output.with_name(f"{output.name}.work")).absolute()
        if build_folder:
            steps = ranker.program_steps(build_folder, flags or [], run_with or "", nests, work)
        else:
            steps = ranker.generated_steps(seed, nests, flags or [])
        ranker.make_corpus(output, steps, work, cluster, build_only=build_only)
    elif build_folder or flags:
        raise IrgraphError(f"-p and compiler flags do not apply to --model {model}")
    elif model in SOURCE_LEVEL:
        from irgraph.training.source.corpus import make_corpus as make_source_corpus

        make_source_corpus(output, seed, programs or 0, preset, sources or [], unlike or [])
    else:
        if model is Model.CLAUSES:
            from irgraph.training.clauses.corpus import make_corpus
        else:
            from irgraph.training.mvgnn.corpus import make_corpus
        make_corpus(output, seed, nests, work, sources or [], unlike or [])


def _may_replace(path: Path) -> bool:
    """Other commands take a source file in this place, so one is easily named by mistake."""
    with path.open("rb") as stream:
        start = stream.read(16)
    return not start or start.startswith((b'{"format":', b"PK\x03\x04"))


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
    from irgraph.models.weights import needs_torch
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


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="From irgraph corpus; or a suite's directory or table."
        ),
    ],
    model: ModelOption = Model.RANKER,
    weights: Annotated[Path | None, typer.Option(help="Instead of the shipped weights.")] = None,
    ablations: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="The weights that lack a view."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    run: Annotated[
        bool, typer.Option("--run", help="MPI-RICAL and HPCL: also build and run the programs.")
    ] = False,
    neighbours: Annotated[
        Path | None,
        typer.Option(
            metavar="DATA", help="HPCL: also score the nearest neighbour in this data set."
        ),
    ] = None,
) -> None:
    """Score a model and its baselines on the families that its training left out, or on a suite.

    For MV-GNN, a suite's programs are built and run.
    """
    refuse_options(model, [Model.MPI_RICAL, Model.HPCL], run=run)
    refuse_options(model, [Model.HPCL], neighbours=neighbours)
    refuse_options(model, set(Model) - set(SOURCE_LEVEL), ablations=ablations)
    if model in SOURCE_LEVEL:
        from irgraph.training.source.evaluation import evaluate as evaluate_source

        evaluate_source(data, model, weights, neighbours, run, as_json)
        return
    if model is Model.RANKER:
        from irgraph.training.ranker.commands import evaluate as score
    elif model is Model.CLAUSES:
        from irgraph.training.clauses.evaluation import evaluate as score
    elif model is Model.DEVICES:
        from irgraph.training.devices.evaluation import evaluate as score
    else:
        from irgraph.training.mvgnn.evaluation import evaluate as score
    score(data, weights, as_json, ablations)
