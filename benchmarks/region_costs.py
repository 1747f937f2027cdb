"""Times the start of the workers and a later fork, in fresh processes, against their target."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

PROGRAM = Path(__file__).parent / "programs" / "region_costs.c"
START_TARGET_US = 200


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=201, help="%(default)s")
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        pcc, program = Path(sys.executable).with_name("pcc"), Path(folder, "costs")
        flags = ("-O2", "-fml-parallelize", "-fml-policy=all")
        subprocess.run([pcc, *flags, PROGRAM, "-o", program], check=True)
        times = [map(float, subprocess.check_output(program).split()) for _ in range(runs)]
    start, first, later = map(median, zip(*times, strict=True))
    print(f"until a worker runs: {start:.0f} us (target: under {START_TARGET_US})")
    print(f"whole first region: {first:.0f} us")
    print(f"later regions: {later:.2f} us")
    return int(start >= START_TARGET_US)


if __name__ == "__main__":
    sys.exit(main())
