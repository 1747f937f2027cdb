"""Splits a number of loops into programs, compares each, and reduces and saves what fails."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from tests.fuzz.comparison import HARNESS, SETTINGS, Comparison, Fault, Findings, Harness, Setting
from tests.fuzz.programs import Program, generate_program

# Most programs are optimised, as users' are. The others build several times as fast.
# Its length shares no factor with _CXX_PERIOD, so each setting meets both languages.
ROTATION = (
    *("default", "native", "tsan", "default", "O0", "O2", "default"),
    *("tsan", "native", "fp-reductions", "default", "O2", "openmp"),
)
_CXX_PERIOD = 4
_REDUCED_PER_PROGRAM = 4


@dataclass(frozen=True, slots=True)
class Saved:
    """A fault, and the folder with the smallest program found to show it."""

    fault: Fault
    loops: int
    folder: Path


@dataclass(slots=True)
class Tally:
    """A loop is one generated nest. `counts` has an entry for each setting and each kind."""

    counts: dict[str, Counter[str]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    saved: list[Saved] = field(default_factory=list)

    def add(self, program: Program, setting: str, findings: Findings) -> None:
        self.faults += findings.faults
        for case in program.cases:
            threaded = case.number in findings.threaded
            ran = threaded and case.number in findings.forked
            for key in {"all", setting, "C++" if program.cxx else "C", *case.kinds}:
                count = self.counts.setdefault(key, Counter())
                count.update(loops=1, threaded=int(threaded), ran=int(ran))
                if case.expects_threads:
                    count.update(expected=1, as_expected=int(ran))

    def has_enough_threads(self, key: str) -> bool:
        """Whether a third of the loops that expect threads ran on them."""
        return 3 * self.counts[key]["as_expected"] >= self.counts[key]["expected"]


@dataclass(frozen=True, slots=True)
class Campaign:
    """The same seed, rotation and features give the same programs."""

    harness: ClassVar[Harness] = HARNESS
    settings: ClassVar[Mapping[str, Setting]] = SETTINGS
    usual_rotation: ClassVar[Sequence[str]] = ROTATION
    loops_per_program: ClassVar[int] = 100
    known_features: ClassVar[Collection[str]] = ()

    pcc: Sequence[str]
    seed: int
    loops: int
    failures: Path
    rotation: Sequence[str] = ()
    features: Sequence[str] = ()

    def run(self, jobs: int = 1) -> Iterator[Tally]:
        """Yield the tally so far after each program."""
        tally = Tally()
        with tempfile.TemporaryDirectory(prefix="fuzz-") as folder:
            self.harness.build(Path(folder))
            pool = ThreadPoolExecutor(jobs)
            try:
                test = partial(self._test, Path(folder))
                for *done, saved in pool.map(test, self._pieces()):
                    tally.add(*done)
                    tally.saved += saved
                    yield tally
            finally:
                pool.shutdown(cancel_futures=True)

    def generate(self, numbers: range, turn: int, setting: Setting) -> Program:
        cxx = turn % _CXX_PERIOD == 1
        return generate_program(self.seed, numbers, cxx=cxx, ballast=setting.has_work_test)

    def _pieces(self) -> Iterator[tuple[Program, str]]:
        start, turn, rotation = 0, self.seed, self.rotation or self.usual_rotation
        while start < self.loops:
            setting = rotation[turn % len(rotation)]
            numbers = range(start, min(start + self.loops_per_program, self.loops))
            yield self.generate(numbers, turn, self.settings[setting]), setting
            start, turn = numbers.stop, turn + 1

    def _test(
        self, support: Path, piece: tuple[Program, str]
    ) -> tuple[Program, str, Findings, list[Saved]]:
        program, setting = piece
        comparison = Comparison(self.pcc, self.settings[setting], support, self.harness)
        findings = comparison.examine(program)
        saved = [
            self._save(comparison, *_reduce(comparison, program, fault))
            for fault in findings.faults[:_REDUCED_PER_PROGRAM]
        ]
        return program, setting, findings, saved

    def _save(self, comparison: Comparison, program: Program, fault: Fault) -> Saved:
        folder = self.failures / f"seed-{self.seed}-loop-{(fault.case or program.cases[0]).number}"
        folder.mkdir(parents=True, exist_ok=True)
        program.write(folder)
        self.harness.copy(folder)
        (folder / "fault.txt").write_text(f"{fault.kind}: {fault.detail}\n")
        (folder / "repeat.sh").write_text(comparison.script(program))
        return Saved(fault, len(program.cases), folder)


def _reduce(comparison: Comparison, program: Program, fault: Fault) -> tuple[Program, Fault]:
    """Go straight to the case that failed, or halve a program that did not build."""
    while len(program.cases) > 1:
        middle = len(program.cases) // 2
        parts = [[fault.case]] if fault.case else [program.cases[:middle], program.cases[middle:]]
        for part in (replace(program, cases=cases) for cases in parts):
            same = [one for one in comparison.examine(part).faults if one.kind == fault.kind]
            if same:
                program, fault = part, same[0]
                break
        else:
            break
    if len(program.cases) == 1:
        fault = replace(fault, case=program.cases[0])
    return program, fault
