"""The commands that clang's driver would run, so that pcc need not parse clang's options."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from irgraph.invocation.arguments import extended, preceded
from irgraph.invocation.response_files import expand_response_files

_WORD = r' "((?:[^"\\]|\\.)*)"'
_CODE_ACTIONS = frozenset({"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"})
# Even `-###` removes the file that the last of each of these names.
_REMOVED_BY_LISTING = ("-MJ", "--serialize-diagnostics", "-serialize-diagnostics")
# Files that describe the code, so only the compile whose code is kept may write them.
_CODE_DESCRIPTIONS = ("-opt-record-file", "-stack-usage-file", "-split-dwarf-output")
_THIN_LINK_FILE = "-fthin-link-bitcode="
# With these, LLVM writes other files, prints, or runs the user's own passes.
_BACKEND_OUTPUTS = (
    *(*_CODE_DESCRIPTIONS, _THIN_LINK_FILE, "-R", "-fwarn-stack-size", "-fprofile", "-mllvm"),
    *("-ftime-", "-stats-", "-print-stats", "-fdebug-pass", "-mdebug-pass", "-fpass-plugin"),
    *("-load", "-flto", "-ffat-lto", "-fembed-", "-mlink-", "-fmemory-profile", "-fbasic-block"),
)
# Options of clang's driver that reach the compile job as they are.
_PASSED_ON = ("-fpass-plugin=", "-Rpass=")
_LANGUAGES = frozenset({"c", "c++", "cpp-output", "c++-cpp-output"})


class Job(NamedTuple):
    """One run of `clang -cc1`, an assembler or a linker."""

    words: tuple[str, ...]

    @property
    def is_compile(self) -> bool:
        """Whether it turns C or C++ into the host's code."""
        return (
            self.words[1:2] == ("-cc1",)
            and not _CODE_ACTIONS.isdisjoint(self.words)
            and self.value("-x") in _LANGUAGES
            and "-fopenmp-is-target-device" not in self.words
        )

    @property
    def source(self) -> str:
        return self.words[-1]

    @property
    def output(self) -> str | None:
        return self.value("-o")

    @property
    def makes_only_code(self) -> bool:
        """Whether LLVM's optimiser and code generator have nothing else to write or to say."""
        return not any(word.startswith(_BACKEND_OUTPUTS) for word in self.words)

    def value(self, option: str) -> str | None:
        """The word after the last `option`."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return next((value for word, value in reversed(list(pairs)) if word == option), None)

    def with_value(self, option: str, value: str) -> "Job":
        pairs = zip(("", *self.words), self.words, strict=False)
        return Job(tuple(value if before == option else word for before, word in pairs))

    def writing_bitcode(self, output: str) -> "Job":
        """The same compile up to the end of the optimiser, with no other file written."""
        return self.writing(output, "-emit-llvm-bc")

    def writing(self, output: str, action: str) -> "Job":
        job = self.without(pairs=_CODE_DESCRIPTIONS, prefixes=(_THIN_LINK_FILE,))
        words = tuple(action if word in _CODE_ACTIONS else word for word in job.words)
        return Job(words).with_value("-o", output)

    def with_options(self, options: Iterable[str]) -> "Job | None":
        """The compile had the user given these too, or None if only clang's driver can tell."""
        job, added, remaining = self, [], iter(options)
        for option in remaining:
            if option == "-Xclang":
                added.append(next(remaining))
            elif option == "-mllvm":
                added += [option, next(remaining)]
            elif option == "-w" or option.startswith(_PASSED_ON):
                added.append(option)
            elif option == "-gcolumn-info":
                job = job.without(prefixes=("-gno-column-info",))
            else:
                return None
        return Job((*job.words[:-1], *added, job.source))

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
        preceded(extended(whole, [*more, *decoys]), ["-###"]),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(scratch)},
        check=False,
    )
    if listing.returncode < 0:  # unlike a refusal, this says nothing of the command
        raise OSError(f"clang -### died of signal {-listing.returncode}")
    return () if listing.returncode else read_jobs(listing.stderr)


def read_jobs(printed: bytes) -> tuple[Job, ...]:
    """From what clang prints under `-###`, or logs under CC_PRINT_OPTIONS."""
    lines = re.finditer(rf"^(?:{_WORD})+$", os.fsdecode(printed), re.MULTILINE)
    return tuple(
        Job(tuple(re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, line[0])))
        for line in lines
    )
