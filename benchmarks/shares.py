"""The share of a run's time on one thread that lies in threaded loops, and the bound that it sets.

    python benchmarks/shares.py 'solver=./solver input.txt' 'mesh=./mesh'

Each command goes to the shell, and runs a program that pcc built. Entries of a loop that fail the
work test or a guard count as serial. The bounds are Amdahl's law: projections, not measurements.
"""

import argparse
import os
import re
import subprocess
import sys

from compare import named_command

CORES = (2, 16, 64)
TOTAL = re.compile(rb"^pcc: total: (\d+) us of (\d+) us", re.MULTILINE)


def bound(share: float, cores: int) -> float:
    return 1 / (1 - share + share / cores)


def measure(command: str) -> tuple[float, float]:
    """The share and the seconds. A program and each of its libraries print a total of their own."""
    done = subprocess.run(
        ["sh", "-c", command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"PCC_STATS": "1", "OMP_NUM_THREADS": "1"},
        check=False,
    )
    if done.returncode:
        complaint = done.stderr[-1000:].decode(errors="replace")
        sys.exit(f"`{command}` ended with status {done.returncode}\n{complaint}")
    totals = [(int(inside), int(whole)) for inside, whole in TOTAL.findall(done.stderr)]
    if not totals:
        sys.exit(f"`{command}` printed no statistics: it has no threaded loop, or hides its errors")
    whole = max(1, *(whole for _, whole in totals))
    return min(sum(inside for inside, _ in totals) / whole, 1), whole / 1e6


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
