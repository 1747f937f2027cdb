"""`irgraph corpus`: make a data set from generated loops or from the user's."""

from pathlib import Path
from typing import Annotated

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
