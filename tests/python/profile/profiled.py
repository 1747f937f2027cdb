"""Builds, runs and reads profiled programs. A loop is named by a comment `// @name` on its line."""

import re
from collections.abc import Sequence
from pathlib import Path

from irgraph._native import Module
from irgraph.legality.judging import emit_bitcode
from irgraph.profile.evidence import Evidence, Profile
from irgraph.profile.reading import read_profile

PROGRAMS = Path(__file__).parent / "programs"
GENERATE = "-fml-profile-generate=profiles"


def read(shell, source: str | Path, flags: Sequence[str] = ()) -> Profile:
    def compiler(path: Path) -> Module:
        return Module(emit_bitcode(path, flags))

    return read_profile(shell.folder / "profiles", compiler(shell.folder / source), compiler)


def lines_named(source: Path) -> dict[str, int]:
    lines = enumerate(source.read_text().splitlines(), 1)
    return {found[1]: number for number, line in lines if (found := re.search(r"// @(\w+)", line))}


def named_loops(shell, source: str | Path, flags: Sequence[str] = ()) -> dict[str, Evidence]:
    names = {line: name for name, line in lines_named(shell.folder / source).items()}
    loops = read(shell, source, flags).loops.values()
    return {names[loop.position.line]: loop for loop in loops if loop.position.line in names}


def carried(loop: Evidence) -> set[tuple[str, str]]:
    """The kinds and storages that the loop carries, apart from its counters."""
    found = (each for each in loop.dependences if each.reach == "carried" and not each.counter)
    return {(each.kind, each.storage.name) for each in found}


def is_independent(loop: Evidence) -> bool:
    return loop.longest > 1 and not carried(loop) and not loop.unseen
