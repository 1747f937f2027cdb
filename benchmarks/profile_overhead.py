"""How much time and memory `-fml-profile-generate` adds to programs, against plain clang.

    python benchmarks/profile_overhead.py tests/cases/wins/*.c
    python benchmarks/profile_overhead.py --build '{cc} {program} util.c -o {exe}' \\
        --run '{exe} input.txt' --expect 'PASSED' solver.c

The placeholders are those of compare.py. Time is CPU time, writing the profile included, and
memory is the peak resident size. Both come from GNU time, which unlike Python is too small to
raise its child's peak.
"""

import argparse
import re
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from irgraph.support import toolchain
from measuring import Build, CommandFailed
from tables import print_row


def prepare(program: Path, compiler: list[str], settings: argparse.Namespace, place: Path) -> Build:
    build = Build(program, f"{shlex.join(compiler)} {settings.flags}", place, settings)
    build.prepare()
    return build


def cost(build: Build, record: Path) -> tuple[float, float]:
    """Seconds and megabytes of one run."""
    timer = shlex.join(["/usr/bin/time", "-f", "%U %S %M", "-o", str(record)])
    done = build.shell(f"{timer} {build.settings.run}")
    if not build.settings.expect.search(done.stdout.decode(errors="replace")):
        raise CommandFailed(f"the output of {build.program} does not match --expect")
    user, system, kilobytes = map(float, record.read_text().split())
    return user + system, kilobytes / 1024


def measure(program: Path, settings: argparse.Namespace, folder: Path) -> list[list[float]]:
    """The least seconds and megabytes of the native program, and of the instrumented one."""
    profiles = folder / "profiles"
    pcc = [str(Path(sys.executable).with_name("pcc")), f"-fml-profile-generate={profiles}"]
    builds = [
        prepare(program, [str(toolchain.clang())], settings, folder / "native"),
        prepare(program, pcc, settings, folder / "instrumented"),
    ]
    rounds = [[cost(build, folder / "cost") for build in builds] for _ in range(settings.runs)]
    if not any(profiles.glob("*.pccprof")):
        raise CommandFailed(f"{program} wrote no profile")
    return [list(map(min, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("programs", nargs="+", type=Path)
    add("--flags", default="-O2", help="for both compilers: %(default)s")
    add("--build", default="{cc} {program} -o {exe} -lstdc++ -lm -pthread", help="%(default)s")
    add("--run", default="{exe}", help="one program and its arguments: %(default)s")
    add("--expect", type=re.compile, default="", metavar="REGEX", help="each run must print it")
    add("--runs", type=int, default=1, help="%(default)s")
    add("--timeout", type=float, default=3600, help="seconds for each command: %(default)s")
    settings = parser.parse_args(namespace=argparse.Namespace(threads=None, check=None))
    if settings.runs < 1:
        parser.error("--runs must be at least 1")
    return settings


def main() -> int:
    settings = parse_arguments()
    print_row("Program", ["Native", "Profiled", "Time", "Native", "Profiled", "Memory"])
    print_row("---", ["---:"] * 6)
    time_ratios, memory_ratios = [], []
    for program in settings.programs:
        with tempfile.TemporaryDirectory(prefix="overhead-") as folder:
            try:
                native, profiled = measure(program, settings, Path(folder))
            except CommandFailed as error:
                sys.exit(str(error))
        if not native[0]:
            sys.exit(f"{program} is too quick to time: give it more work")
        time_ratios.append(profiled[0] / native[0])
        memory_ratios.append(profiled[1] / native[1])
        times = [f"{native[0]:.2f} s", f"{profiled[0]:.2f} s", f"{time_ratios[-1]:.1f}x"]
        sizes = [f"{native[1]:.1f} MB", f"{profiled[1]:.1f} MB", f"{memory_ratios[-1]:.1f}x"]
        print_row(program.stem, times + sizes)
    means = (f"{geometric_mean(ratios):.1f}x" for ratios in (time_ratios, memory_ratios))
    print_row("Geometric mean", [text for mean in means for text in ("", "", mean)])
    return 0


if __name__ == "__main__":
    sys.exit(main())
