"""Compares pcc's build with clang's on each number of threads, and then looks for races."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from irgraph.invocation.options import parse_options
from irgraph.report.records import LoopRecord
from irgraph.report.sources import readable
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.building import LIBRARIES, build_with_clang, build_with_pcc
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.verify.folder_copy import FolderCopy
from irgraph.tools.verify.observing import STATUS, STDOUT, Invocation, Outcome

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


def is_verified(
    compilation: Compilation, invocation: Invocation, counts: Sequence[int], *, races: bool
) -> bool:
    """Prints what each run shows. `counts` are the numbers of threads to try."""
    sanitizer_variables = _sanitizer_variables(compilation) if races else {}
    if isinstance(invocation.folder, FolderCopy) and not invocation.folder.is_whole:
        print("note: this folder is too large to copy, so the program finds only the files that")
        print("      --arg names; to run it in the folder itself, pass --run-in .")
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
    return is_tested and all(each.holds for each in results)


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
    build_with_clang(compilation, plain, LIBRARIES)
    print(f"pcc build: {_count_threaded(build_with_pcc(compilation, threaded, LIBRARIES))}")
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
    _print_run(threads, found, seen)
    return _Result(not differences, seen.threaded)


def _build_sanitized(compilation: Compilation, folder: Path) -> Path:
    # A short test run would otherwise take the serial path, where there is nothing to find.
    forced = replace(compilation, pcc_flags=(*compilation.pcc_flags, "-fml-policy=all"))
    program = folder / "ThreadSanitizer"
    records = build_with_pcc(forced, program, [*LIBRARIES, "-g", "-fsanitize=thread"])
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
        _print_run(threads, f"KILLED by signal {-seen.status}", seen)
        return _Result(False, seen.threaded)
    if invocation.differences(reference.outcome, seen, reference.unsteady):
        # The sanitizer, or a reduction that only this build threads, may be the cause.
        alone = invocation.run(program, 1, variables)
        for difference in invocation.differences(alone, seen, reference.unsteady).values():
            _print_run(threads, f"DIFFERS from this build on one thread: {difference}", seen)
            return _Result(False, seen.threaded)
    _print_run(threads, "no race found", seen)
    return _Result(True, seen.threaded)


def _print_run(threads: int, found: str, seen: Outcome) -> None:
    loops = f"; {seen.threaded} loop{'s' * (seen.threaded != 1)} ran on threads"
    print(readable(f"{threads} threads: {found}{loops}" if threads > 1 else f"1 thread: {found}"))


def _count_threaded(records: Sequence[LoopRecord]) -> str:
    threaded = sum(record.decision == "parallel" for record in records)
    return f"{threaded} of {len(records)} loops threaded"
