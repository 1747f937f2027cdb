"""Builds one generated program with clang and with pcc, runs both, and finds the cases at fault."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from irgraph.support import toolchain
from irgraph.tools.project.loop_stats import LoopStats

from tests.fuzz.programs import Build, Case, Program
from tests.pcc_stats import failed_checks, read_sites

HERE = Path(__file__).parent
DIGEST_FILES = (HERE / "digest.c", HERE / "digest.h")
_BUILD_LIMIT_S = 600
_SUPPORT_FLAGS = ("-O2", f"-I{HERE.parents[1] / 'cpp' / 'runtime' / 'threads'}", "-c")
_SANITIZE = "-fsanitize=thread"
_FP_REDUCTIONS = "-fml-fp-reductions"
_ALL = "-fml-policy=all"
# An ordered loop only supposes these, and may be wrong where the iterations are independent.
_SUPPOSED = {"blocks are apart", "an iteration fits its logs"}
_DEATHS = {"data race": "race", "the heap grows": "leak"}


def wrapping(*names: str) -> tuple[str, ...]:
    return tuple(f"-Wl,--wrap={name}" for name in names)


@dataclass(frozen=True, slots=True)
class Harness:
    """What runs generated cases. `link` goes to both compilers."""

    files: tuple[Path, ...]
    link: tuple[str, ...] = ()
    pcc_link: tuple[str, ...] = ()

    def compilation(self) -> list[str]:
        sources = [file.name for file in self.files if file.suffix == ".c"]
        return [str(toolchain.clang()), *_SUPPORT_FLAGS, *sources]

    def copy(self, folder: Path) -> None:
        for file in self.files:
            shutil.copy(file, folder)

    def build(self, folder: Path) -> None:
        self.copy(folder)
        subprocess.run(self.compilation(), cwd=folder, check=True)


HARNESS = Harness(
    (*DIGEST_FILES, HERE / "support.c", HERE / "support.h", HERE / "schedule.c"),
    pcc_link=("schedule.o", *wrapping("__pcc_run_job", "__pcc_open", "__pcc_wall_time")),
)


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
            return _backwards(3), COUNTING
        return _backwards(4), on_threads(3), COUNTING, *[{}] * self.has_work_test

    @property
    def environment(self) -> dict[str, str]:
        """For every run of either build."""
        sanitized = {"FUZZ_NO_FORK": "1", "TSAN_OPTIONS": "halt_on_error=1"}
        return sanitized if _SANITIZE in self.flags else {}


def on_threads(count: int) -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(count), "PCC_FORCE_THREADS": "1"}


def _backwards(count: int) -> dict[str, str]:
    # Workers that take turns are idle for most of the run, so they sleep.
    return on_threads(count) | {"FUZZ_BACKWARDS": "1", "OMP_WAIT_POLICY": "passive"}


COUNTING = on_threads(2) | {"PCC_STATS": "1"}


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


@dataclass(frozen=True, slots=True)
class Comparison:
    """`support` is a folder that the harness has been built in."""

    pcc: Sequence[str]
    setting: Setting
    support: Path
    harness: Harness = HARNESS

    def examine(self, program: Program) -> Findings:
        findings = Findings()
        with tempfile.TemporaryDirectory(prefix="fuzz-") as name:
            folder = Path(name)
            owners = program.write(folder)
            for path in self.support.glob("*.[oh]"):
                (folder / path.name).symlink_to(path)
            try:
                for kind, command in self._builds(program):
                    _build(kind, command, folder)
            except _BuildFailed as error:
                findings.faults.append(Fault(None, *error.args))
                return findings
            # Started past its last case, the program only lists its threaded loops.
            past_last = program.cases[-1].number + 1
            listing = _start(folder / "threaded", past_last, {"PCC_STATS": "1"}).stderr
            findings.threaded = _owning(read_sites(listing), owners)
            said: list[str] = []
            findings.faults += self._compare_runs(program, folder, findings.forked, said)
        statistics = "".join(said)
        findings.forked |= _owning((at for at in read_sites(statistics) if at.threaded), owners)
        for place, checks in failed_checks(statistics).items():
            if (case := owners.get(place)) and case.passes_guard and checks.keys() - _SUPPOSED:
                findings.faults.append(Fault(case, "failed guard", f"line {place[1]}: {checks}"))
        return findings

    def script(self, program: Program) -> str:
        """Shell commands that repeat the comparison, beside the program and the support files."""
        lines = [shlex.join(self.harness.compilation())]
        lines += (shlex.join(command) for _, command in self._builds(program))
        for name, more in [("./serial", {}), *(("./threaded", run) for run in self.setting.runs)]:
            variables = [
                f"{key}={value}" for key, value in (self.setting.environment | more).items()
            ]
            lines.append(shlex.join(["env", *variables, name]))
        return "\n".join(lines) + "\n"

    def _builds(self, program: Program) -> Iterator[tuple[str, list[str]]]:
        """Each command, and the kind of fault that its failure is."""
        flags, linked = self.setting.flags, ["support.o", "digest.o", *self.harness.link, "-lm"]
        plain = [flag for flag in flags if flag != _SANITIZE]
        serial = Build("serial", [str(toolchain.clang())], plain, linked)
        yield from (("generator fault", command) for command in program.commands(serial))
        parallelize = ["-fml-parallelize", *self.setting.pcc_flags]
        threaded = Build(
            "threaded", self.pcc, flags, [*linked, *self.harness.pcc_link], parallelize
        )
        yield from (("broken build", command) for command in program.commands(threaded))

    def _compare_runs(
        self, program: Program, folder: Path, forked: set[int], said: list[str]
    ) -> Iterator[Fault]:
        def run(name: str, more: Mapping[str, str]) -> dict[int, _Result]:
            return _run(program, folder / name, {**self.setting.environment, **more}, said)

        serial = run("serial", {})
        # Reordered sums need not be clang's, but must not depend on the number of threads.
        reorders = _FP_REDUCTIONS in self.setting.pcc_flags
        rounded = run("threaded", on_threads(1)) if reorders else serial
        runs = [(more, run("threaded", more)) for more in self.setting.runs]
        for case in program.cases:
            if serial[case.number].digest is None:
                yield Fault(case, "generator fault", serial[case.number].death)
                continue
            expected = (serial if case.is_integer else rounded)[case.number]
            for more, results in runs:
                seen = results[case.number]
                if seen.forks:
                    forked.add(case.number)
                if seen.digest is None:
                    kinds = (kind for words, kind in _DEATHS.items() if words in seen.death)
                    yield Fault(case, next(kinds, "crash"), seen.death)
                    break
                if seen.digest != expected.digest:
                    yield Fault(case, "mismatch", f"the digest differs with {dict(more)}")
                    break


def _owning(sites: Iterable[LoopStats], owners: Mapping[tuple[str, int], Case]) -> set[int]:
    return {case.number for at in sites if (case := owners.get((at.file, at.line)))}


def _build(kind: str, command: Sequence[str], folder: Path) -> None:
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


def _run(
    program: Program, binary: Path, environment: Mapping[str, str], said: list[str]
) -> dict[int, _Result]:
    """A case that kills the program is noted, and the program started again at the next one.

    Standard error is added to `said`.
    """
    results: dict[int, _Result] = {}
    while waiting := [case.number for case in program.cases if case.number not in results]:
        done = _start(binary, waiting[0], environment)
        said.append(done.stderr)
        for number, digest, forks in map(str.split, done.stdout.splitlines()):
            results[int(number)] = _Result(digest, int(forks))
        if done.returncode or waiting[-1] not in results:
            victim = next((number for number in waiting if number not in results), waiting[-1])
            results[victim] = _Result(None, death=f"exit status {done.returncode}\n{done.stderr}")
    return results
