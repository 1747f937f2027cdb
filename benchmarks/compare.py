"""Time programs under several compilers, interleaved, and check that their output is equal.

    python benchmarks/compare.py tests/cases/wins/*
    python benchmarks/compare.py --compiler 'clang=clang-22 -O3' \\
        --compiler 'pcc=pcc -O3 -fml-parallelize' \\
        --build '{cc} -I {folder} {program} -o {exe}' --run '{exe} input.txt' solver.c

Commands go to the shell. In them {cc} is the compiler, {program} the program as listed, {folder}
and {name} its folder and stem, and {exe} a file in a fresh folder for each program and compiler.
The first compiler is the baseline. The table has each one's best time and its speed-up.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean

from irgraph import toolchain


class CommandFailed(Exception):
    pass


@dataclass(slots=True)
class Result:
    """One program under one compiler. `fault` says why its times do not count."""

    seconds: list[float] = field(default_factory=list)
    fault: str | None = None


@dataclass(frozen=True, slots=True)
class Build:
    """One program under one compiler: the values of the placeholders, and how to run commands."""

    values: Mapping[str, str]
    settings: argparse.Namespace

    def shell(self, template: str) -> tuple["subprocess.CompletedProcess[bytes]", float]:
        command = re.sub(r"\{(\w+)\}", lambda found: self.values.get(found[1], found[0]), template)
        threads = {"OMP_NUM_THREADS": str(self.settings.threads)} if self.settings.threads else {}
        limited = ["timeout", str(self.settings.timeout), "sh", "-c", command]
        start = time.perf_counter()
        done = subprocess.run(
            limited,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | threads,
            check=False,
        )
        elapsed = time.perf_counter() - start
        if done.returncode:
            complaint = done.stderr[-1000:].decode(errors="replace")
            raise CommandFailed(f"`{command}` ended with status {done.returncode}\n{complaint}")
        return done, elapsed

    def prepare(self) -> bytes:
        """Build the program, and return what the check command prints, if there is one."""
        self.shell(self.settings.build)
        if not self.settings.check:
            return b""
        done, _ = self.shell(self.settings.check)
        if not done.stdout + done.stderr:
            raise CommandFailed("the check command printed nothing to compare")
        return done.stdout + done.stderr

    def run(self) -> tuple[bytes, float]:
        """Return the output that must be equal, and the time."""
        done, seconds = self.shell(self.settings.run)
        output = done.stdout
        if pattern := self.settings.time_pattern:
            found = pattern.search(output + done.stderr)
            try:
                seconds = float(found[found.lastindex or 0] if found else "")
            except ValueError:
                raise CommandFailed("--time-pattern finds no number in the output") from None
            if seconds <= 0:
                raise CommandFailed("the program reports a time of zero: give it more work")
            output = pattern.sub(b"", output)
        return b"" if self.settings.check else output, seconds


def measure(
    program: Path, compilers: Mapping[str, str], settings: argparse.Namespace, folder: Path
) -> dict[str, Result]:
    results = {name: Result() for name in compilers}
    builds, checked = {}, {}
    for name, compiler in compilers.items():
        exe = Path(tempfile.mkdtemp(dir=folder), program.stem)
        paths = {"program": program, "folder": program.parent, "name": program.stem, "exe": exe}
        quoted = {key: shlex.quote(str(value)) for key, value in paths.items()}
        builds[name] = Build(quoted | {"cc": compiler}, settings)
        try:
            checked[name] = builds[name].prepare()
        except CommandFailed as error:
            results[name].fault = str(error)

    expected = None
    for _ in range(settings.runs):
        for name in checked:
            try:
                output, seconds = builds[name].run()
            except CommandFailed as error:
                results[name].fault = str(error)
                continue
            expected = expected or (checked[name], output)
            results[name].seconds.append(seconds)
            if (checked[name], output) != expected:
                results[name].fault = "output differs"
    return results


def speedup(results: Mapping[str, Result], name: str) -> float | None:
    baseline, result = next(iter(results.values())), results[name]
    if baseline.fault or result.fault:
        return None
    return min(baseline.seconds) / min(result.seconds)


def cell(results: Mapping[str, Result], name: str) -> str:
    result, ratio = results[name], speedup(results, name)
    timing = f"{min(result.seconds):.3f} s" if result.seconds else ""
    if result.fault:
        return f"{timing}, OUTPUT DIFFERS" if result.fault == "output differs" else "FAILED"
    return timing if ratio is None or name == next(iter(results)) else f"{timing}, {ratio:.2f}x"


def mean_cell(table: Sequence[Mapping[str, Result]], name: str) -> str:
    ratios = [ratio for results in table if (ratio := speedup(results, name))]
    coverage = "" if len(ratios) == len(table) else f" ({len(ratios)} of {len(table)})"
    return f"{geometric_mean(ratios):.2f}x{coverage}" if ratios else "none"


def print_row(first: str, cells: Sequence[str]) -> None:
    print(f"| {first:28} | " + " | ".join(f"{text:>16}" for text in cells) + " |", flush=True)


def named_compiler(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not name or not command:
        raise argparse.ArgumentTypeError(f"expected NAME=COMMAND, not '{text}'")
    return name, command


def time_pattern(text: str) -> re.Pattern[bytes]:
    try:
        return re.compile(os.fsencode(text), re.MULTILINE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def default_compilers() -> dict[str, str]:
    pcc = Path(sys.executable).with_name("pcc")
    return {
        "clang": shlex.join([str(toolchain.clang()), "-O2"]),
        "pcc": shlex.join([str(pcc), "-O2", "-fml-parallelize"]),
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("programs", nargs="+", type=Path)
    add("--compiler", action="append", type=named_compiler, metavar="NAME=COMMAND")
    add("--build", default="{cc} {program} -o {exe} -lstdc++ -lm -pthread", help="%(default)s")
    add("--run", default="{exe}", help="the timed command: %(default)s")
    add("--check", help="run once after --build; all it prints is compared, instead of --run's")
    add("--time-pattern", type=time_pattern, metavar="REGEX", help="group 1 finds --run's seconds")
    add("--runs", type=int, default=3, help="%(default)s")
    add("--threads", type=int, help="sets OMP_NUM_THREADS")
    add("--timeout", type=float, default=600, help="seconds for each command: %(default)s")
    add("--json", type=Path, help="write every run's time here")
    settings = parser.parse_args()
    if settings.runs < 1:
        parser.error("--runs must be at least 1")
    return settings


def main() -> int:
    settings = parse_arguments()
    compilers = dict(settings.compiler or default_compilers())
    print_row("Program", list(compilers))
    print_row("---", ["---:"] * len(compilers))
    table = {}
    for program in settings.programs:
        with tempfile.TemporaryDirectory(prefix="compare-") as folder:
            table[str(program)] = results = measure(program, compilers, settings, Path(folder))
        print_row(program.stem, [cell(results, name) for name in compilers])
        if settings.json:
            document = {"version": 1, "programs": table}
            settings.json.write_text(json.dumps(document, default=asdict, indent=1))
    print_row("Geometric mean", [mean_cell(list(table.values()), name) for name in compilers])

    faults = [
        f"{program} with {name}: {result.fault}"
        for program, results in table.items()
        for name, result in results.items()
        if result.fault
    ]
    print("", *faults or ["All outputs are equal."], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
