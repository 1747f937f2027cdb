"""`irgraph explain`: each loop's verdict, reason and best plans, for a file or a whole build."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from irgraph.cli.options import BuildFolder, Flags, ProfileFolder
from irgraph.invocation.options import parse_options
from irgraph.report.destination import Destination
from irgraph.report.project import Project, gather, renamed, shortened
from irgraph.report.records import LoopRecord
from irgraph.report.sources import readable
from irgraph.report.terminal import listing, totals
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.compilation import Compilation, find_compilation, project_compilations

_Outputs = dict[Destination, Callable[[Project], str]]


def explain(
    source: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Without it, every file of -p's build.")
    ] = None,
    flags: Flags = None,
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

    With a profile, the loops that took the most time come first.
    """
    from irgraph.tools.project.survey import survey

    words = [*(flags or ()), *([f"-fml-profile-use={profile}"] if profile else [])]
    if source and source.startswith(("-", "@")) and not Path(source).is_file():
        source, words = None, [source, *words]  # the parser took the first flag for FILE
    compilations = _compilations(source, words, build_folder)
    options = [parse_options(each.pcc_flags) for each in compilations]
    outputs = _outputs(html, sarif, embed_source=embed_source)
    for destination in outputs:
        destination.check(each.source for each in compilations)

    compiles = survey(compilations, detailed=html is not None)
    if all(each.failure for each in compiles):
        raise IrgraphError(compiles[0].failure)
    project = gather(compiles)
    _warn(project)
    for destination, render in outputs.items():
        destination.check(Path(file) for file in {entry.key.file for entry in project.entries})
        destination.write(render(project))

    console = Console(soft_wrap=True, stderr=any(each.is_stream for each in outputs))
    records = _as_typed(project, source)
    if source or not outputs:
        for line in listing(records, is_observed=any(each.observed for each in options)):
            console.print(line)
    console.print(totals(records))


def _compilations(
    source: str | None, flags: Sequence[str], build_folder: Path | None
) -> list[Compilation]:
    if source is not None:
        if not Path(source).exists() or Path(source).is_dir():
            problem = "is a folder" if Path(source).is_dir() else "does not exist"
            raise typer.BadParameter(f"'{readable(source)}' {problem}", param_hint="FILE")
        return [find_compilation(Path(source), flags, build_folder)]
    if not build_folder:
        raise typer.BadParameter("name a FILE, or a whole build with -p BUILD_DIR")
    return project_compilations(build_folder, flags)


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


def _as_typed(project: Project, source: str | None) -> list[LoopRecord]:
    """The records with FILE named as the user did, and other files from the working folder."""
    here, typed = Path.cwd(), {str(Path(source).resolve()): str(Path(source))} if source else {}
    return [
        renamed(entry.record, lambda file: typed.get(file) or shortened(file, here))
        for entry in project.entries
    ]
