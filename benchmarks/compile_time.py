"""Measure pcc's compile time and memory, and fail if they miss their targets.

A small file must take under 1 s and 400 MB. A file ten times the usual size, as more functions or
as one longer function, may take at most 15 times the time beyond start-up and 10 times the memory.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from irgraph import toolchain

SMALL_SECONDS, SMALL_MEGABYTES = 1.0, 400
USUAL_NESTS, SCALE, GROWTH_ALLOWED = 30, 10, 15
RUNS, ENOUGH_SECONDS = 3, 5
NESTS = (
    "for (int i = 1; i < n - 1; i++)\n  for (int j = 1; j < n - 1; j++)\n"
    "    out[i * n + j] = #.5 * (in[(i - 1) * n + j] + in[(i + 1) * n + j]);\n",
    "for (int i = 0; i < n; i++) {\n  double sum = #;\n  for (int j = 0; j <= i; j++)\n"
    "    sum += in[i * n + j] * in[j];\n  out[i] = sum;\n}\n",
    "for (int i = 1; i < n; i++)\n  out[i] = out[i - 1] + in[i] * #;\n",
)


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    analysis_seconds: float
    megabytes: float


def program(nests: int, *, one_function: bool) -> str:
    bodies = [NESTS[number % len(NESTS)].replace("#", str(number)) for number in range(nests)]
    return "".join(
        f"void kernel{number}(double *out, const double *in, int n) {{\n{body}}}\n"
        for number, body in enumerate(["".join(bodies)] if one_function else bodies)
    )


def best_seconds(command: Sequence[str]) -> float:
    times: list[float] = []
    while len(times) < RUNS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
        times.append(time.perf_counter() - start)
        if done.returncode or done.stderr:  # giving up on a file would be quick
            sys.exit(f"{command[0]} did not compile cleanly:\n{done.stderr}")
    return min(times)


def peak_megabytes(command: Sequence[str]) -> float:
    """The most that the command's processes hold together, with shared pages counted once."""
    process, peak = psutil.Popen(command), 0
    while process.poll() is None:
        with suppress(psutil.Error):  # one ended while it was read
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.005)
    return peak / 1e6


def measure(label: str, text: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernels.c")
        source.write_text(text)
        arguments = ["-O2", "-c", str(source), "-o", str(source.with_suffix(".o"))]
        pcc = [str(Path(sys.executable).with_name("pcc")), "-fml-parallelize", *arguments]
        clang_seconds = best_seconds([str(toolchain.clang()), *arguments])
        # A report alone takes the front end, legality and the ranker, and no optimiser or back end.
        analysis = [pcc[0], "-fml-report=/dev/null", *arguments, "-O0", "-emit-llvm"]
        cost = Cost(best_seconds(pcc), best_seconds(analysis), peak_megabytes(pcc))
    times = " | ".join(f"{t:.2f} s" for t in (clang_seconds, cost.seconds, cost.analysis_seconds))
    print(f"| {label} | {times} | {cost.megabytes:.0f} MB |", flush=True)
    return cost


def outgrows(small: float, usual: float, large: float) -> bool:
    return large - small > GROWTH_ALLOWED * (usual - small)


def main() -> int:
    print("| File | clang | pcc | Analysis alone | pcc's memory |\n|---|---:|---:|---:|---:|")
    small = measure("1 loop nest", program(1, one_function=True))
    misses = []
    if small.seconds >= SMALL_SECONDS or small.megabytes >= SMALL_MEGABYTES:
        misses.append(f"a small file must take under {SMALL_SECONDS} s and {SMALL_MEGABYTES} MB")
    for one_function, layout in ((False, "a function each"), (True, "in one function")):
        usual, large = (
            measure(f"{nests} nests, {layout}", program(nests, one_function=one_function))
            for nests in (USUAL_NESTS, USUAL_NESTS * SCALE)
        )
        if outgrows(small.seconds, usual.seconds, large.seconds):
            misses.append(f"time grows out of proportion with nests {layout}")
        if outgrows(small.analysis_seconds, usual.analysis_seconds, large.analysis_seconds):
            misses.append(f"analysis time grows out of proportion with nests {layout}")
        # A few megabytes more are lost in the sampling, so memory is compared whole.
        if large.megabytes > SCALE * usual.megabytes:
            misses.append(f"memory grows out of proportion with nests {layout}")
    print("", *misses or ["All targets hold."], sep="\n")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
