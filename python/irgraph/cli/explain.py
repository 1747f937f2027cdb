"""`irgraph explain`: each loop's verdict, reason and best plans, for a file or a whole build."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from irgraph.cli.options import BuildFolder, FilesAndFlags, ProfileFolder
from irgraph.invocation.options import parse_options
from irgraph.report.destination import Destination
from irgraph.report.project import Project, renamed, shortened
from irgraph.report.records import LoopRecord
from irgraph.report.sources import readable
from irgraph.report.terminal import listing, totals
from irgraph.support.errors import IrgraphError

_Outputs = dict[Destination, Callable[[Project], str]]


def explain(
    words: FilesAndFlags = None,
    build_folder: BuildFolder = None,
    profile: ProfileFolder = None,
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write a self-contained page.")
    ] = None,
    embed_source: Annotated[
        bool, typer.Option(help="Put the text of each file with a loop into the page.")
    ] = True,
    sarif: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write a SARIF 2.1.0 log.")
    ] = None,
) -> None:
    """Show what pcc decides for each loop, why, and which loops deserve a closer look.

    With a profile, the loops with the most estimated work come first.
    """
    from irgraph.tools.project.finding import find_build
    from irgraph.tools.project.reporting import project_report

    build = find_build(
        [*(words or ()), *([f"-fml-profile-use={profile}"] if profile else [])], build_folder
    )
    compilations = build.compilations
    options = [parse_options(each.pcc_flags) for each in compilations]
    outputs = _outputs(html, sarif, embed_source=embed_source)
    for destination in outputs:
        destination.check(each.source for each in compilations)

    project = project_report(build, detailed=html is not None, brief=not outputs)
    _warn(project)
    for destination, render in outputs.items():
        destination.check(Path(file) for file in {entry.key.file for entry in project.entries})
        destination.write(render(project))

    console = Console(soft_wrap=True, stderr=any(each.is_stream for each in outputs))
    records = _as_typed(project, build.files)
    if build.files or not outputs:
        for line in listing(records, is_observed=any(each.observed for each in options)):
            console.print(line)
    console.print(totals(records))


def _outputs(html: Path | None, sarif: Path | None, *, embed_source: bool) -> _Outputs:
    from irgraph.report.page import PAGE_START, html_page
    from irgraph.report.sarif import SARIF_START, sarif_log

    if html and sarif and html.resolve() == sarif.resolve():
        raise IrgraphError(f"--html and --sarif both name {html}")
    outputs: _Outputs = {}
    if html:
        outputs[Destination(html, (".html", ".htm"), PAGE_START)] = partial(
            html_page, with_source=embed_source
        )
    if sarif:
        outputs[Destination(sarif, (".sarif",), SARIF_START)] = sarif_log
    return outputs


def _warn(project: Project) -> None:
    for note in project.notes:
        print(readable(note), file=sys.stderr)
    for _, complaint in project.failures:
        print(readable(f"irgraph: warning: {complaint}"), file=sys.stderr)


def _as_typed(project: Project, files: Sequence[Path]) -> list[LoopRecord]:
    """The records with `files` named as the user did, and other files from the working folder."""
    here, typed = Path.cwd(), {str(file.resolve()): str(file) for file in files}
    return [
        renamed(entry.record, lambda file: typed.get(file) or shortened(file, here))
        for entry in project.entries
    ]
