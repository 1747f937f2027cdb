"""Many generated nests in one C file, which is much cheaper to build than a file for each."""

import bisect
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import accumulate
from pathlib import Path
from subprocess import CompletedProcess

from irgraph.plan.machine import this_machine
from irgraph.plan.plans import TARGET
from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool
from irgraph.training.ranker.corpus import load_untimed, microseconds, save_untimed
from irgraph.training.ranker.dataset import Sample, TimedNest
from irgraph.training.ranker.generator.draft import ELEMENTS
from irgraph.training.ranker.generator.nests import Nest

NESTS_PER_FILE = 50  # at most 64: a build names its nests in a bit mask

_PROGRAM = "timer"
_HEADER = '#include "nest.h"\n'
_WARM_UP_REQUESTS = 3
_LOG_LAUNCHES = "16"  # the bit of LIBOMPTARGET_INFO that logs each kernel launch


@dataclass(frozen=True, slots=True)
class Generated:
    """With the flags of a `device`, its plans are timed against the heuristic's for the CPU."""

    nests: tuple[Nest, ...]
    flags: tuple[str, ...] = ("-O2",)
    device: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        """Under -DBUILD=name -DWANTED=mask, it exports a table of the wanted nests by that name."""
        entries = "".join(
            f"(WANTED >> {number} & 1) ? {nest.name}_run : 0,\n"
            for number, nest in enumerate(self.nests)
        )
        table = f"const nest_function BUILD[] = {{\n{entries}}};\n"
        return "".join([_HEADER, *(nest.source for nest in self.nests), table])

    def build(self, folder: Path) -> None:
        """Leave one program with every plan of every nest that has more than the serial one."""
        # Imported here, so that a machine with no compiler can do the timing.
        from irgraph.training.ranker.compiling import (
            HARNESS,
            analyse_text,
            compile_plans,
            link_steered,
        )
        from irgraph.training.ranker.variants import Variants, add_targets

        source = folder / "nests.c"
        analysis = analyse_text(source, self.source, self.flags)
        starts = list(accumulate((nest.source.count("\n") for nest in self.nests), initial=1))
        sites: list[list[int]] = [[] for _ in self.nests]
        for site in analysis.unit.sites:
            sites[bisect.bisect_left(starts, site.line) - 1].append(site.id)
        variants, objects = Variants(analysis, sites, only_ruled=bool(self.device)), []
        if self.device:
            add_targets(variants, analysis.unit, source, self.flags, self.device)
        recipes: list[dict[str, str]] = [{} for _ in self.nests]
        for place, variant in enumerate(variants.builds.values()):
            wanted = sum(1 << number for number in variant.plans)
            flags = (*self.flags, f"-I{HARNESS}", f"-DBUILD=build{place}", f"-DWANTED={wanted}ULL")
            product = folder / f"build{place}.o"
            objects.append(compile_plans(analysis.unit, variant.choices, source, flags, product))
            for number, plans in variant.plans.items():
                recipes[number] |= {name: f"{place} {kind}" for name, kind in plans.items()}
        table = _write_table(folder, [each.stem for each in objects])
        link_steered(["-fopenmp", HARNESS / "timer.c", table, *objects], folder / _PROGRAM)
        untimed = zip(self.nests, sites, variants.rivals, recipes, strict=True)
        save_untimed(
            folder, [(TimedNest(n.name, n.family, s, r, {}), how) for n, s, r, how in untimed]
        )

    def time(self, folder: Path) -> Sample:
        timed = [
            (number, nest, how)
            for number, (nest, how) in enumerate(load_untimed(folder))
            if (TARGET in how if self.device else len(how) > 1)
        ]
        requests = [line for n, _, how in timed for line in requests_for(n, self.nests[n], how)]
        # The first regions also start the threads, so their times are thrown away.
        warm_up = requests[:_WARM_UP_REQUESTS]
        if self.device and timed:
            # With no device, its plans would quietly run on the CPU.
            log = _run(folder, warm_up, LIBOMPTARGET_INFO=_LOG_LAUNCHES).stderr
            if b"Launching kernel" not in log:
                raise IrgraphError(f"no plan runs on the device of {' '.join(self.device)}")
        lines = _run(folder, warm_up + requests).stdout.decode().splitlines()
        answers = iter(lines[len(warm_up) :])
        nests = [replace(nest, times=_times(self.nests[n], how, answers)) for n, nest, how in timed]
        return Sample(self.source, ".c", self.flags, this_machine(), nests)


def requests_for(number: int, nest: Nest, recipes: Mapping[str, str]) -> list[str]:
    """The timer's line of input for each size of the nest with that place in its file."""
    own, plans = (number, list(ELEMENTS).index(nest.element), nest.skew), recipes.values()
    lines = ((*own, *astuple(size), len(plans), *plans) for size in nest.sizes)
    return [" ".join(map(str, line)) + "\n" for line in lines]


def _run(folder: Path, requests: Sequence[str], **variables: str) -> "CompletedProcess[bytes]":
    text = "".join(requests).encode()
    return run_tool([folder / _PROGRAM], input=text, env=os.environ | variables)


def _write_table(folder: Path, builds: Sequence[str]) -> Path:
    table = folder / "builds.c"
    table.write_text(
        f"{_HEADER}extern const nest_function {', '.join(f'{name}[]' for name in builds)};\n"
        f"const nest_function *const builds[] = {{{', '.join(builds)}}};\n"
    )
    return table


def _times(
    nest: Nest, recipes: Mapping[str, str], lines: Iterator[str]
) -> dict[str, list[list[float]]]:
    answers = [next(lines) for _ in nest.sizes]
    if "differs" in answers:
        raise IrgraphError(f"a plan changed the result of this nest, a bug in pcc:\n{nest.source}")
    by_plan = zip(*(answer.split() for answer in answers), strict=True)
    return {
        name: [microseconds(list(map(float, rounds.split(",")))) for rounds in sizes]
        for name, sizes in zip(recipes, by_plan, strict=True)
    }
