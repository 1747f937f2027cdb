"""`irgraph verify` and `tune`, which build and run the user's program."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from irgraph.cli.options import BuildFolder, FilesAndFlags

_Run = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="With -p or --build: the shell command that runs it."),
]
_Arguments = Annotated[
    list[str] | None, typer.Option(help="Without --run: for the program. Repeatable.")
]
_Input = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="The program's input.")
]
_Timeout = Annotated[float, typer.Option(min=0, max=1e6, help="Seconds for each run.")]


def verify(
    words: FilesAndFlags = None,
    build_folder: BuildFolder = None,
    build: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="A shell command that builds it. It runs in a copy."),
    ] = None,
    run: _Run = None,
    threads: Annotated[
        list[int] | None, typer.Option(min=1, help="Repeatable. Default: 1, 2, 3 and 8.")
    ] = None,
    arg: _Arguments = None,
    stdin: _Input = None,
    run_in: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="Run in this folder, and not in a copy of this one."
        ),
    ] = None,
    ignore: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Lines and file names not to compare.")
    ] = None,
    timeout: _Timeout = 600,
    races: Annotated[bool, typer.Option(help="Run ThreadSanitizer.")] = True,
) -> None:
    """Build a program with clang and with pcc, compare what they do, and look for races."""
    from irgraph.tools.project.launching import ignored_lines
    from irgraph.tools.project.programs import find_subject
    from irgraph.tools.verify.building import plan_place
    from irgraph.tools.verify.checks import is_verified
    from irgraph.tools.verify.observing import Invocation

    subject = find_subject(words or (), build_folder, build, run, arg or ())
    given, place = stdin.read_bytes() if stdin else b"", plan_place(subject, run_in)
    with tempfile.TemporaryDirectory(prefix="irgraph-", ignore_cleanup_errors=True) as scratch:
        invocation = Invocation(
            Path(scratch, "run").resolve(), given, timeout, ignored_lines(ignore)
        )
        holds = is_verified(subject, place, invocation, threads or [1, 2, 3, 8], races=races)
    print("verified" if holds else "NOT VERIFIED")
    raise typer.Exit(0 if holds else 1)


def tune(
    words: FilesAndFlags = None,
    build_folder: BuildFolder = None,
    build: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="A shell command that recompiles with pcc."),
    ] = None,
    run: _Run = None,
    arg: _Arguments = None,
    stdin: _Input = None,
    ignore: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Output lines not to compare, such as times."),
    ] = None,
    top: Annotated[int, typer.Option(min=2, help="Plans to time for each loop.")] = 6,
    runs: Annotated[
        int, typer.Option(min=1, help="Runs of each plan. One that seems faster gets more.")
    ] = 3,
    timeout: _Timeout = 600,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say how long it would take.")
    ] = False,
) -> None:
    """Time each loop's top plans on your input, and store the winners for later builds."""
    from irgraph.tools.project.launching import ignored_lines
    from irgraph.tools.project.programs import find_subject, run_build
    from irgraph.tools.tune.search import Search
    from irgraph.tools.tune.trials import Trials

    subject = find_subject(words or (), build_folder, build, run, arg or ())
    given, pattern = stdin.read_bytes() if stdin else b"", ignored_lines(ignore)
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        trials = Trials(subject, Path(scratch).resolve(), given, pattern, timeout)
        search = Search(trials, top, runs)
        try:
            search.estimate()
            if not dry_run:
                search.run()
                search.store()
        finally:
            if build and trials.offers:
                run_build(build, {})  # so that no trial's objects stay in the user's tree
