"""Time programs under clang, Polly, GCC's autopar and pcc, interleaved, and compare their output.

    python benchmarks/compare.py --only clang,pcc tests/cases/wins/*
    python benchmarks/compare.py --flags='-O3 -march=native' --chart speed.svg \\
        --build '{cc} -I {folder} {program} -o {exe}' --run '{exe} input.txt' solver.c

Commands go to the shell. In them {cc} is the compiler, {program} the program as listed, {folder}
and {name} its folder and stem, and {exe} a file in a fresh folder for each program and compiler.
The first compiler is the baseline. The table has each one's best time and its speed-up.
"""

import argparse
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from irgraph.support import toolchain
from measuring import (
    Build,
    Result,
    add_timing_options,
    named_command,
    other_work,
    prepare_all,
    time_all,
)
from tables import Table, add_output_options

# These promise no equal bits, so their times count all the same.
PEERS = ("polly", "gcc")


def time_pattern(text: str) -> re.Pattern[bytes]:
    try:
        return re.compile(os.fsencode(text), re.MULTILINE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def usual_compilers(flags: str, threads: int | None) -> dict[str, str]:
    clang = shlex.quote(str(toolchain.clang()))
    pcc = shlex.quote(str(Path(sys.executable).with_name("pcc")))
    runtime = shlex.quote(str(toolchain.llvm_prefix() / "lib"))
    polly = "-mllvm -polly -mllvm -polly-parallel -mllvm -polly-omp-backend=LLVM"
    libomp = f"-L{runtime} -Xlinker -rpath -Xlinker {runtime} -lomp -Qunused-arguments"
    return {
        "clang": f"{clang} {flags}",
        "polly": f"{clang} {flags} {polly} {libomp}",
        "gcc": f"gcc {flags} -ftree-parallelize-loops={threads or len(os.sched_getaffinity(0))}",
        "pcc": f"{pcc} {flags} -fml-parallelize",
    }


def parse_arguments(description: str, *, only: str) -> tuple[argparse.Namespace, dict[str, str]]:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("programs", nargs="+", type=Path)
    add("--flags", default="-O2", help="for the usual compilers: %(default)s")
    add("--pcc-flags", default="", help="for pcc alone")
    add("--only", default=only, help="of the usual compilers: %(default)s")
    add("--compiler", action="append", type=named_command, metavar="NAME=COMMAND", help="instead")
    add("--build", default="{cc} {program} -o {exe} -lstdc++ -lm -pthread", help="%(default)s")
    add("--run", default="{exe}", help="the timed command: %(default)s")
    add("--check", help="run once after --build; all it prints is compared, instead of --run's")
    add("--time-pattern", type=time_pattern, metavar="REGEX", help="group 1 finds --run's seconds")
    add("--keep", type=Path, metavar="FOLDER", help="where the builds stay")
    add("--step", choices=("build", "time"), help="only this, with --keep")
    add_timing_options(parser)
    add_output_options(parser)
    settings = parser.parse_args()
    if settings.step and not settings.keep:
        parser.error("--step needs --keep")
    usual = usual_compilers(settings.flags, settings.threads)
    usual["pcc"] += f" {settings.pcc_flags}"
    if unknown := set(settings.only.split(",")) - set(usual):
        parser.error(f"--only knows {', '.join(usual)}, but not '{min(unknown)}'")
    return settings, dict(settings.compiler or {it: usual[it] for it in settings.only.split(",")})


@contextmanager
def measured(
    program: Path, compilers: dict[str, str], settings: argparse.Namespace
) -> Iterator[tuple[dict[str, Build], dict[str, Result]]]:
    """The builds last until the context ends."""
    builds, results = {}, {name: Result() for name in compilers}
    with tempfile.TemporaryDirectory(prefix="compare-") as scratch:
        for name, compiler in compilers.items():
            key = sha256(os.fsencode(f"{program}\0{compiler}\0{name}")).hexdigest()[:12]
            folder = Path(settings.keep or scratch, f"{program.stem}-{key}").absolute()
            builds[name] = Build(program, compiler, folder, settings)
        if settings.step != "time":
            prepare_all(builds, results)
        if settings.step != "build":
            with other_work(settings.load):
                time_all(builds, results, settings)
        yield builds, results


def measure(
    program: Path, compilers: dict[str, str], settings: argparse.Namespace
) -> dict[str, Result]:
    with measured(program, compilers, settings) as (_, results):
        return results


def main() -> int:
    settings, compilers = parse_arguments(__doc__, only="clang,polly,gcc,pcc")
    table = Table(list(compilers), PEERS, bool(settings.load), free_load=settings.load == "free")
    rows = ((str(program), measure(program, compilers, settings)) for program in settings.programs)
    if settings.step == "build":
        table.programs.update(rows)
    else:
        table.report(rows, settings)
    return table.print_faults()


if __name__ == "__main__":
    sys.exit(main())
