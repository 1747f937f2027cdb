"""Runs one build of the user's program."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from irgraph.support.errors import IrgraphError
from irgraph.tools.project.folder_copy import FolderCopy, below
from irgraph.tools.project.programs import SHELL, Subject


class Ended(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes
    seconds: float


@dataclass(frozen=True, slots=True)
class Launch:
    """`place` is where `command` runs: a fresh copy of the working folder, or the folder given.

    `libraries` are folders of the original, whose copies hold the build's shared libraries.
    """

    command: Sequence[str]
    place: FolderCopy | Path
    executable: Path | None = None
    libraries: Sequence[Path] = ()

    def run(self, root: Path, stdin: bytes, variables: Mapping[str, str], limit_s: float) -> Ended:
        """A copy is made below `root`."""
        command, place = self.command, self.place
        if isinstance(place, FolderCopy):
            command = [os.fsdecode(place.relocated(os.fsencode(word), root)) for word in command]
        folder = place.make(root) if isinstance(place, FolderCopy) else place
        own = [below(root, it) if isinstance(place, FolderCopy) else it for it in self.libraries]
        settings = {**_library_path(own), **variables, "PWD": str(folder.absolute())}
        start = time.perf_counter()
        with subprocess.Popen(
            command,
            executable=self.executable,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=os.environ | settings,
            start_new_session=True,
        ) as program:
            try:
                printed, messages = program.communicate(stdin, timeout=limit_s)
            except subprocess.TimeoutExpired:
                raise IrgraphError(
                    f"the program is still running after {limit_s:g} s; "
                    "give it less work or raise --timeout"
                ) from None
            finally:
                if program.returncode is None:  # to stop a shell alone would leave its command
                    os.killpg(program.pid, signal.SIGKILL)
        return Ended(program.returncode, printed, messages, time.perf_counter() - start)


def launch_of(subject: Subject, made: Mapping[Path, Path], place: FolderCopy | Path) -> Launch:
    """For what a maker other than a shell command has `made`. A run command needs a copy."""
    assert not isinstance(subject.maker, str)
    shared = [path for path in made if path not in subject.maker.programs]
    if not subject.run:
        # All builds have one name for themselves, in case they print it.
        program = made[subject.maker.programs[0]]
        if isinstance(place, Path):
            shared = [made[path] for path in shared]
        else:
            place = place.overlaid({path: made[path] for path in shared})
        return Launch(["program", *subject.arguments], place, program, _folders(shared))
    assert isinstance(place, FolderCopy)
    outside = (path for path in made if not path.is_relative_to(Path.cwd()))
    place = replace(place.overlaid(made), moved=[Path.cwd(), *outside])
    return Launch([*SHELL, subject.run], place, None, _folders(shared))


def ignored_lines(pattern: str | None) -> re.Pattern[bytes] | None:
    """The value of `--ignore`."""
    try:
        return re.compile(os.fsencode(pattern)) if pattern else None
    except re.error as error:
        raise IrgraphError(f"--ignore is not a regular expression: {error}") from error


def _folders(files: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(path.parent for path in files))


def _library_path(first: Sequence[Path]) -> dict[str, str]:
    """Its relative folders count from the user's working folder, and not from the run's."""
    path = os.environ.get("LD_LIBRARY_PATH")
    theirs = (
        (it if it[:1] == "$" else Path(it).absolute() for it in path.split(":")) if path else ()
    )
    folders = list(map(str, [*first, *theirs]))
    return {"LD_LIBRARY_PATH": ":".join(folders)} if folders else {}
