"""`irgraph corpus`: generate loops, and time their plans or profile them."""

import math
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from irgraph.cli.models import Model, ModelOption, refuse_options
from irgraph.errors import IrgraphError


def corpus(
    output: Annotated[Path, typer.Argument(dir_okay=False, metavar="DATA")],
    model: ModelOption = Model.RANKER,
    seed: int = 1,
    nests: Annotated[int, typer.Option(min=1, help="How many nests to generate.")] = 1200,
    work: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep finished steps here, and go on from them."),
    ] = None,
    build_only: Annotated[
        bool, typer.Option("--build-only", help="Ranker: compile into --work; time later.")
    ] = False,
    seconds: Annotated[
        float | None,
        typer.Option(min=0, help="Ranker: start no step after this long. Needs --work."),
    ] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="MV-GNN: add this directory's loops."),
    ] = None,
    unlike: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="MV-GNN: drop copies of its loops."),
    ] = None,
) -> None:
    """Generate loop nests and write a data set.

    For the ranker it times each plan, which needs an idle machine. For MV-GNN it profiles them.
    """
    if not output.parent.is_dir():
        raise IrgraphError(f"cannot write {output}: there is no folder {output.parent}")
    if model is Model.MV_GNN:
        refuse_options(model, build_only=build_only, seconds=seconds)
        _profile_nests(output, seed, nests, work, sources or [], unlike or [])
    else:
        refuse_options(model, sources=sources, unlike=unlike)
        _time_nests(output, seed, nests, work, build_only, seconds)


def _profile_nests(
    output: Path, seed: int, nests: int, work: Path | None, folders: list[Path], unlike: list[Path]
) -> None:
    from irgraph.training.mvgnn.corpus import KERNELS_PER_PROGRAM, Corpus
    from irgraph.training.mvgnn.dataset import write_data
    from irgraph.training.mvgnn.sources import Originals, source_files

    originals = Originals.read(unlike)
    files = [(folder, source) for folder in folders for source in source_files(folder)]
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        work = work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        making = Corpus(work)
        for done in track(range(0, nests, KERNELS_PER_PROGRAM), "Profiling", auto_refresh=False):
            making.add_generated(f"{seed}.{done}", min(KERNELS_PER_PROGRAM, nests - done))
        # No thread may redraw the bar, since the analysis forks.
        empty = sum(
            not making.add_source(folder, source, originals)
            for folder, source in (track(files, "Analysing", auto_refresh=False) if files else ())
        )
    if empty:
        print(f"{empty} of {len(files)} files have no loop, or do not compile alone")
    data = making.data()
    write_data(output, data, {"seed": seed, "nests": nests})
    print(f"wrote {len(data.loops)} samples of {len(data.contexts)} families to {output}")


def _time_nests(
    output: Path, seed: int, nests: int, work: Path | None, build_only: bool, seconds: float | None
) -> None:
    from irgraph.training.corpus import Corpus

    if work is None and (build_only or seconds is not None):
        raise IrgraphError("--build-only and --seconds need --work, or the steps would be lost")
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        making = Corpus(seed, nests, work or Path(scratch))
        making.work.mkdir(parents=True, exist_ok=True)
        steps = making.builds() + ([] if build_only else making.timings())
        # A bar that redraws itself would take a core from the timings.
        for done, step in enumerate(track(steps, "Compiling and timing", auto_refresh=False)):
            if done and time.monotonic() > deadline:
                print(f"{len(steps) - done} steps are left; run the same command to go on")
                return
            step()
        if build_only:
            print(f"compiled into {work}; run again without --build-only to time the plans")
        else:
            print(f"wrote {making.write(output)} timed nests to {output}")
