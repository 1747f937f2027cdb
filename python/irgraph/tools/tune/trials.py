"""Builds and times the user's program under one set of plans after another."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from irgraph.compiler.tuning import SERIAL_TRIAL, TRIAL_VARIABLE, Offer, take_offers
from irgraph.invocation.options import TUNING_FILE
from irgraph.plan.tuning import Tuned, write_tuning
from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool
from irgraph.tools.project.building import LIBRARIES, build_with_pcc
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.project.loop_stats import loop_stats

Builder = Callable[[Mapping[str, str]], object]  # it gets the variables to add to its environment


def ignored_lines(pattern: str | None) -> re.Pattern[bytes] | None:
    """The value of `--ignore`."""
    try:
        return re.compile(os.fsencode(pattern)) if pattern else None
    except re.error as error:
        raise IrgraphError(f"--ignore is not a regular expression: {error}") from error


@dataclass(frozen=True, slots=True)
class Run:
    """`output` is the exit status and what was printed, but for the lines to ignore."""

    output: tuple[int, tuple[bytes, ...]]
    seconds: float
    messages: bytes


@dataclass(frozen=True, slots=True)
class Trials:
    build: Builder
    command: Sequence[str]
    folder: Path
    stdin: bytes
    ignore: re.Pattern[bytes] | None
    limit_s: float

    def prepare(self, plans: Mapping[str, Tuned], *, serial: bool = False) -> dict[str, Offer]:
        """Build with these plans, and return what the compiles offer."""
        write_tuning(self.folder / TUNING_FILE, plans)
        if serial:
            (self.folder / SERIAL_TRIAL).touch()
        self.build({TRIAL_VARIABLE: str(self.folder)})
        (self.folder / SERIAL_TRIAL).unlink(missing_ok=True)
        return take_offers(self.folder)

    def run(self, **variables: str) -> Run:
        start = time.perf_counter()
        with subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | variables,
            start_new_session=True,
        ) as program:
            try:
                printed, messages = program.communicate(self.stdin, timeout=self.limit_s)
            except subprocess.TimeoutExpired:
                raise IrgraphError(
                    f"the program is still running after {self.limit_s:g} s; "
                    "give it less work or raise --timeout"
                ) from None
            finally:
                if program.returncode is None:  # to stop a shell alone would leave its command
                    os.killpg(program.pid, signal.SIGKILL)
        seconds = time.perf_counter() - start
        lines = printed.splitlines(keepends=True)
        kept = tuple(line for line in lines if not (self.ignore and self.ignore.search(line)))
        return Run((program.returncode, kept), seconds, messages)

    def shares(self) -> dict[tuple[str, int], float]:
        """For each threaded loop, by file name and line, its share of a run's time."""
        run = self.run(PCC_STATS="1", PCC_FORCE_THREADS="1")
        shares: dict[tuple[str, int], float] = {}
        for loop in loop_stats(run.messages):
            place = loop.file, loop.line
            shares[place] = shares.get(place, 0) + loop.microseconds / 1e6 / run.seconds
        return shares


def file_builder(compilation: Compilation, folder: Path) -> Builder:
    # Only the ranker makes a ranking.
    ranked = replace(compilation, pcc_flags=(*compilation.pcc_flags, "-fml-policy=model"))
    return partial(build_with_pcc, ranked, folder / "program", LIBRARIES)


def command_builder(command: str) -> Builder:
    return lambda variables: run_tool(
        ["/bin/sh", "-c", f"exec >&2; {command}"],
        lambda status: f"the build ended with status {status}",
        stdin=subprocess.DEVNULL,
        env={**os.environ, **variables},
    )
