"""`irgraph hotspots`: runs a command once, and shows its loops by their share of the time."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from irgraph.cli.options import BuildFolder
from irgraph.report.destination import Destination
from irgraph.report.sources import note, readable
from irgraph.support.errors import IrgraphError


def hotspots(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND")],
    build_folder: BuildFolder = None,
    as_json: Annotated[
        bool,
        typer.Option("--json", help="Print the report. The command's output goes to stderr."),
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write a self-contained page.")
    ] = None,
) -> None:
    """Run a command once, and show where its time goes and what keeps that from threads.

    The program needs no special build. The exit status is the command's.
    """
    from irgraph.report.page import PAGE_START, html_page
    from irgraph.tools.hotspots.measuring import measure_run
    from irgraph.tools.hotspots.sampling import sample_command
    from irgraph.tools.hotspots.summary import json_report, summary

    if build_folder and not build_folder.is_dir():
        raise IrgraphError(f"there is no folder {readable(str(build_folder))}")
    if page := html and Destination(html, (".html", ".htm"), PAGE_START):
        page.check(())
        if as_json and page.is_stream:
            raise IrgraphError("with --json, --html must name a file")
    run = sample_command(command, moves_output=as_json)
    if run.status < 0:
        note(f"the command was ended by a signal: {signal.strsignal(-run.status)}")
    found = measure_run(run, build_folder, detailed=bool(page))
    for _, complaint in found.project.failures:
        print(readable(f"irgraph: warning: {complaint}"), file=sys.stderr)
    if page and found.project.sources:
        page.check(Path(file) for file in {entry.key.file for entry in found.project.entries})
        page.write(html_page(found.project))
    elif page:
        note(f"{html} is not written, since there are no sources to show")
    if as_json:
        print(json_report(found))
    else:
        console = Console(soft_wrap=True, stderr=bool(page and page.is_stream))
        for line in summary(found):
            console.print(line)
    raise typer.Exit(run.status if run.status >= 0 else 128 - run.status)
