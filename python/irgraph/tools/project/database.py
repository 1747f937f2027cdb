"""The commands of a `compile_commands.json`, as options for clang."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from irgraph.invocation.arguments import COMPILER_NAME, is_ours
from irgraph.invocation.response_files import expand_response_files
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.build_options import options

DATABASE = "compile_commands.json"

_COMPILER = re.compile(f"(?!-)(?:[^=]*/)?{COMPILER_NAME}")
_TRIPLE = re.compile(r"avr|msp430|wasm\d+\b.*|\w+-(?:.*-)?(?:linux|elf|none|eabi|mingw|\w+bsd).*")
_THIS_TARGET = re.compile(r"x86_64-(?:\w+-)?linux(?:-gnu)?")
# pcc reads these itself, before clang's working directory applies.
_OUR_PATHS = ("-fml-machine=", "-fml-weights=", "-fml-profile-use=")


@dataclass(frozen=True, slots=True)
class Entry:
    """`command` compiles `source` in `folder`. Both are absolute."""

    source: Path
    folder: Path
    command: tuple[str, ...]
    origin: str = DATABASE

    def words(self) -> list[str]:
        """The options, with those of response files and those that the compiler's name implies."""
        at = _compiler_position(self.command)
        given = [*filter(is_ours, self.command[:at]), *self.command[at + 1 :]]
        expanded = expand_response_files(given, folder=self.folder)
        if any("\0" in word for word in expanded):
            raise IrgraphError(f"the command for {self.source} holds a null character")
        kept = (option for option in options(expanded) if not self._is_source(option[0]))
        words = [self._anchored(word) for option in kept for word in option]
        return [*self._implied(self.command[at], words), *words]

    def name(self) -> str:
        """The command's word for the source."""
        return next((it[0] for it in options(self.command) if self._is_source(it[0])), "")

    def _is_source(self, word: str) -> bool:
        return not word.startswith("-") and os.path.realpath(self.folder / word) == str(self.source)

    def _anchored(self, word: str) -> str:
        prefix = next(filter(word.startswith, ("@", *_OUR_PATHS)), None)
        return f"{prefix}{self.folder / word.removeprefix(prefix)}" if prefix else word

    def _implied(self, compiler: str, words: Sequence[str]) -> list[str]:
        """As in clang's own tools, `g++` reads a `.c` file as C++, and a prefix is a target."""
        name = _COMPILER.fullmatch(compiler)
        prefix = (name and name["prefix"]) or ""
        is_cross = _TRIPLE.fullmatch(prefix) and not _THIS_TARGET.fullmatch(prefix)
        is_cxx = (name and name["cxx"]) or "--driver-mode=g++" in words
        implied = [f"--target={prefix}"] if is_cross else []
        if is_cxx and self.source.suffix == ".c" and not any(it.startswith("-x") for it in words):
            implied.append("-xc++")
        return implied


def read_entries(build_folder: Path) -> list[Entry]:
    database, entries = build_folder / DATABASE, []
    try:
        for entry in json.loads(database.read_bytes()):
            folder = (build_folder / entry["directory"]).resolve()
            compiler, *rest = entry.get("arguments") or shlex.split(entry["command"])
            command = tuple(os.fsdecode(os.fsencode(word)) for word in (compiler, *rest))
            entries.append(Entry((folder / entry["file"]).resolve(), folder, command))
    except OSError as error:
        raise IrgraphError(f"cannot read {database}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise IrgraphError(f"{database} is not a compilation database: {error!r}") from error
    return entries


def _compiler_position(command: Sequence[str]) -> int:
    """Launchers come first. Some have options, and some, as `distcc`, a compiler's name."""
    found, at = None, 0
    for option in options(command):
        if _COMPILER.fullmatch(option[0]):
            found = at
        elif found is not None and not is_ours(option[0]):
            break
        at += len(option)
    return found or 0
