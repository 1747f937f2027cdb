"""`irgraph verify`: the user's own program, built both ways and run under a race detector."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from irgraph.cli.compilation import BuildFolder, Compilation, Flags, Source, find_compilation
from irgraph.cli.folder_copy import FolderCopy, plan_copy
from irgraph.cli.observing import STATUS, STDOUT, Invocation, Outcome
from irgraph.cli.running import build_with_clang, build_with_pcc
from irgraph.cli.trials import ignored_lines
from irgraph.invocation.options import parse_options
from irgraph.report.records import LoopRecord
from irgraph.report.sources import readable
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError

_LIBRARIES = ("-lm", "-pthread")
_SANITIZER_REPORT = b"ThreadSanitizer"
_NO_THREADS = (
    "no loop ran on threads, so nothing was tested. Give the program more work, let it end by "
    "`exit` or `return`, and see `irgraph explain`"
)


class _Result(NamedTuple):
    """`threaded` counts the loops that ran on threads."""

    holds: bool
    threaded: int


@dataclass(frozen=True, slots=True)
class _Reference:
    """`unsteady` is what differs between any two runs, such as a log with times in it."""

    name: str
    outcome: Outcome
    unsteady: Collection[str]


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
    compilation = find_compilation(source, flags, build_folder, runs=True)
    sanitizer_variables = _sanitizer_variables(compilation) if races else {}
    place = run_in or plan_copy(arg or ())
    if isinstance(place, FolderCopy) and not place.is_whole:
        print("note: this folder is too large to copy, so the program finds only the files that")
        print("      --arg names; to run it in the folder itself, pass --run-in .")
    given = stdin.read_bytes() if stdin else b""
    invocation = Invocation(arg or (), given, timeout, place, ignored_lines(ignore))
    counts = threads or [1, 2, 3, 8]
    with tempfile.TemporaryDirectory(prefix="irgraph-") as name:
        folder = Path(name)
        reference = _build_both(compilation, invocation, folder)
        results = [_compare(invocation, reference, folder / "pcc", count) for count in counts]
        if races:
            program = _build_sanitized(compilation, folder)
            most = max(2, *counts)
            results.append(_detect_races(invocation, reference, program, most, sanitizer_variables))
    is_tested = any(each.threaded for each in results)
    if not is_tested:
        print(_NO_THREADS)
    holds = is_tested and all(each.holds for each in results)
    print("verified" if holds else "NOT VERIFIED")
    raise typer.Exit(0 if holds else 1)


def _sanitizer_variables(compilation: Compilation) -> dict[str, str]:
    """Only the program's own OpenMP needs Archer."""
    try:
        return toolchain.archer_environment()
    except IrgraphError:
        if any(flag.partition("=")[0] == "-fopenmp" for flag in compilation.flags):
            raise
        return {}


def _build_both(compilation: Compilation, invocation: Invocation, folder: Path) -> _Reference:
    plain, threaded = folder / "clang", folder / "pcc"
    build_with_clang(compilation, plain, _LIBRARIES)
    print(f"pcc build: {_count_threaded(build_with_pcc(compilation, threaded, _LIBRARIES))}")
    expected = invocation.run(plain, 1)
    unsteady = invocation.differences(expected, invocation.run(plain, 1))
    if difference := unsteady.get(STATUS) or unsteady.get(STDOUT):
        raise IrgraphError(f"two runs of clang's build already differ: {difference}")
    for what in unsteady:
        print(readable(f"note: {what} differs between two runs of clang's build, and is ignored"))
    if expected.status:
        print(f"note: clang's build ends with status {expected.status}")
    if parse_options([*compilation.flags, *compilation.pcc_flags]).fp_reductions:
        print("note: floating-point reductions may be reordered, so clang's output is not required")
        return _Reference("pcc's build on one thread", invocation.run(threaded, 1), unsteady)
    return _Reference("clang's build", expected, unsteady)


def _compare(invocation: Invocation, reference: _Reference, program: Path, threads: int) -> _Result:
    seen = invocation.run(program, threads)
    differences = invocation.differences(reference.outcome, seen, reference.unsteady)
    found = f"same as {reference.name}"
    if differences:
        found = f"DIFFERS from {reference.name}: {next(iter(differences.values()))}"
    _tell(threads, found, seen)
    return _Result(not differences, seen.threaded)


def _build_sanitized(compilation: Compilation, folder: Path) -> Path:
    # A short test run would otherwise take the serial path, where there is nothing to find.
    forced = replace(compilation, pcc_flags=(*compilation.pcc_flags, "-fml-policy=all"))
    program = folder / "ThreadSanitizer"
    records = build_with_pcc(forced, program, [*_LIBRARIES, "-g", "-fsanitize=thread"])
    print(f"ThreadSanitizer build, with -fml-policy=all: {_count_threaded(records)}")
    return program


def _detect_races(
    invocation: Invocation,
    reference: _Reference,
    program: Path,
    threads: int,
    variables: Mapping[str, str],
) -> _Result:
    seen = invocation.run(program, threads, variables)
    if _SANITIZER_REPORT in seen.stderr:
        print(seen.stderr.decode(errors="replace"))
        return _Result(False, seen.threaded)
    if seen.status < 0:
        _tell(threads, f"KILLED by signal {-seen.status}", seen)
        return _Result(False, seen.threaded)
    if invocation.differences(reference.outcome, seen, reference.unsteady):
        # The sanitizer, or a reduction that only this build threads, may be the cause.
        alone = invocation.run(program, 1, variables)
        for difference in invocation.differences(alone, seen, reference.unsteady).values():
            _tell(threads, f"DIFFERS from this build on one thread: {difference}", seen)
            return _Result(False, seen.threaded)
    _tell(threads, "no race found", seen)
    return _Result(True, seen.threaded)


def _tell(threads: int, found: str, seen: Outcome) -> None:
    loops = f"; {seen.threaded} loop{'s' * (seen.threaded != 1)} ran on threads"
    print(readable(f"{threads} threads: {found}{loops}" if threads > 1 else f"1 thread: {found}"))


def _count_threaded(records: Sequence[LoopRecord]) -> str:
    threaded = sum(record.decision == "parallel" for record in records)
    return f"{threaded} of {len(records)} loops threaded"
