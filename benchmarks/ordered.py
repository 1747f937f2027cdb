"""Time programs with ordered loops, and give each one's serial share and peak memory.

    python benchmarks/ordered.py tests/cases/ordered/*

It takes the options of compare.py, and shows the last compiler against the first. The serial share
is the time outside threaded loops plus the stages' time in order, as a part of all threads' work.
It comes from further runs with PCC_STATS=1. Its bound is Amdahl's law for any number of cores: a
projection, not a measurement. The exit status is 1 on a fault or a missed target.
"""

import os
import re
import sys
from collections.abc import Mapping
from statistics import median

from compare import PEERS, measured, parse_arguments
from measuring import Build, CommandFailed, Result, totals
from tables import MEAN, Table, print_head, print_row

MEAN_TARGET, LEAST_TARGET = 1.7, 1.35
_LOOP = re.compile(
    rb"pcc: .*: \d+ entries, [1-9]\d* threaded, (\d+) us(?:; ([\d.]+)% of (\d+) us in order)?"
)


def serial_share(stats: bytes, threads: int) -> float:
    """A threaded loop that is not ordered is taken to keep all threads busy."""
    serial, parallel = float(totals(stats)[1]), 0.0
    for elapsed, percent, staged in _LOOP.findall(stats):
        in_order = float(percent) / 100 * int(staged) if staged else 0
        serial += in_order - int(elapsed)
        parallel += int(staged) - in_order if staged else threads * int(elapsed)
    return max(serial, 0) / (max(serial, 0) + parallel) if parallel else 1


def measure_share(build: Build, result: Result) -> float | None:
    settings = build.settings
    threads = settings.threads or len(os.sched_getaffinity(0))
    try:
        runs = [build.shell(settings.run, {"PCC_STATS": "1"}) for _ in range(settings.runs)]
    except CommandFailed as error:
        result.fault = result.fault or f"with PCC_STATS=1, {error}"
        return None
    return median(serial_share(run.stderr, threads) for run in runs)


def cells(table: Table, program: str, share: float | None) -> list[str]:
    results: Mapping[str, Result] = table.programs[program]
    baseline, ours = (results[table.compilers[index]] for index in (0, -1))
    speedup = table.speedup(program, table.compilers[-1])
    if not speedup or share is None:
        return ["FAILED", *[""] * 5]
    return [
        f"{table.seconds(baseline):.2f} s",
        f"{speedup:.2f}x",
        f"{share:.1%}",
        f"{1 / share:.{int(share > 0.1)}f}x" if share else "none",
        *(f"{result.megabytes:.1f} MB" for result in (baseline, ours)),
    ]


def print_target(title: str, ratio: float, target: float) -> bool:
    verdict = "target" if ratio >= target else "MISSES"
    print_row(title, ["", f"{ratio:.2f}x ({verdict} {target}x)", *[""] * 4])
    return ratio >= target


def main() -> int:
    settings, compilers = parse_arguments(__doc__, only="clang,pcc")
    table = Table(list(compilers), PEERS, bool(settings.load), free_load=settings.load == "free")
    first, last = table.compilers[0], table.compilers[-1]
    is_timed = settings.step != "build"
    if is_timed:
        print_head([first, last, "Serial share", "Bound", f"Memory, {first}", f"Memory, {last}"])
    for program in settings.programs:
        with measured(program, compilers, settings) as (builds, results):
            table.programs[str(program)] = results
            if is_timed:
                share = None if results[last].fault else measure_share(builds[last], results[last])
                print_row(table.title(str(program)), cells(table, str(program), share))
    if not is_timed:
        return table.print_faults()
    least = min(table.speedups(last, table.programs), default=0)
    met = [
        print_target(MEAN, table.mean(last, list(table.programs)) or 0, MEAN_TARGET),
        print_target("Least", least, LEAST_TARGET),
    ]
    if settings.json:
        table.write(settings.json)
    if settings.chart:
        table.draw(settings.chart)
    return table.print_faults() or int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
