"""Compare pcc with clang on generated loops. From the repository's root:

    .venv/bin/python -m tests.fuzz --loops 20000

Fails on any mismatch, race, crash or broken build, on a guard that refuses independent
iterations, or if a setting runs under a third of its loops on threads.
"""

import argparse
import os
import shlex
import sys
import time
from collections import Counter
from pathlib import Path

from tests.fuzz.campaign import ROTATION, Campaign, Tally
from tests.fuzz.comparison import SETTINGS


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tests.fuzz",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--loops", type=positive, default=2000, help="%(default)s")
    add("--seed", type=int, default=0, help="%(default)s")
    add("--setting", action="append", choices=SETTINGS, help="only these, in turn")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="%(default)s")
    add("--pcc", type=shlex.split, default=[str(Path(sys.executable).with_name("pcc"))])
    add("--failures", type=Path, default=Path("build/fuzz"), help="%(default)s")
    add("--kinds", action="store_true", help="also count each kind of loop")
    return parser.parse_args()


def print_table(tally: Tally, *, kinds: bool) -> None:
    groups = [*SETTINGS, "C", "C++", "all"]
    keys = [*sorted(tally.counts.keys() - groups) * kinds, *groups]
    print("\n| | Loops | Threaded | Seen on threads |\n|---|---:|---:|---:|")
    for key in keys:
        if count := tally.counts.get(key):
            print(f"| {key} | {count['loops']} | {count['threaded']} | {count['ran']} |")


def main() -> int:
    options, start, shown = parse_arguments(), time.monotonic(), 0
    rotation = options.setting or ROTATION
    campaign = Campaign(options.pcc, options.seed, options.loops, options.failures, rotation)
    for tally in campaign.run(options.jobs):
        for saved in tally.saved[shown:]:
            kinds = ", ".join(saved.fault.case.kinds) if saved.loops == 1 else "not reduced"
            print(f"{saved.fault.kind} ({kinds}): {saved.folder}", flush=True)
        shown, total = len(tally.saved), tally.counts["all"]
        progress = f"{total['loops']} loops, {len(tally.faults)} faults"
        print(f"{progress}, {time.monotonic() - start:.0f} s", file=sys.stderr)
    print_table(tally, kinds=options.kinds)
    problems = [f"{kind}: {n}" for kind, n in Counter(fault.kind for fault in tally.faults).items()]
    for setting, count in tally.counts.items():
        if setting in SETTINGS and 3 * count["ran"] < count["loops"]:
            problems.append(f"{setting}: under a third of the loops ran on threads")
    print("", *problems or ["No mismatch, race, crash or broken build."], sep="\n")
    return 1 if problems else 0


sys.exit(main())
