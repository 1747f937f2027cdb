"""The nests of a user's build, each timed by whole runs of the program that holds it."""

import hashlib
import os
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irgraph.facts.loops import Loop
from irgraph.plan.candidates import loop_candidates
from irgraph.plan.machine import this_machine
from irgraph.plan.questions import sites_around
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool
from irgraph.tools.project.loop_stats import loop_stats
from irgraph.training.ranker.compiling import analyse_text, clang, compile_plans, link_steered
from irgraph.training.ranker.corpus import load_untimed, microseconds, save_untimed
from irgraph.training.ranker.dataset import KEPT_FLAG, Sample, TimedNest
from irgraph.training.ranker.variants import SERIAL, Variants

_ROUNDS = 5


@dataclass(frozen=True, slots=True)
class Running:
    """What the user says of all programs. They run in `folder`."""

    link_flags: tuple[str, ...]
    arguments: tuple[str, ...]
    folder: Path
    most_nests: int


@dataclass(frozen=True, slots=True)
class Program:
    """One preprocessed file, and the `rest` that makes a program of it."""

    name: str
    source: Path
    flags: tuple[str, ...]
    rest: tuple[str, ...]
    running: Running

    def build(self, folder: Path) -> None:
        source = folder / f"source{self.source.suffix}"
        analysis = analyse_text(source, os.fsdecode(self.source.read_bytes()), self.flags)
        untimed = []
        for root, sites in _nests(analysis.loops)[: self.running.most_nests]:
            variants, recipes = Variants(analysis, [sites]), dict[str, tuple[str, str]]()
            for place, variant in enumerate(variants.builds.values()):
                program = SERIAL if place == 0 else f"{root.site.id}-{place}"
                recipes |= {name: (program, kind) for name, kind in variant.plans[0].items()}
                if not (folder / program).exists():
                    product = folder / "plan.o"
                    compile_plans(analysis.unit, variant.choices, source, self.flags, product)
                    link_steered([product, *self.rest], folder / program, cxx=True)
            name = f"loop {root.site.id} of {self.name}, in {root.site.function}"
            untimed.append((TimedNest(name, self.name, sites, variants.rivals[0], {}), recipes))
        save_untimed(folder, untimed)

    def time(self, folder: Path) -> Sample:
        nests = [
            replace(nest, times=self._time_plans(folder, nest.name, recipes))
            for nest, recipes in load_untimed(folder)
            if self._is_reached(folder, recipes)
        ]
        source = os.fsdecode(self.source.read_bytes())
        return Sample(source, self.source.suffix, self.flags, this_machine(), nests)

    def _is_reached(self, folder: Path, recipes: Mapping[str, Sequence[str]]) -> bool:
        programs = dict.fromkeys(program for program, _ in recipes.values())
        runs = (self._run(folder / program, PCC_STATS="1") for program in programs)
        return any(loop.entries for run in runs for loop in loop_stats(run.stderr))

    def _time_plans(
        self, folder: Path, nest: str, recipes: Mapping[str, Sequence[str]]
    ) -> dict[str, list[list[float]]]:
        seconds: dict[str, list[float]] = {name: [] for name in recipes}
        outputs: dict[str, set[bytes]] = {name: set() for name in recipes}
        for _ in range(_ROUNDS):
            for name, (program, schedule) in recipes.items():
                start = time.perf_counter()
                outputs[name].add(self._run(folder / program, IRGRAPH_SCHEDULE=schedule).stdout)
                seconds[name].append(time.perf_counter() - start)
        # A program that prints its own times, or the like, cannot be checked.
        for name in recipes if len(outputs[SERIAL]) == 1 else ():
            if outputs[name].isdisjoint(outputs[SERIAL]):
                raise IrgraphError(f"the plan '{name}' for {nest} changes what the program prints")
        return {name: [microseconds(each)] for name, each in seconds.items()}

    def _run(self, program: Path, **variables: str) -> "subprocess.CompletedProcess[bytes]":
        return run_tool(
            [program, *self.running.arguments],
            lambda status: (
                f"the program of {self.name} ended with status {status}; does it need --run-with?"
            ),
            cwd=self.running.folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
        )


def programs_of(
    files: Sequence[tuple[Path, Sequence[str]]], running: Running, work: Path
) -> Iterator[Program]:
    """Each file with a `main` is linked with what it needs of those without.

    A file is timed in the first program that holds it.
    """
    work.mkdir(parents=True, exist_ok=True)
    built = {_compiled(source, flags, work): (source, flags) for source, flags in files}
    defined = {each: _symbols(each.with_suffix(".o")) for each in built}
    mains = [each for each in built if b"main" in defined[each]]
    if not mains:
        raise IrgraphError("no file of the build defines main, so there is no program to time")
    # The linker takes from these only what is needed, as from a library.
    library = [str(each.with_suffix(".o")) for each in built if each not in mains]
    archive = work / f"{_digest(os.fsencode(''.join(library)))}.a"
    run_tool([toolchain.llvm_tool("llvm-ar"), "rcs", archive, *library])
    left = dict(built)
    for main in mains:
        rest = (str(main.with_suffix(".o")), str(archive), *running.link_flags)
        clang([*rest, "-lm", "-o", work / "program"], cxx=True)
        held = _symbols(work / "program")
        for each in [f for f in left if f == main or (f not in mains and defined[f] & held)]:
            source, flags = left.pop(each)
            kept = tuple(filter(KEPT_FLAG.fullmatch, flags))
            yield Program(source.name, each, kept, rest[each == main :], running)


def _compiled(source: Path, flags: Sequence[str], work: Path) -> Path:
    """Return the preprocessed file, which has its object beside it."""
    suffix = ".i" if source.suffix == ".c" else ".ii"
    draft = work / f"draft{suffix}"
    clang([*flags, "-E", source, "-o", draft])
    named = draft.rename(work / f"{_digest(draft.read_bytes() + ascii(flags).encode())}{suffix}")
    clang([*flags, "-c", source, "-o", named.with_suffix(".o")])
    return named


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _symbols(binary: Path) -> set[bytes]:
    """Those that it alone may define."""
    options = ("--defined-only", "--extern-only", "--no-weak", "--just-symbol-name")
    return set(run_tool([toolchain.llvm_tool("llvm-nm"), *options, binary]).stdout.split())


def _nests(loops: Sequence[Loop]) -> list[tuple[Loop, list[int]]]:
    """Each outermost loop whose nest has a candidate, with the nest's sites, costliest first."""
    roots = [[loop.site.id, *sites_around(loop.site.id, loops)][-1] for loop in loops]
    by_cost = sorted(loop_candidates(loops), key=lambda each: -each.verdict.shape.iteration_cycles)
    return [
        (loops[root], [site for site, own in enumerate(roots) if own == root])
        for root in dict.fromkeys(roots[each.loop.site.id] for each in by_cost)
    ]
