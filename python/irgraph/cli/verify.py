"""`irgraph verify`: the user's own program, built both ways and run under a race detector."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from irgraph import toolchain
from irgraph.cli.compilation import BuildFolder, Compilation, Flags, Source, find_compilation
from irgraph.cli.running import build_with_clang, build_with_pcc
from irgraph.driver.options import parse_options
from irgraph.errors import IrgraphError
from irgraph.report.records import LoopRecord

_LIBRARIES = ("-lm", "-pthread")
_SANITIZER_REPORT = b"ThreadSanitizer"


@dataclass(frozen=True, slots=True)
class _Invocation:
    """How every build of the program is run."""

    arguments: Sequence[str]
    stdin: bytes
    limit_s: float

    def run(
        self, program: Path, threads: int, environment: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        try:
            return subprocess.run(
                ["program", *self.arguments],  # one argv[0] for all builds, in case it is printed
                executable=program,
                input=self.stdin,
                capture_output=True,
                env={**os.environ, **(environment or {}), "OMP_NUM_THREADS": str(threads)},
                timeout=self.limit_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise IrgraphError(
                f"the {program.name} build is still running after {self.limit_s:g} s; "
                "give it less work or raise --timeout"
            ) from None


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
    timeout: Annotated[float, typer.Option(min=0, max=1e6, help="Seconds for each run.")] = 600,
    races: Annotated[bool, typer.Option(help="Run ThreadSanitizer with Archer.")] = True,
) -> None:
    """Build a program with clang and with pcc, compare what they print, and look for races."""
    compilation = find_compilation(source, flags, build_folder, runs=True)
    invocation = _Invocation(arg or (), stdin.read_bytes() if stdin else b"", timeout)
    counts = threads or [1, 2, 3, 8]
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        holds = _compare(compilation, invocation, counts, Path(folder))
        if races:
            holds &= _detect_races(compilation, invocation, max(2, *counts), Path(folder))
    print("verified" if holds else "NOT VERIFIED")
    raise typer.Exit(0 if holds else 1)


def _compare(
    compilation: Compilation, invocation: _Invocation, counts: Sequence[int], folder: Path
) -> bool:
    plain, threaded = folder / "clang", folder / "pcc"
    options = parse_options([*compilation.flags, *compilation.pcc_flags])
    build_with_clang(compilation, plain, _LIBRARIES)
    print(f"pcc build: {_count_threaded(build_with_pcc(compilation, threaded, _LIBRARIES))}")
    expected, reference = invocation.run(plain, 1), "clang's build"
    if difference := _difference(expected, invocation.run(plain, 1)):
        raise IrgraphError(f"two runs of clang's build already differ: {difference}")
    if expected.returncode:
        print(f"note: clang's build ends with status {expected.returncode}")
    if options.fp_reductions:
        print("note: floating-point reductions may be reordered, so clang's output is not required")
        expected, reference = invocation.run(threaded, 1), "pcc's build on one thread"
    holds = True
    for count in counts:
        difference = _difference(expected, invocation.run(threaded, count))
        found = f"DIFFERS from {reference}: {difference}" if difference else f"same as {reference}"
        print(f"{count} thread{'s' * (count != 1)}: {found}")
        holds &= difference is None
    return holds


def _detect_races(
    compilation: Compilation, invocation: _Invocation, threads: int, folder: Path
) -> bool:
    # A short test run would otherwise take the serial path, where there is nothing to find.
    forced = replace(compilation, pcc_flags=(*compilation.pcc_flags, "-fml-policy=all"))
    program = folder / "ThreadSanitizer"
    records = build_with_pcc(forced, program, [*_LIBRARIES, "-g", "-fsanitize=thread"])
    print(f"ThreadSanitizer build, with -fml-policy=all: {_count_threaded(records)}")
    done = invocation.run(program, threads, toolchain.archer_environment())
    if _SANITIZER_REPORT in done.stderr:
        print(done.stderr.decode(errors="replace"))
        return False
    if done.returncode < 0:
        print(f"{threads} threads: KILLED by signal {-done.returncode}")
        return False
    print(f"{threads} threads: no race found")
    return True


def _count_threaded(records: Sequence[LoopRecord]) -> str:
    threaded = sum(record.decision == "parallel" for record in records)
    return f"{threaded} of {len(records)} loops threaded"


def _difference(
    expected: "subprocess.CompletedProcess[bytes]", seen: "subprocess.CompletedProcess[bytes]"
) -> str | None:
    if seen.returncode != expected.returncode:
        return f"exit status {seen.returncode}, not {expected.returncode}"
    outputs = (done.stdout.splitlines(keepends=True) for done in (expected, seen))
    for number, lines in enumerate(zip_longest(*outputs, fillvalue=b""), 1):
        if lines[0] != lines[1]:
            old, new = (line.decode(errors="replace") for line in lines)
            return f"line {number} is {new!r}, not {old!r}"
    return None
