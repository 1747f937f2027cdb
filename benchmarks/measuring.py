"""Builds one program with several compilers, and times the builds in turn."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

DIFFERS = "output differs"
# It ends with its parent, however that does.
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"


class CommandFailed(Exception):
    pass


@dataclass(slots=True)
class Result:
    """One program under one compiler. `fault` says what went wrong."""

    seconds: list[float] = field(default_factory=list)
    megabytes: float = 0
    fault: str | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    stdout: bytes
    stderr: bytes
    seconds: float
    megabytes: float


@dataclass(frozen=True, slots=True)
class Build:
    """One program under one compiler, in a folder of its own."""

    program: Path
    compiler: str
    folder: Path
    settings: argparse.Namespace

    def shell(self, template: str) -> Finished:
        program, peak = self.program, self.folder / "peak-memory"
        paths = {"program": program, "folder": program.parent, "name": program.stem}
        paths["exe"] = self.folder / program.stem
        values = {key: shlex.quote(str(path)) for key, path in paths.items()}
        values["cc"] = self.compiler
        command = re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)
        threads = {"OMP_NUM_THREADS": str(self.settings.threads)} if self.settings.threads else {}
        # A child of this process would count this process's memory as its own first peak.
        watched = ["timeout", str(self.settings.timeout), "time", "-qf%M", f"-o{peak}"]
        start = time.perf_counter()
        done = subprocess.run(
            [*watched, "sh", "-c", command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | threads,
            check=False,
        )
        elapsed = time.perf_counter() - start
        if done.returncode:
            complaint = done.stderr[-1000:].decode(errors="replace")
            raise CommandFailed(f"`{command}` ended with status {done.returncode}\n{complaint}")
        return Finished(done.stdout, done.stderr, elapsed, int(peak.read_text()) * 1024 / 1e6)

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
        """Return the output that must be equal, the time and the peak memory."""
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
def other_work() -> Iterator[None]:
    """Keeps every core busy. Left free, the work may gather on some cores and spare the others."""
    with ExitStack() as stack:
        for core in os.sched_getaffinity(0):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN]))
            stack.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, {core})
        yield


def measure(builds: Mapping[str, Build], settings: argparse.Namespace) -> dict[str, Result]:
    results = {name: Result() for name in builds}
    for name, build in builds.items() if settings.step != "time" else ():
        try:
            build.prepare()
        except CommandFailed as error:
            results[name].fault = str(error)

    expected = None
    with ExitStack() as stack:
        if settings.load:
            stack.enter_context(other_work())
        for _ in range(settings.runs if settings.step != "build" else 0):
            for name, result in results.items():
                if result.fault not in (None, DIFFERS):
                    continue
                try:
                    output, seconds, megabytes = builds[name].run()
                except CommandFailed as error:
                    result.fault = str(error)
                    continue
                expected = output if expected is None else expected
                result.seconds.append(seconds)
                result.megabytes = max(result.megabytes, megabytes)
                result.fault = result.fault if output == expected else DIFFERS
    return results
