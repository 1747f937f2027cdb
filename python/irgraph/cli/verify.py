"""`irgraph verify`: the user's own program, built both ways and run under a race detector."""

from pathlib import Path
from typing import Annotated

import typer

from irgraph.cli.options import BuildFolder, Flags, Source
from irgraph.tools.project.compilation import find_compilation


def verify(
    source: Source,
    flags: Flags = None,
    build_folder: BuildFolder = None,
    threads: Annotated[
        list[int] | None, typer.Option(min=1, help="Repeatable. Default: 1, 2, 3 and 8.")
    ] = None,
    arg: Annotated[list[str] | None, typer.Option(help="For the program. Repeatable.")] = None,
    stdin: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The program's input.")
    ] = None,
    run_in: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="Run in this folder, and not in a copy of this one."
        ),
    ] = None,
    ignore: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Lines and file names not to compare.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, max=1e6, help="Seconds for each run.")] = 600,
    races: Annotated[bool, typer.Option(help="Run ThreadSanitizer.")] = True,
) -> None:
    """Build a program with clang and with pcc, compare what they do, and look for races."""
    from irgraph.tools.tune.trials import ignored_lines
    from irgraph.tools.verify.checks import is_verified
    from irgraph.tools.verify.folder_copy import plan_copy
    from irgraph.tools.verify.observing import Invocation

    compilation = find_compilation(source, flags, build_folder, runs=True)
    given, place = stdin.read_bytes() if stdin else b"", run_in or plan_copy(arg or ())
    invocation = Invocation(arg or (), given, timeout, place, ignored_lines(ignore))
    holds = is_verified(compilation, invocation, threads or [1, 2, 3, 8], races=races)
    print("verified" if holds else "NOT VERIFIED")
    raise typer.Exit(0 if holds else 1)
