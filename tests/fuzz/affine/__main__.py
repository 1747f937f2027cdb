"""Compares pcc's builds of generated affine nests with clang's."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

from rich.progress import track

from tests.fuzz.affine.comparison import SETTINGS, compare

NESTS_PER_PROGRAM = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nests", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--setting", action="append", choices=SETTINGS, help="default: all in turn")
    options = parser.parse_args()
    totals, failed = Counter(), 0
    firsts = range(0, options.nests, NESTS_PER_PROGRAM)
    for first, name in track(list(zip(firsts, cycle(options.setting or SETTINGS), strict=False))):
        folder = Path(tempfile.mkdtemp(prefix="affine-"))
        numbers = range(first, min(first + NESTS_PER_PROGRAM, options.nests))
        faults, counts = compare(options.seed, numbers, SETTINGS[name], folder)
        totals += counts
        if faults:
            failed += 1
            print(f"{folder} ({name}): {faults[0]}", flush=True)
        else:
            shutil.rmtree(folder)
    print(f"{options.nests} nests, {failed} programs with faults")
    for name, count in totals.most_common():
        print(f"{count:6} {name}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
