"""Runs a build of the user's program, and compares what two runs left behind."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from irgraph.tools.project.launching import Launch
from irgraph.tools.project.loop_stats import (
    ON_REAL_THREADS,
    count_threaded,
    loop_stats,
    without_stats,
)

STATUS, STDOUT, STDERR = "the exit status", "standard output", "standard error"


@dataclass(frozen=True, slots=True)
class Outcome:
    """`files` has a digest of each file written. `threaded` counts the loops that had workers."""

    status: int
    stdout: bytes
    stderr: bytes
    files: Mapping[str, bytes]
    threaded: int
    has_stats: bool


@dataclass(frozen=True, slots=True)
class Invocation:
    """How every build is run. Copies of the working folder are made below `root`."""

    root: Path
    stdin: bytes
    limit_s: float
    ignore: re.Pattern[bytes] | None

    def run(
        self, launch: Launch, threads: int, variables: Mapping[str, str] | None = None
    ) -> Outcome:
        settings = {**(variables or {}), **ON_REAL_THREADS, "OMP_NUM_THREADS": str(threads)}
        status, stdout, stderr, _ = launch.run(self.root, self.stdin, settings, self.limit_s)
        files = {} if isinstance(launch.place, Path) else launch.place.written(self.root)
        # A run command may send both streams to one place.
        both = stderr + stdout
        streams = without_stats(stdout), without_stats(stderr)
        return Outcome(status, *streams, files, count_threaded(both), bool(loop_stats(both)))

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
