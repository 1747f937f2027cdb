"""The command line of a campaign."""

import argparse
import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from tests.fuzz.campaign import Campaign, Tally


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments(package: str, description: str, fuzzer: type[Campaign]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=f"python -m {package}",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--loops", "--nests", type=positive, default=2000, help="%(default)s")
    add("--seed", type=int, default=0, help="%(default)s")
    add("--setting", action="append", choices=fuzzer.settings, help="only these, in turn")
    parser.set_defaults(feature=[])
    if known := fuzzer.known_features:
        meaning = f"give every nest one of these: {', '.join(known)}"
        add("--feature", action="append", choices=known, metavar="NAME", help=meaning)
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="%(default)s")
    add("--pcc", type=shlex.split, default=[str(Path(sys.executable).with_name("pcc"))])
    add("--failures", type=Path, default=Path("build/fuzz"), help="%(default)s")
    add("--kinds", action="store_true", help="also count each kind of loop")
    return parser.parse_args()


def print_table(tally: Tally, settings: Collection[str], *, kinds: bool) -> None:
    groups = [*settings, "C", "C++", "all"]
    keys = [*sorted(tally.counts.keys() - groups) * kinds, *groups]
    print("\n| | Loops | Threaded | Seen on threads |\n|---|---:|---:|---:|")
    for key in keys:
        if count := tally.counts.get(key):
            print(f"| {key} | {count['loops']} | {count['threaded']} | {count['ran']} |")


def main(fuzzer: type[Campaign], package: str, description: str, *, kinds: bool = False) -> int:
    options = parse_arguments(package, description, fuzzer)
    start, shown = time.monotonic(), 0
    campaign = fuzzer(
        options.pcc, options.seed, options.loops, options.failures, options.setting, options.feature
    )
    for tally in campaign.run(options.jobs):
        for saved in tally.saved[shown:]:
            made_of = ", ".join(saved.fault.case.kinds) if saved.loops == 1 else "not reduced"
            print(f"{saved.fault.kind} ({made_of}): {saved.folder}", flush=True)
        shown, total = len(tally.saved), tally.counts["all"]
        progress = f"{total['loops']} loops, {len(tally.faults)} faults"
        print(f"{progress}, {time.monotonic() - start:.0f} s", file=sys.stderr)
    print_table(tally, fuzzer.settings, kinds=kinds or options.kinds)
    problems = [f"{kind}: {n}" for kind, n in Counter(fault.kind for fault in tally.faults).items()]
    for setting in tally.counts:
        if setting in fuzzer.settings and not tally.has_enough_threads(setting):
            problems.append(f"{setting}: under a third of the loops ran on threads")
    print("", *problems or ["No mismatch, race, crash or broken build."], sep="\n")
    return 1 if problems else 0
