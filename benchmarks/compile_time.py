"""Measure pcc's compile time beside clang's, and fail if it misses its targets.

    python benchmarks/compile_time.py
    python benchmarks/compile_time.py --flags='-O3 -Iinclude' src/*.c

Times are processor time, the best of interleaved runs. A small file may take 2.5 times clang's time
plus 0.25 s, and any file 5 times plus as much. One that pcc leaves as clang built it may take 15%
plus 40 ms more. With no file it generates some, and also checks that ten times the loops, or the
depth of calls, take at most 15 times the time and 10 times the memory, and that the ranker adds at
most 0.4 s to a file of 40 loops.
"""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
from irgraph.support import toolchain

SMALL_LIMIT, LARGE_LIMIT, UNCHANGED_LIMIT = (2.5, 0.25), (5, 0.25), (1.15, 0.04)
SMALL_SECONDS, USUAL_DEPTH = 0.1, 200
USUAL_NESTS, SCALE, GROWTH_ALLOWED = 30, 10, 15
NESTS_OF_40_LOOPS, MODEL_SECONDS = 24, 0.4
MOST_RUNS, ENOUGH_SECONDS = 9, 6
NO_LOOP = "int next(int x) { return x + 1; }\n"
NO_CANDIDATE = "void sums(double *a, int n) {\n  for (int i = 1; i < n; i++) a[i] += a[i - 1];\n}\n"
NESTS = (
    "for (int i = 1; i < n - 1; i++)\n  for (int j = 1; j < n - 1; j++)\n"
    "    out[i * n + j] = #.5 * (in[(i - 1) * n + j] + in[(i + 1) * n + j]);\n",
    "for (int i = 0; i < n; i++) {\n  double sum = #;\n  for (int j = 0; j <= i; j++)\n"
    "    sum += in[i * n + j] * in[j];\n  out[i] = sum;\n}\n",
    "for (int i = 1; i < n; i++)\n  out[i] = out[i - 1] + in[i] * #;\n",
)


@dataclass(frozen=True, slots=True, order=True)
class Timing:
    seconds: float
    wall_seconds: float


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    megabytes: float
    limit: float


def program(nests: int, *, one_function: bool) -> str:
    bodies = [NESTS[number % len(NESTS)].replace("#", str(number)) for number in range(nests)]
    return "".join(
        f"void kernel{number}(double *out, const double *in, int n) {{\n{body}}}\n"
        for number, body in enumerate(["".join(bodies)] if one_function else bodies)
    )


def call_chain(depth: int) -> str:
    step = "double step{}(double x) {{ return step{}(x + 1) / 2; }}\n"
    steps = "".join(step.format(number, number - 1) for number in range(1, depth))
    loop = f"for (int i = 0; i < n; i++) a[i] = step{depth - 1}(a[i]);"
    return f"double step0(double x) {{ return x; }}\n{steps}void f(double *a, int n) {{ {loop} }}\n"


def timed(command: Sequence[str]) -> Timing:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, start = used(), time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    elapsed = time.perf_counter() - start
    if done.returncode or "without threads" in done.stderr:  # giving up on a file would be quick
        sys.exit(f"{shlex.join(command)} did not compile cleanly:\n{done.stderr}")
    return Timing(used() - before, elapsed)


def peak_megabytes(command: Sequence[str]) -> float:
    """The most that the command's processes hold together, with shared pages counted once."""
    process, peak = psutil.Popen(command, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):  # one ended while it was read
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.005)
    return peak / 1e6


def measure(label: str, source: Path, flags: Sequence[str], folder: Path) -> Cost:
    theirs, ours = folder / "clang.o", folder / "pcc.o"
    arguments = [*flags, "-c", str(source.absolute()), "-o"]
    plain = [word for word in arguments if not word.startswith("-fml-")]
    clang = [str(toolchain.clang()), *plain, str(theirs)]
    pcc = [str(Path(sys.executable).with_name("pcc")), "-fml-parallelize", *arguments, str(ours)]
    runs: list[tuple[Timing, Timing]] = []
    while len(runs) < MOST_RUNS and sum(run[1].seconds for run in runs) < ENOUGH_SECONDS:
        runs.append((timed(clang), timed(pcc)))
    base, best = map(min, zip(*runs, strict=True))
    threaded = SMALL_LIMIT if base.seconds < SMALL_SECONDS else LARGE_LIMIT
    factor, extra = UNCHANGED_LIMIT if theirs.read_bytes() == ours.read_bytes() else threaded
    cost = Cost(best.seconds, peak_megabytes(pcc), factor * base.seconds + extra)
    times = (base.seconds, best.seconds, cost.limit, best.wall_seconds)
    cells = " | ".join(f"{seconds:.3f} s" for seconds in times)
    print(f"| {label} | {cells} | {cost.megabytes:.0f} MB |", flush=True)
    return cost


def added_by_model(flags: Sequence[str], folder: Path) -> float:
    source = folder / "forty.c"
    source.write_text(program(NESTS_OF_40_LOOPS, one_function=False))
    pcc = [str(Path(sys.executable).with_name("pcc")), "-fml-parallelize", *flags, "-c"]
    command = [*pcc, str(source), "-o", str(folder / "forty.o")]
    policies = ("-fml-policy=heuristic", "-fml-policy=model")
    runs = [[timed([*command, policy]) for policy in policies] for _ in range(MOST_RUNS)]
    ruled, ranked = map(min, zip(*runs, strict=True))
    added = ranked.seconds - ruled.seconds
    print(f"\nOn 40 loops the ranker adds {added:.3f} s.")
    return added


def measure_generated(flags: Sequence[str], folder: Path) -> tuple[dict[str, Cost], list[str]]:
    costs, misses = {}, []

    def generated(label: str, text: str) -> Cost:
        source = folder / "kernels.c"
        source.write_text(text)
        costs[label] = measure(label, source, flags, folder)
        return costs[label]

    generated("No loop", NO_LOOP)
    generated("No candidate loop", NO_CANDIDATE)
    generated("1 loop nest", program(1, one_function=True))
    for layout, size, write in (
        ("nests, a function each", USUAL_NESTS, partial(program, one_function=False)),
        ("nests in one function", USUAL_NESTS, partial(program, one_function=True)),
        ("functions in a chain", USUAL_DEPTH, call_chain),
    ):
        usual, large = (generated(f"{each} {layout}", write(each)) for each in (size, size * SCALE))
        if large.seconds > GROWTH_ALLOWED * usual.seconds:
            misses.append(f"time grows out of proportion with {layout}")
        if large.megabytes > SCALE * usual.megabytes:
            misses.append(f"memory grows out of proportion with {layout}")
    if (added := added_by_model(flags, folder)) > MODEL_SECONDS:
        misses.append(f"the ranker adds {added:.2f} s to 40 loops")
    return costs, misses


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", nargs="*", type=Path)
    parser.add_argument("--flags", type=shlex.split, default="-O2", help="%(default)s")
    settings = parser.parse_args()
    os.environ["PCC_CACHE_DIR"] = ""  # every run is a first one
    print("| File | clang | pcc | Limit | pcc's wall time | pcc's memory |")
    print("|---" + "|---:" * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        costs = {str(it): measure(it.name, it, settings.flags, folder) for it in settings.sources}
        costs, misses = (costs, []) if costs else measure_generated(settings.flags, folder)
    misses += [
        f"{label} takes {cost.seconds / cost.limit:.2f} times its limit"
        for label, cost in costs.items()
        if cost.seconds > cost.limit
    ]
    print("", *misses or ["All targets hold."], sep="\n")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
