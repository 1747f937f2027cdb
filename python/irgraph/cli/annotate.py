"""`irgraph annotate`: the source with portable pragmas."""

import sys
from typing import Annotated

import typer

from irgraph.cli.options import BuildFolder, Dialect, Flags, Source
from irgraph.invocation.options import parse_options
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.compilation import find_compilation


def annotate(
    source: Source,
    flags: Flags = None,
    build_folder: BuildFolder = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print only the changes.")] = False,
    in_place: Annotated[bool, typer.Option("--in-place", help="Change the file.")] = False,
    dialect: Annotated[Dialect, typer.Option(help="The kind of pragma.")] = "openmp",
) -> None:
    """Print the source with pragmas that GCC and clang build without pcc."""
    from irgraph.compiler.ranking import check_ranker_files
    from irgraph.tools.annotate.annotation import annotate_source
    from irgraph.tools.annotate.changes import replace_file, unified_diff

    if not source.is_file():
        raise IrgraphError(f"{source} is not a regular file")
    compilation = find_compilation(source, flags, build_folder)
    options = parse_options([*compilation.flags, *compilation.pcc_flags])
    if options.observed:
        raise IrgraphError("annotate writes only what is proved; drop -fml-parallelize=observed")
    check_ranker_files(options)
    result = annotate_source(compilation.source, compilation.flags, dialect, options)
    if in_place and result.count:
        replace_file(source, result.original, result.annotated)
    if diff:
        sys.stdout.buffer.write(unified_diff(source, result.original, result.annotated))
    elif not in_place:
        sys.stdout.buffer.write(result.annotated)
    sys.stdout.flush()
    for site, reason in result.left_alone:
        place = f"{site.file}:{site.line}:{site.column}"
        print(f"{place}: note: loop left alone: {reason}", file=sys.stderr)
    if result.wakes:
        woken = f"-f{dialect} will also turn on the code that the file already has for it"
        print(f"{source}: note: {woken}", file=sys.stderr)
    print(f"{source}: {result.count} loop{'s' * (result.count != 1)} annotated", file=sys.stderr)
