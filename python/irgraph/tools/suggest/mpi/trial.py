"""Builds an MPI program and runs it on this machine, on 1, 2 and 4 ranks."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.tools.annotate.compiler import stand_in
from irgraph.tools.suggest.libclang import is_cxx
from irgraph.tools.suggest.mpi import installation

RANK_COUNTS = (1, 2, 4)
_BUILD_LIMIT_S = 120
_MOST_OUTPUT = 16 << 20
_POLL_S = 0.05
_FOLDER = "-working-directory="  # clang's alone, and `mpicc` may be GCC
# A file for each rank, since mpirun would mix their unfinished lines.
_APART = 'exec "$0" >"rank${OMPI_COMM_WORLD_RANK-$PMI_RANK}.log" </dev/null'


class Outcome(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    DEADLOCK = "probable deadlock"


@dataclass(frozen=True, slots=True)
class Run:
    """`output` is what each rank printed, rank 0 first. `detail` says why it did not finish."""

    ranks: int
    outcome: Outcome
    output: bytes
    detail: str = ""

    @property
    def lines(self) -> list[bytes]:
        """Sorted, for comparing runs."""
        return sorted(self.output.splitlines())


@dataclass(frozen=True, slots=True)
class Trial:
    """A program that does not build has no runs."""

    runs: tuple[Run, ...]
    build_error: str = ""

    @property
    def finished(self) -> bool:
        return bool(self.runs) and all(run.outcome is Outcome.FINISHED for run in self.runs)

    @property
    def outputs_differ(self) -> bool:
        """Among the runs that finished."""
        return bool(self._difference())

    def prints_like(self, original: "Trial") -> bool:
        """Whether it prints the same wherever `original` finishes, as that must do somewhere."""
        ours = {run.ranks: run.lines for run in self.runs if run.outcome is Outcome.FINISHED}
        wanted = [run for run in original.runs if run.outcome is Outcome.FINISHED]
        return bool(wanted) and all(ours.get(run.ranks) == run.lines for run in wanted)

    def report(self) -> list[str]:
        if not self.runs:
            return [f"does not build: {self.build_error}"]
        lines = [
            f"{_ranks(run)}: {run.outcome}" + (f" ({run.detail})" if run.detail else "")
            for run in self.runs
        ]
        is_compared = self.finished and len(self.runs) > 1
        same = "the output is the same on every number of ranks" if is_compared else ""
        return [*lines, *filter(None, [self._difference() or same])]

    def _difference(self) -> str:
        done = [run for run in self.runs if run.outcome is Outcome.FINISHED]
        for run in done[1:]:
            if run.lines != done[0].lines:
                odd = {*run.lines} - {*done[0].lines} or {*done[0].lines} - {*run.lines}
                example = f"as in {_short(min(odd))!r}" if odd else "in how often lines repeat"
                return f"the output differs between {done[0].ranks} and {_ranks(run)}, {example}"
        return ""


def trial(
    path: Path,
    text: bytes,
    flags: Sequence[str] = (),
    limit_s: float = 10,
    *,
    one_rank: bool = False,
) -> Trial:
    """`text` stands for the file's contents. Each run may take `limit_s`, in a temporary folder."""
    if not limit_s > 0:
        raise IrgraphError(f"a trial's time limit must be positive, not {limit_s:g}")
    compiler, launcher = installation.compiler(is_cxx(path)), installation.launcher()
    words = [flag for flag in flags if not flag.startswith(_FOLDER)]
    start = Path(*[flag.removeprefix(_FOLDER) for flag in flags if flag.startswith(_FOLDER)][-1:])
    with tempfile.TemporaryDirectory(prefix="irgraph-mpi-") as name:
        folder = Path(name)
        program, copy = folder / "main", path.with_name("main.cpp" if is_cxx(path) else "main.c")
        with stand_in(copy, text) as (source, beside):
            build = [str(compiler), *beside, str(source), *words, "-o", str(program), "-lm"]
            status, log = _execute(build, start, folder, _BUILD_LIMIT_S)
        if status != 0:
            errors = (line for line in log.splitlines() if b"error" in line or b"undefined" in line)
            first = next(errors, log or b"the compiler did not finish")
            return Trial((), _short(first.replace(bytes(source), bytes(path)), 300))
        counts = (1,) if one_rank else RANK_COUNTS
        return Trial(tuple(_run(launcher, program, ranks, limit_s) for ranks in counts))


def _run(launcher: Sequence[str], program: Path, ranks: int, limit_s: float) -> Run:
    folder = program.with_name(str(ranks))
    folder.mkdir()
    command = [*launcher, "-n", str(ranks), "/bin/sh", "-c", _APART, str(program)]
    status, log = _execute(command, folder, folder, limit_s)
    output = b"".join(_ended(_read(each)) for each in sorted(folder.glob("rank?.log")))
    if status is None and _is_flooded(folder):
        return Run(ranks, Outcome.FAILED, output, f"printed more than {_MOST_OUTPUT >> 20} MiB")
    if status is None:
        return Run(ranks, Outcome.DEADLOCK, output, f"still running after {limit_s:g} s")
    if status:
        said = next((line for line in log.splitlines() if line.strip(b"-= ")), b"")
        return Run(ranks, Outcome.FAILED, output, f"exit status {status}: {_short(said)}")
    return Run(ranks, Outcome.FINISHED, output)


def _execute(
    command: Sequence[str], cwd: Path, folder: Path, limit_s: float
) -> tuple[int | None, bytes]:
    """The exit status, or None if it had to be stopped, and its messages."""
    log, deadline = folder / "messages.log", time.monotonic() + limit_s
    # What a killed mpirun leaves behind goes with the folder.
    scratch = {"TMPDIR": str(folder), "OMPI_MCA_btl_vader_backing_directory": str(folder)}
    with log.open("wb") as sink:
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=os.environ | scratch,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        except OSError as error:
            raise IrgraphError(f"cannot run {command[0]}: {error.strerror}") from error
    try:
        while process.poll() is None and time.monotonic() < deadline and not _is_flooded(folder):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_S)
        return process.poll(), _read(log)
    finally:
        # mpirun gives each rank a process group of its own, but they stay in its session.
        for group in (process.pid, *_groups_in_session(process.pid)):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
        process.wait()


def _groups_in_session(session: int) -> Iterator[int]:
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(entry.name)) == session:
                yield os.getpgid(int(entry.name))


def _is_flooded(folder: Path) -> bool:
    return sum(each.stat().st_size for each in folder.glob("*.log")) > _MOST_OUTPUT


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MOST_OUTPUT)


def _ended(text: bytes) -> bytes:
    return text + b"\n" if text and not text.endswith(b"\n") else text


def _short(line: bytes, most: int = 100) -> str:
    return line.decode(errors="replace").strip()[:most]


def _ranks(run: Run) -> str:
    return f"{run.ranks} rank{'s' * (run.ranks > 1)}"
