"""Builds one program with several compilers, and times the builds in turn."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Protocol

DIFFERS = "output differs"
STOPPED = "stopped at the time limit"
_STATUS_OF_TIMEOUT = 124
_TOTAL = re.compile(rb"^pcc: total: (\d+) us of (\d+) us", re.MULTILINE)
# It ends with its parent, however that does.
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"


class CommandFailed(Exception):
    pass


class TimedOut(CommandFailed):
    pass


@dataclass(slots=True)
class Result:
    """One program under one compiler.

    `fault` says what went wrong. `share` is the part of the wall time that ran on pcc's threads.
    """

    seconds: list[float] = field(default_factory=list)
    megabytes: float = 0
    fault: str | None = None
    share: float | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    stdout: bytes
    stderr: bytes
    seconds: float
    megabytes: float


class Runnable(Protocol):
    def prepare(self) -> None: ...

    def run(self) -> tuple[bytes, float, float]:
        """Return the output that must be equal, the time and the peak memory."""


def named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not name or not command:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    return name, command


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def add_timing_options(parser: argparse.ArgumentParser) -> None:
    add, add_load = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--runs", type=positive, default=3, help="%(default)s")
    add("--threads", type=positive, help="sets OMP_NUM_THREADS")
    add("--timeout", type=float, default=600, help="seconds for each command: %(default)s")
    for option, load, text in (
        ("--load", "pinned", "time with other work pinned to every core; medians count"),
        ("--free-load", "free", "the same, with work that is free to move between cores"),
    ):
        add_load(option, dest="load", action="store_const", const=load, help=text)


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace each {key} that `values` has. Other braces are the shell's."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)


def execute(
    command: str,
    settings: argparse.Namespace,
    *,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    statuses: Collection[int] = (0,),
) -> Finished:
    threads = {"OMP_NUM_THREADS": str(settings.threads)} if settings.threads else {}
    # Output goes to files, since reading a pipe would take a core from the timed program.
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        tempfile.NamedTemporaryFile() as peak,
    ):
        # A child of this process would count this process's memory as its own first peak.
        watched = ["timeout", str(settings.timeout), "time", "-qf%M", f"-o{peak.name}"]
        start = time.perf_counter()
        status = subprocess.call(
            [*watched, "sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            cwd=folder,
            env={**os.environ, **(environment or {}), **threads},
        )
        elapsed = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        if status == _STATUS_OF_TIMEOUT and 0 < settings.timeout <= elapsed:
            raise TimedOut(f"`{command}` was stopped after {settings.timeout:g} s")
        if status not in statuses:
            complaint = stderr.read()[-1000:].decode(errors="replace")
            raise CommandFailed(f"`{command}` ended with status {status}\n{complaint}")
        return Finished(stdout.read(), stderr.read(), elapsed, int(peak.read()) * 1024 / 1e6)


def totals(stats: bytes) -> tuple[int, int]:
    """The microseconds on threads and in all, from what PCC_STATS=1 printed.

    A program and each of its libraries print a total of their own, if they have a threaded loop.
    """
    found = _TOTAL.findall(stats)
    return sum(int(part) for part, _ in found), max((int(whole) for _, whole in found), default=0)


@dataclass(frozen=True, slots=True)
class Build:
    """One program under one compiler, in a folder of its own."""

    program: Path
    compiler: str
    folder: Path
    settings: argparse.Namespace

    def shell(self, template: str, environment: Mapping[str, str] | None = None) -> Finished:
        program = self.program
        paths = {"program": program, "folder": program.parent, "name": program.stem}
        paths["exe"] = self.folder / program.stem
        values = {key: shlex.quote(str(path)) for key, path in paths.items()}
        command = fill(template, values | {"cc": self.compiler})
        return execute(command, self.settings, environment=environment)

    def prepare(self) -> None:
        """Build the program, and keep a digest of what the check command prints."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "checked").unlink(missing_ok=True)
        self.shell(self.settings.build)
        printed = b""
        if self.settings.check:
            done = self.shell(self.settings.check)
            if not (printed := done.stdout + done.stderr):
                raise CommandFailed("the check command printed nothing to compare")
        (self.folder / "checked").write_bytes(sha256(printed).digest())

    def run(self) -> tuple[bytes, float, float]:
        if not (self.folder / "checked").exists():
            raise CommandFailed("it has not been built, or its build failed")
        done = self.shell(self.settings.run)
        output, seconds = done.stdout, done.seconds
        if pattern := self.settings.time_pattern:
            found = pattern.search(output + done.stderr)
            try:
                seconds = float(found[found.lastindex or 0] if found else "")
            except ValueError:
                raise CommandFailed("--time-pattern finds no number in the output") from None
            if seconds <= 0:
                raise CommandFailed("the program reports a time of zero: give it more work")
            output = pattern.sub(b"", output)
        if self.settings.check:
            output = (self.folder / "checked").read_bytes()
        return output, seconds, done.megabytes


@contextmanager
def other_work(load: str | None) -> Iterator[None]:
    """Runs a busy process for each core. Unless pinned, they may gather on some of the cores."""
    with ExitStack() as stack:
        for core in os.sched_getaffinity(0) if load else ():
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN]))
            stack.callback(spinner.kill)
            if load == "pinned":
                os.sched_setaffinity(spinner.pid, {core})
        yield


def prepare_all(builds: Mapping[str, Runnable], results: Mapping[str, Result]) -> None:
    for name, build in builds.items():
        try:
            build.prepare()
        except CommandFailed as error:
            results[name].fault = str(error)


def time_all(
    builds: Mapping[str, Runnable], results: Mapping[str, Result], settings: argparse.Namespace
) -> None:
    """Each round starts one build later, so that no build always runs in another's wake."""
    names, expected = list(builds), None
    for first in (number % len(names) for number in range(settings.runs)):
        for name in names[first:] + names[:first]:
            result = results[name]
            if result.fault not in (None, DIFFERS):
                continue
            try:
                output, seconds, megabytes = builds[name].run()
            except TimedOut:
                result.seconds.append(settings.timeout)
                result.fault = STOPPED
                continue
            except CommandFailed as error:
                result.fault = str(error)
                continue
            expected = output if expected is None else expected
            result.seconds.append(seconds)
            result.megabytes = max(result.megabytes, megabytes)
            result.fault = result.fault if output == expected else DIFFERS
