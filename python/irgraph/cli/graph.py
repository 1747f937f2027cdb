"""`irgraph graph`: the program graph of a file, or of one loop in it."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from irgraph.cli.compilation import BuildFolder, Flags, Source, find_compilation
from irgraph.errors import IrgraphError


class Kind(StrEnum):
    PERFOGRAPH = "perfograph"
    PEG = "peg"


class Format(StrEnum):
    JSON = "json"
    DOT = "dot"
    GRAPHML = "graphml"
    SVG = "svg"


def graph(
    source: Source,
    flags: Flags = None,
    kind: Annotated[Kind, typer.Option(help="Which graph.")] = Kind.PERFOGRAPH,
    form: Annotated[Format, typer.Option("--format", help="How to print it.")] = Format.JSON,
    line: Annotated[
        int | None,
        typer.Option("--loop", metavar="LINE", min=1, help="Only the loop that starts there."),
    ] = None,
    build_folder: BuildFolder = None,
) -> None:
    """Print the program graph of a C, C++, .ll or .bc file."""
    from irgraph.graphs.export import render
    from irgraph.graphs.files import file_graph

    if kind is not Kind.PERFOGRAPH:
        raise IrgraphError(f"'--kind {kind}' is not available in this version")
    compilation = find_compilation(source, flags, build_folder)
    built = file_graph(compilation.source, compilation.flags, line=line)
    sys.stdout.buffer.write(render(built, form.value).encode())
