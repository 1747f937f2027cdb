"""Builds one generated program with clang and with pcc, and compares what the builds print."""

import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from irgraph import toolchain

from tests.fuzz.affine.programs import program

PCC = str(Path(sys.executable).with_name("pcc"))
SMALL, LARGE = ("0", "1", "5", "19", "42"), ("37", "101")


@dataclass(frozen=True)
class Setting:
    flags: tuple[str, ...]
    policy: str = "all"  # which makes tiles tiny
    sizes: tuple[str, ...] = SMALL
    cxx: bool = False


SETTINGS = {
    "O0": Setting(("-O0",)),
    "native": Setting(("-O2", "-march=native")),
    "c++": Setting(("-O1",), cxx=True),
    "usual tiles": Setting(("-O3", "-march=native"), "heuristic", LARGE),
    "address": Setting(("-O0", "-march=native", "-fsanitize=address")),
    "threads": Setting(("-O0", "-fsanitize=thread"), sizes=("19",)),
}


def compare(seed: int, numbers: range, setting: Setting, folder: Path, pcc=(PCC,)):
    """Return the faults, and how many nests had each transformation."""
    name = f"nests.{'cpp' if setting.cxx else 'c'}"
    (folder / name).write_text(program(seed, numbers, cxx=setting.cxx))
    common = [*setting.flags, "-w", name, "-lm", *["-lstdc++"] * setting.cxx]
    ours = ["-fml-parallelize", f"-fml-policy={setting.policy}", "-fml-report=report.json"]

    def run(*command, **variables):
        environment = os.environ | {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1"} | variables
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
        )

    builds = run(toolchain.clang(), *common, "-o", "plain"), run(*pcc, *ours, *common, "-o", "ours")
    if complaints := [build.stderr for build in builds if build.stderr or build.returncode]:
        return complaints, Counter()
    expected = run("./plain", *setting.sizes)
    faults = [f"clang's build fails: {expected.stderr}"] * bool(expected.returncode)
    for threads in ("1", "3"):
        found = run("./ours", *setting.sizes, OMP_NUM_THREADS=threads)
        wrong = set(expected.stdout.splitlines()) - set(found.stdout.splitlines())
        if found.returncode or wrong:
            nests = sorted(int(line.split()[0]) for line in wrong)
            faults.append(f"nests {nests} differ on {threads} threads\n{found.stderr[:2000]}")
    loops = json.loads((folder / "report.json").read_text())["loops"]
    changed = {
        loop["function"]: loop["transformations"] for loop in loops if loop["transformations"]
    }
    return faults, Counter(each for names in changed.values() for each in (*names, "restructured"))
