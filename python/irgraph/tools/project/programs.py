"""The ways in which a user names a program to build and run: files, a build, or two commands."""

import os
import shlex
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool
from irgraph.tools.project.build_options import options
from irgraph.tools.project.building import LIBRARIES, run_pcc
from irgraph.tools.project.compilation import (
    Compilation,
    build_entries,
    find_compilation,
    is_c_or_cxx,
)
from irgraph.tools.project.finding import chosen_folder, split_words
from irgraph.tools.project.replaying import Arguments, Replay
from irgraph.tools.project.steps import read_steps

SHELL = ("/bin/sh", "-c")


@dataclass(frozen=True, slots=True)
class Files:
    """Sources that make one program. `more` are the flags of its link, if it has several."""

    compilations: Sequence[Compilation]
    more: Sequence[str] = ()

    @property
    def programs(self) -> list[Path]:
        return [Path("/program")]

    @property
    def flags(self) -> Iterable[Sequence[str]]:
        return ([*each.flags, *each.pcc_flags] for each in self.compilations)

    def build(
        self,
        root: Path,
        arguments: Arguments,
        variables: Mapping[str, str],
        only: Collection[Path] | None = None,
    ) -> dict[Path, Path]:
        """As `Replay.build`."""
        root.mkdir(exist_ok=True)
        first, program = self.compilations[0], root / "program"
        words = [*first.pcc_flags, *first.words()]
        if len(self.compilations) > 1:
            objects = {it: str(root / f"{number}.o") for number, it in enumerate(self.compilations)}
            for each, path in objects.items():
                if only is None or each.source.resolve() in only:
                    command = arguments([*each.pcc_flags, *each.words(), "-c", "-o", path])
                    run_pcc(command, f"cannot build {each.source}", variables)
            openmp = [flag for flags in self.flags for flag in flags if flag.startswith("-fopenmp")]
            words = [*objects.values(), *self.more, *openmp[:1], "-Qunused-arguments"]
        mode = ["--driver-mode=g++"] * any(each.is_cxx for each in self.compilations)
        command = arguments([*mode, *words, "-o", str(program), *LIBRARIES])
        run_pcc(command, f"cannot build {first.source}", variables)
        return {self.programs[0]: program}


@dataclass(frozen=True, slots=True)
class Subject:
    """`maker` builds the program, and is a shell command if the user gave one.

    `run` is the shell command that runs it. Without one, the only program gets the `arguments`.
    """

    maker: Files | Replay | str
    run: str | None
    arguments: Sequence[str]

    @property
    def named(self) -> Sequence[str]:
        """The words that may name the program's files."""
        return _shell_words(self.run) if self.run else self.arguments


def find_subject(
    words: Sequence[str],
    build_folder: Path | None,
    build: str | None,
    run: str | None,
    arguments: Sequence[str],
) -> Subject:
    """`words` and `build_folder` are as for `find_build`."""
    files, flags = split_words(words)
    is_mixed = bool(build) and bool(words or build_folder or not run)
    if is_mixed or (run and (files or arguments)):
        raise IrgraphError(
            "give either FILEs with any --arg and flags, or -p BUILD_DIR with --arg or --run,"
            " or both --build and --run"
        )
    if build:
        return Subject(build, run, ())
    if not files:
        build_folder = chosen_folder(build_folder)
        steps = read_steps(build_folder)
        replay = Replay(steps, _program_names(run or ""))
        if replay.programs or (run and any(replay.flags)):
            return _replayed(replay, flags, run, arguments)
        if run:
            raise IrgraphError(
                f"pcc has linked no program in {build_folder}. Build it there with"
                " `pcc -fml-parallelize` first, or name the build's command with --build"
            )
        entries = filter(is_c_or_cxx, build_entries(build_folder, steps))
        if not (files := list(dict.fromkeys(entry.source for entry in entries))):
            raise IrgraphError(f"the build in {build_folder} has no command for a C or C++ file")
    several = [
        find_compilation(
            it, flags if len(files) < 2 else _compiling(flags), build_folder, runs=True
        )
        for it in files
    ]
    return Subject(Files(several, flags), None, arguments)


def as_replay(subject: Subject) -> Subject | None:
    """Without its build command, if pcc has linked a program here that its run names."""
    names = _program_names(subject.run or "")
    replay = Replay(read_steps(Path()), names)
    is_named = any(program.name in names for program in replay.programs)
    return replace(subject, maker=replay) if is_named else None


def run_build(command: str, variables: Mapping[str, str], folder: Path | None = None) -> None:
    run_tool(
        [*SHELL, f"exec >&2; {command}"],
        lambda status: f"the build ended with status {status}",
        tail=4000,
        stdin=subprocess.DEVNULL,
        env={**os.environ, **variables},
        cwd=folder,
    )


def _replayed(
    replay: Replay, flags: Sequence[str], run: str | None, arguments: Sequence[str]
) -> Subject:
    if flags:
        raise IrgraphError("a whole build is made again with its own flags; drop those after --")
    if not run and len(replay.programs) > 1:
        names = ", ".join(sorted(os.path.relpath(path) for path in replay.programs)[:5])
        raise IrgraphError(f"the build has several programs ({names}); say what to run with --run")
    return Subject(replay, run, arguments)


def _compiling(flags: Sequence[str]) -> list[str]:
    """Further files among the flags are for the link alone."""
    return [word for option in options(flags) if option[0][:1] in "-@" for word in option]


def _program_names(command: str) -> list[str]:
    return [Path(word).name for word in _shell_words(command)]


def _shell_words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # the shell will say what is wrong
        return command.split()
