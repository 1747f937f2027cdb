"""The commands that clang's driver would run, so that pcc need not parse clang's options."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from irgraph.driver.arguments import expand_response_files, extended

_WORD = r' "((?:[^"\\]|\\.)*)"'
_CODE_ACTIONS = frozenset({"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"})
# Even `-###` removes the file that the last of each of these names.
_REMOVED_BY_LISTING = ("-MJ", "--serialize-diagnostics", "-serialize-diagnostics")
_LANGUAGES = frozenset({"c", "c++", "cpp-output", "c++-cpp-output"})


@dataclass(frozen=True, slots=True)
class Job:
    """One run of `clang -cc1`, an assembler or a linker."""

    words: tuple[str, ...]

    @property
    def is_compile(self) -> bool:
        """Whether it turns C or C++ into code."""
        return (
            self.words[1:2] == ("-cc1",)
            and not _CODE_ACTIONS.isdisjoint(self.words)
            and self.value("-x") in _LANGUAGES
        )

    @property
    def source(self) -> str:
        return self.words[-1]

    @property
    def output(self) -> str | None:
        return self.value("-o")

    def value(self, option: str) -> str | None:
        """The word after the last `option`."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return next((value for word, value in reversed(list(pairs)) if word == option), None)

    def with_value(self, option: str, value: str) -> "Job":
        pairs = zip(("", *self.words), self.words, strict=False)
        return Job(tuple(value if before == option else word for before, word in pairs))

    def with_action(self, action: str) -> "Job":
        return Job(tuple(action if word in _CODE_ACTIONS else word for word in self.words))

    def without(self, *, pairs: Iterable[str] = (), prefixes: tuple[str, ...] = ()) -> "Job":
        """Drop the options in `pairs` with their values, and words that start with `prefixes`."""
        paired, kept, words = frozenset(pairs), [], iter(self.words)
        for word in words:
            if word in paired:
                next(words)
            elif not word.startswith(prefixes):
                kept.append(word)
        return Job(tuple(kept))


def list_jobs(command: Sequence[str], scratch: Path, more: Iterable[str] = ()) -> tuple[Job, ...]:
    """The jobs of `command` with `more` options, or none if clang rejects it or would run none.

    Files that pass from job to job are named inside `scratch`.
    """
    words = expand_response_files(command)
    if "-###" in words or "-fdriver-only" in words:
        return ()
    # Saving temporaries splits each compile into steps, and the user's own run has saved them.
    whole = [word for word in command if not word.startswith(("-save-temps", "--save-temps"))]
    decoys = [
        part
        for option in _REMOVED_BY_LISTING
        if any(word.startswith(option) for word in words)
        for part in (option, str(scratch / "unused"))
    ]
    listing = subprocess.run(
        extended(whole, [*more, *decoys, "-###"]),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={**os.environ, "TMPDIR": str(scratch)},
        check=False,
    )
    if listing.returncode:
        return ()
    lines = re.finditer(rf"^(?:{_WORD})+$", os.fsdecode(listing.stderr), re.MULTILINE)
    return tuple(
        Job(tuple(re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, line[0])))
        for line in lines
    )
