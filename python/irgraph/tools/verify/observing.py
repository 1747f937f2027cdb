"""Runs a build of the user's program, and compares what two runs left behind."""

import os
import re
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.tools.project.loop_stats import ON_REAL_THREADS, count_threaded, without_stats
from irgraph.tools.verify.folder_copy import FolderCopy

STATUS, STDOUT, STDERR = "the exit status", "standard output", "standard error"


@dataclass(frozen=True, slots=True)
class Outcome:
    """`files` has a digest of each file written. `threaded` counts the loops that had workers."""

    status: int
    stdout: bytes
    stderr: bytes
    files: Mapping[str, bytes]
    threaded: int


@dataclass(frozen=True, slots=True)
class Invocation:
    """How every build is run: in a fresh copy of the working folder, or else in the one given."""

    arguments: Sequence[str]
    stdin: bytes
    limit_s: float
    folder: FolderCopy | Path
    ignore: re.Pattern[bytes] | None

    def run(
        self, program: Path, threads: int, variables: Mapping[str, str] | None = None
    ) -> Outcome:
        root, place = program.with_name("run"), self.folder  # one name, in case it is printed
        start = place if isinstance(place, Path) else place.make(root)
        settings = {"OMP_NUM_THREADS": str(threads), "PWD": str(start.absolute())}
        try:
            done = subprocess.run(
                ["program", *self.arguments],  # likewise one argv[0] for all builds
                executable=program,
                input=self.stdin,
                capture_output=True,
                cwd=start,
                env={
                    **os.environ,
                    **_library_path(),
                    **(variables or {}),
                    **ON_REAL_THREADS,
                    **settings,
                },
                timeout=self.limit_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise IrgraphError(
                f"the {program.name} build is still running after {self.limit_s:g} s; "
                "give it less work or raise --timeout"
            ) from None
        files = {} if isinstance(place, Path) else place.written(root)
        stderr = without_stats(done.stderr)
        return Outcome(done.returncode, done.stdout, stderr, files, count_threaded(done.stderr))

    def differences(
        self, expected: Outcome, seen: Outcome, unsteady: Collection[str] = ()
    ) -> dict[str, str]:
        """By what differs, other than the `unsteady`, how it does."""
        return {
            what: how for what, how in self._differences(expected, seen) if what not in unsteady
        }

    def _differences(self, expected: Outcome, seen: Outcome) -> Iterator[tuple[str, str]]:
        if seen.status != expected.status:
            yield STATUS, f"exit status {seen.status}, not {expected.status}"
        if line := self._first_difference(expected.stdout, seen.stdout):
            yield STDOUT, line
        if line := self._first_difference(expected.stderr, seen.stderr):
            yield STDERR, f"on {STDERR}, {line}"
        for name in sorted({*expected.files, *seen.files}):
            if expected.files.get(name) != seen.files.get(name) and self._counts(os.fsencode(name)):
                yield f"the file {name}", f"the file {name} is not the same"

    def _first_difference(self, expected: bytes, seen: bytes) -> str | None:
        texts = (filter(self._counts, each.splitlines(keepends=True)) for each in (expected, seen))
        for number, lines in enumerate(zip_longest(*texts, fillvalue=b""), 1):
            if lines[0] != lines[1]:
                old, new = (line.decode(errors="replace") for line in lines)
                return f"line {number} is {new!r}, not {old!r}"
        return None

    def _counts(self, text: bytes) -> bool:
        return not (self.ignore and self.ignore.search(text))


def _library_path() -> dict[str, str]:
    """Its relative folders count from the user's working folder, and not from the run's."""
    path = os.environ.get("LD_LIBRARY_PATH")
    folders = (it if it[:1] == "$" else str(Path(it).absolute()) for it in (path or "").split(":"))
    return {"LD_LIBRARY_PATH": ":".join(folders)} if path else {}
