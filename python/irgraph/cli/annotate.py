"""`irgraph annotate`: the source with portable pragmas."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from irgraph.cli.options import BuildFolder, Dialect, FilesAndFlags
from irgraph.invocation.options import parse_options
from irgraph.report.project import shortened
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.compilation import Compilation


class _Result(NamedTuple):
    original: bytes = b""
    annotated: bytes = b""
    notes: tuple[str, ...] = ()
    failure: str | None = None


def annotate(
    words: FilesAndFlags = None,
    build_folder: BuildFolder = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print only the changes.")] = False,
    in_place: Annotated[bool, typer.Option("--in-place", help="Change the files.")] = False,
    dialect: Annotated[Dialect, typer.Option(help="The kind of pragma.")] = "openmp",
) -> None:
    """Print the source with pragmas that GCC and clang build without pcc."""
    from irgraph.tools.annotate.changes import replace_file, unified_diff
    from irgraph.tools.project.finding import find_build
    from irgraph.tools.project.workers import local_workers

    build = find_build(words or (), build_folder)
    typed = {file.resolve(): file for file in build.files}
    compilations: dict[Path, Compilation] = {}  # a file that is compiled twice, by its first flags
    for each in build.compilations:
        real = each.source.resolve()
        compilations.setdefault(typed.get(real) or Path(shortened(real, Path.cwd())), each)
    is_lone = len(compilations) == 1
    if not (is_lone or diff or in_place):
        raise IrgraphError("for several files, give --diff or --in-place")
    work = partial(_annotated, dialect=dialect)
    if is_lone:
        results = list(map(work, compilations, compilations.values()))
    else:
        with local_workers(len(compilations)) as pool:
            results = list(pool.map(work, compilations, compilations.values()))
    if failures := [each.failure for each in results if each.failure]:
        raise IrgraphError("\n".join(failures))
    for source, (original, annotated, notes, _) in zip(compilations, results, strict=True):
        if in_place and annotated != original:
            replace_file(source, original, annotated)
        if diff:
            sys.stdout.buffer.write(unified_diff(source, original, annotated))
        elif not in_place:
            sys.stdout.buffer.write(annotated)
        sys.stdout.flush()
        print(*notes, sep="\n", file=sys.stderr)


def _annotated(source: Path, compilation: Compilation, dialect: Dialect) -> _Result:
    """`source` is the file's name in messages."""
    from irgraph.compiler.ranking import check_ranker_files
    from irgraph.tools.annotate.annotation import annotate_source

    options = parse_options([*compilation.flags, *compilation.pcc_flags])
    if options.observed:
        raise IrgraphError("annotate writes only what is proved; drop -fml-parallelize=observed")
    check_ranker_files(options)
    if not source.is_file():
        return _Result(failure=f"{source} is not a regular file")
    try:
        result = annotate_source(compilation.source, compilation.flags, dialect, options)
    except IrgraphError as error:
        return _Result(failure=str(error))
    notes = [
        f"{site.file}:{site.line}:{site.column}: note: loop left alone: {reason}"
        for site, reason in result.left_alone
    ]
    if result.wakes:
        woken = f"-f{dialect} will also turn on the code that the file already has for it"
        notes.append(f"{source}: note: {woken}")
    notes.append(f"{source}: {result.count} loop{'s' * (result.count != 1)} annotated")
    return _Result(result.original, result.annotated, tuple(notes))
