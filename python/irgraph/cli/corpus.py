"""`irgraph corpus`: generate loop nests and time their plans."""

import math
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from irgraph.errors import IrgraphError


def corpus(
    output: Annotated[Path, typer.Argument(dir_okay=False, metavar="DATA")],
    seed: int = 1,
    nests: Annotated[int, typer.Option(min=1, help="How many nests to generate.")] = 1200,
    work: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep finished steps here, and go on from them."),
    ] = None,
    build_only: Annotated[
        bool, typer.Option("--build-only", help="Compile into --work; time later.")
    ] = False,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Start no step after this long. Needs --work.")
    ] = None,
) -> None:
    """Generate loop nests, time each of their plans and write a data set. Needs an idle machine."""
    from irgraph.training.corpus import Corpus

    if work is None and (build_only or seconds is not None):
        raise IrgraphError("--build-only and --seconds need --work, or the steps would be lost")
    if not output.parent.is_dir():
        raise IrgraphError(f"cannot write {output}: there is no folder {output.parent}")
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
