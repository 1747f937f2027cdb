"""`irgraph verify` and `tune`, which build and run the user's program."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from irgraph.cli.options import BuildFolder, Flags, Source
from irgraph.support.errors import IrgraphError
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


def tune(
    source: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, metavar="[FILE]")
    ] = None,
    flags: Flags = None,
    build_folder: BuildFolder = None,
    build: Annotated[
        str | None, typer.Option(help="Instead of FILE: a shell command that recompiles with pcc.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(help="With --build: the shell command to time.")
    ] = None,
    arg: Annotated[list[str] | None, typer.Option(help="For FILE's program. Repeatable.")] = None,
    stdin: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The program's input.")
    ] = None,
    ignore: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Output lines not to compare, such as times."),
    ] = None,
    top: Annotated[int, typer.Option(min=2, help="Plans to time for each loop.")] = 6,
    runs: Annotated[int, typer.Option(min=1, help="Runs of each plan; the best counts.")] = 3,
    timeout: Annotated[float, typer.Option(min=0, max=1e6, help="Seconds for each run.")] = 600,
) -> None:
    """Time each loop's top plans on your input, and store the winners for later builds."""
    from irgraph.tools.tune.search import Search
    from irgraph.tools.tune.trials import Trials, command_builder, file_builder, ignored_lines

    for_file = arg or flags or build_folder
    if bool(source) == bool(build) or bool(build) != bool(run) or (build and for_file):
        raise IrgraphError("give either FILE, with any --arg and flags, or both --build and --run")
    pattern = ignored_lines(ignore)
    with tempfile.TemporaryDirectory(prefix="irgraph-") as name:
        folder = Path(name)
        if source:
            compilation = find_compilation(source, flags, build_folder, runs=True)
            builder = file_builder(compilation, folder)
            command = [str(folder / "program"), *(arg or ())]
        else:
            builder, command = command_builder(build or ""), ["/bin/sh", "-c", run or ""]
        given = stdin.read_bytes() if stdin else b""
        search = Search(Trials(builder, command, folder, given, pattern, timeout), top, runs)
        try:
            search.run()
            search.store()
        finally:
            if build and search.has_built:
                builder({})  # so that no trial's objects stay in the user's tree
