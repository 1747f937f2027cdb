"""Builds one generated program with clang and with pcc, runs both, and finds the cases at fault."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from irgraph.support import toolchain

from tests.fuzz.programs import Case, Program
from tests.pcc_stats import failed_checks, read_sites

HERE = Path(__file__).parent
SUPPORT_FILES = ("support.c", "schedule.c", "support.h")
_BUILD_LIMIT_S = 600
_WRAPPED = ("__pcc_run_job", "__pcc_open", "__pcc_wall_time")
_SUPPORT_FLAGS = ("-O2", f"-I{HERE.parents[1] / 'cpp' / 'runtime' / 'threads'}", "-c")
_SANITIZE = "-fsanitize=thread"
_FP_REDUCTIONS = "-fml-fp-reductions"
_ALL = "-fml-policy=all"


@dataclass(frozen=True, slots=True)
class Setting:
    """`flags` go to both compilers."""

    flags: tuple[str, ...]
    pcc_flags: tuple[str, ...] = (_ALL,)

    @property
    def has_work_test(self) -> bool:
        """Whether pcc wants long loops, so that the generated ones need ballast."""
        return _ALL not in self.pcc_flags

    @property
    def runs(self) -> tuple[dict[str, str], ...]:
        """The environment of each run of pcc's build."""
        if _SANITIZE in self.flags:
            return ({"TSAN_OPTIONS": "halt_on_error=1", **_threads(3, backwards=True)},)
        forced = _threads(4, backwards=True), _threads(3, backwards=False)
        return (*forced, {}) if self.has_work_test else forced

    @property
    def environment(self) -> dict[str, str]:
        """For every run of either build."""
        return {"FUZZ_NO_FORK": "1"} if _SANITIZE in self.flags else {}


def _threads(count: int, *, backwards: bool) -> dict[str, str]:
    forced = {"OMP_NUM_THREADS": str(count), "PCC_FORCE_THREADS": "1"}
    # Workers that take turns are idle for most of the run, so they sleep.
    return forced | ({"FUZZ_BACKWARDS": "1", "OMP_WAIT_POLICY": "passive"} if backwards else {})


SETTINGS = {
    "default": Setting(("-O2",), ()),
    "O2": Setting(("-O2",)),
    "native": Setting(("-O3", "-march=native")),
    "O0": Setting(("-O0",), (_ALL, "-fml-report=report.json")),
    "tsan": Setting(("-O0", _SANITIZE)),
    "openmp": Setting(("-O0", "-fopenmp")),
    "fp-reductions": Setting(("-O0",), (_ALL, _FP_REDUCTIONS)),
}


@dataclass(frozen=True, slots=True)
class Fault:
    """`case` is None if the program as a whole failed."""

    case: Case | None
    kind: str
    detail: str


@dataclass(slots=True)
class Findings:
    """The numbers of the cases that have a threaded copy, and of those that ran on threads."""

    threaded: set[int] = field(default_factory=set)
    forked: set[int] = field(default_factory=set)
    faults: list[Fault] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Result:
    """What one case printed, or else how it died."""

    digest: str | None
    forks: int = 0
    death: str = ""


class _BuildFailed(Exception):
    pass


def build_support(folder: Path) -> None:
    sources = [HERE / name for name in SUPPORT_FILES if name.endswith(".c")]
    subprocess.run([toolchain.clang(), *_SUPPORT_FLAGS, *sources], cwd=folder, check=True)


@dataclass(frozen=True, slots=True)
class Comparison:
    """`support` is a folder that `build_support` has filled."""

    pcc: Sequence[str]
    setting: Setting
    support: Path

    def examine(self, program: Program) -> Findings:
        findings = Findings()
        with tempfile.TemporaryDirectory(prefix="fuzz-") as name:
            folder = Path(name)
            owners = program.write(folder)
            for path in [*self.support.glob("*.o"), HERE / "support.h"]:
                (folder / path.name).symlink_to(path)
            try:
                for compiler, command in self._builds(program).items():
                    _build(compiler, command, folder)
            except _BuildFailed as error:
                findings.faults.append(Fault(None, *error.args))
                return findings
            # Started past its last case, the program only lists its threaded loops.
            past_last = program.cases[-1].number + 1
            listing = _start(folder / "threaded", past_last, {"PCC_STATS": "1"}).stderr
            findings.threaded = {owners[at.file, at.line].number for at in read_sites(listing)}
            findings.faults += self._compare_runs(program, folder, findings.forked)
            findings.faults += self._needless_failures(folder, owners)
        return findings

    def _needless_failures(
        self, folder: Path, owners: Mapping[tuple[str, int], Case]
    ) -> Iterator[Fault]:
        counting = {**self.setting.environment, **_threads(2, backwards=False), "PCC_STATS": "1"}
        for place, checks in failed_checks(_start(folder / "threaded", 0, counting).stderr).items():
            if owners[place].passes_guard:
                yield Fault(owners[place], "failed guard", f"line {place[1]}: {checks}")

    def script(self, program: Program) -> str:
        """Shell commands that repeat the comparison, beside the program and the support files."""
        lines = [shlex.join([str(toolchain.clang()), *_SUPPORT_FLAGS, *SUPPORT_FILES[:2]])]
        lines += map(shlex.join, self._builds(program).values())
        for name, more in [("./serial", {}), *(("./threaded", run) for run in self.setting.runs)]:
            variables = [
                f"{key}={value}" for key, value in (self.setting.environment | more).items()
            ]
            lines.append(shlex.join(["env", *variables, name]))
        return "\n".join(lines) + "\n"

    def _builds(self, program: Program) -> dict[str, list[str]]:
        language = ["--driver-mode=g++", "-std=c++20"] if program.cxx else []
        shared = [*language, *self.setting.flags, "-w", program.source_name, "support.o", "-lm"]
        scheduled = ["schedule.o", *(f"-Wl,--wrap={name}" for name in _WRAPPED)]
        return {
            "clang": [
                str(toolchain.clang()),
                *(w for w in shared if w != _SANITIZE),
                "-o",
                "serial",
            ],
            "pcc": [
                *self.pcc,
                *shared,
                "-fml-parallelize",
                *self.setting.pcc_flags,
                *scheduled,
                "-o",
                "threaded",
            ],
        }

    def _compare_runs(self, program: Program, folder: Path, forked: set[int]) -> Iterator[Fault]:
        def run(name: str, more: Mapping[str, str]) -> dict[int, _Result]:
            return _run(program, folder / name, {**self.setting.environment, **more})

        serial = run("serial", {})
        # Reordered sums need not be clang's, but must not depend on the number of threads.
        reorders = _FP_REDUCTIONS in self.setting.pcc_flags
        rounded = run("threaded", _threads(1, backwards=False)) if reorders else serial
        runs = [(more, run("threaded", more)) for more in self.setting.runs]
        for case in program.cases:
            if serial[case.number].digest is None:
                yield Fault(case, "generator fault", serial[case.number].death)
                continue
            expected = (serial if case.element.is_integer else rounded)[case.number]
            for more, results in runs:
                seen = results[case.number]
                if seen.forks:
                    forked.add(case.number)
                if seen.digest is None:
                    yield Fault(case, "race" if "data race" in seen.death else "crash", seen.death)
                    break
                if seen.digest != expected.digest:
                    yield Fault(case, "mismatch", f"the digest differs with {dict(more)}")
                    break


def _build(compiler: str, command: Sequence[str], folder: Path) -> None:
    kind = "broken build" if compiler == "pcc" else "generator fault"
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=_BUILD_LIMIT_S, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise _BuildFailed(kind, str(error)) from error
    # Warnings are off, so any message is an error, or pcc's note that it gave up on the file.
    if done.returncode or done.stderr:
        raise _BuildFailed(kind, done.stderr or f"exit status {done.returncode}")


def _start(
    binary: Path, first_case: int, environment: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [binary, str(first_case)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )


def _run(program: Program, binary: Path, environment: Mapping[str, str]) -> dict[int, _Result]:
    """A case that kills the program is noted, and the program started again at the next one."""
    results: dict[int, _Result] = {}
    while waiting := [case.number for case in program.cases if case.number not in results]:
        done = _start(binary, waiting[0], environment)
        for number, digest, forks in map(str.split, done.stdout.splitlines()):
            results[int(number)] = _Result(digest, int(forks))
        if done.returncode or waiting[-1] not in results:
            victim = next((number for number in waiting if number not in results), waiting[-1])
            results[victim] = _Result(None, death=f"exit status {done.returncode}\n{done.stderr}")
    return results
