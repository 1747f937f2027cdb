"""Builds one generated program with clang and with pcc, and compares what the builds print."""

import os
import subprocess
import sys
from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from irgraph.support import toolchain

from tests.fuzz.affine.programs import program
from tests.pcc_stats import in_new_order, read_sites

PCC = str(Path(sys.executable).with_name("pcc"))
SMALL, LARGE = ("0", "1", "5", "19", "42"), ("37", "101")
# By default a nest is restructured only once its entries have added up to enough work.
REPEATED = ("150",) * 6 + ("101", "37")


@dataclass(frozen=True)
class Setting:
    flags: tuple[str, ...]
    pcc_flags: tuple[str, ...] = ("-fml-policy=all",)  # which makes tiles tiny
    sizes: tuple[str, ...] = SMALL
    cxx: bool = False


SETTINGS = {
    "default": Setting(("-O2",), (), REPEATED),
    "native": Setting(("-O2", "-march=native")),
    "threads": Setting(("-O0", "-fsanitize=thread"), sizes=("19",)),
    "c++": Setting(("-O2",), cxx=True),
    "O0": Setting(("-O0",), ("-fml-policy=all", "-fml-report=report.json")),
    "usual tiles": Setting(("-O3", "-march=native"), ("-fml-policy=heuristic",), LARGE),
    "address": Setting(("-O0", "-march=native", "-fsanitize=address")),
}


def compare(seed: int, numbers: range, setting: Setting, folder: Path, pcc=(PCC,)):
    """Return the faults, and how many nests have a new order, took it, and ran on threads."""
    name = f"nests.{'cpp' if setting.cxx else 'c'}"
    text = program(seed, numbers, cxx=setting.cxx)
    (folder / name).write_text(text)
    common = [*setting.flags, "-w", name, "-lm", *["-lstdc++"] * setting.cxx]
    ours = ["-fml-parallelize", *setting.pcc_flags]

    def run(*command, **variables):
        environment = os.environ | variables
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
        )

    builds = run(toolchain.clang(), *common, "-o", "plain"), run(*pcc, *ours, *common, "-o", "ours")
    if complaints := [build.stderr for build in builds if build.stderr or build.returncode]:
        return complaints, Counter()
    expected = run("./plain", *setting.sizes)
    faults = [f"clang's build fails: {expected.stderr}"] * bool(expected.returncode)
    for threads, more in (("1", {}), ("3", {"PCC_FORCE_THREADS": "1", "PCC_STATS": "1"})):
        found = run("./ours", *setting.sizes, OMP_NUM_THREADS=threads, **more)
        wrong = set(expected.stdout.splitlines()) - set(found.stdout.splitlines())
        if found.returncode or wrong:
            nests = sorted(int(line.split()[0]) for line in wrong)
            faults.append(f"nests {nests} differ on {threads} threads\n{found.stderr[:2000]}")
    return faults, _count_nests(text, found.stderr)


def _count_nests(text: str, statistics: str) -> Counter[str]:
    lines = text.splitlines()
    starts = [number for number, line in enumerate(lines, 1) if line.startswith("void nest")]
    reordered = in_new_order(statistics)
    facts = {
        (bisect(starts, site.line), fact)
        for site in read_sites(statistics)
        for fact, holds in (
            ("restructured", site.restructured),
            ("seen restructured", site in reordered),
            ("seen on threads", site.threaded),
        )
        if holds and site.line > starts[0]
    }
    return Counter(fact for _, fact in facts)
