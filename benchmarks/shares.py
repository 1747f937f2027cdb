"""The share of a run's time on one thread that lies in threaded loops, and the bound that it sets.

    python benchmarks/shares.py 'solver=./solver input.txt' 'mesh=./mesh'

Each command goes to the shell, and runs a program that pcc built. Entries of a loop that fail the
work test or a guard count as serial. The bounds are Amdahl's law: projections, not measurements.
"""

import argparse
import re
import sys

from measuring import CommandFailed, execute, named_command, totals

CORES = (2, 16, 64)
# The total counts only time on several threads, so the loops' own lines are summed.
LOOP = re.compile(rb"^pcc: .*: \d+ entries, \d+ threaded, (\d+) us", re.MULTILINE)
ON_ONE_THREAD = argparse.Namespace(threads=1, timeout=0)


def bound(share: float, cores: int) -> float:
    return 1 / (1 - share + share / cores)


def measure(command: str) -> tuple[float, float]:
    """The share and the seconds."""
    try:
        stats = execute(command, ON_ONE_THREAD, environment={"PCC_STATS": "1"}).stderr
    except CommandFailed as error:
        sys.exit(str(error))
    _, whole = totals(stats)
    if not whole:
        sys.exit(f"`{command}` printed no statistics: it has no threaded loop, or hides its errors")
    return min(sum(map(int, LOOP.findall(stats))) / whole, 1), whole / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("commands", nargs="+", type=named_command, metavar="NAME=COMMAND")
    commands = parser.parse_args().commands
    projected = " | ".join(f"Projected bound, {cores} cores" for cores in CORES)
    print(f"| Program | One thread | In threaded loops | {projected} |")
    print("|---" + "|---:" * (2 + len(CORES)) + "|")
    for name, command in commands:
        share, seconds = measure(command)
        bounds = " | ".join(f"{bound(share, cores):.1f}x" for cores in CORES)
        print(f"| {name} | {seconds:.2f} s | {share:.1%} | {bounds} |", flush=True)


if __name__ == "__main__":
    main()
