"""`irgraph graph`: the program graph of a file, or of one loop in it."""

import sys
import warnings
from typing import Annotated, Literal

import typer

from irgraph.cli.options import BuildFolder, Flags, ProfileFolder, Source
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.compilation import find_compilation

Kind = Literal["perfograph", "peg"]
Format = Literal["json", "dot", "graphml", "svg"]


def graph(
    source: Source,
    flags: Flags = None,
    kind: Annotated[Kind, typer.Option(help="Which graph.")] = "perfograph",
    form: Annotated[Format, typer.Option("--format", help="How to print it.")] = "json",
    line: Annotated[
        int | None,
        typer.Option("--loop", metavar="LINE", min=1, help="Only the loop that starts there."),
    ] = None,
    build_folder: BuildFolder = None,
    profile: ProfileFolder = None,
) -> None:
    """Print the program graph of a C, C++, OpenCL C, .ll or .bc file."""
    from irgraph.graphs.export import render
    from irgraph.graphs.files import file_graph, file_peg
    from irgraph.invocation.options import parse_options

    compilation = find_compilation(source, flags, build_folder)
    source, clang_flags = compilation.source, compilation.flags
    if kind == "perfograph":
        if profile:
            raise IrgraphError("a profile enriches only '--kind peg'")
        text = render(file_graph(source, clang_flags, line=line), form)
    else:
        profile = profile or parse_options(compilation.pcc_flags).profile_use
        with warnings.catch_warnings(record=True, action="always") as notes:
            peg = file_peg(source, clang_flags, line=line, profile=profile)
        for each in notes:
            note(str(each.message))
        text = render(peg, form)
    sys.stdout.buffer.write(text.encode())
