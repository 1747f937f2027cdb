"""How commands that read source learn its flags: after `--`, or from `-p BUILD_DIR`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from irgraph.invocation.arguments import is_ours
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.build_options import for_reading, without_outputs
from irgraph.tools.project.database import DATABASE, Entry, read_entries
from irgraph.tools.project.steps import Step, compiles_of, read_steps

_WORKING = "-working-directory="
CXX_SUFFIXES = frozenset({".C", ".cc", ".cp", ".cpp", ".CPP", ".c++", ".cxx", ".ii"})
SOURCE_SUFFIXES = CXX_SUFFIXES | {".c", ".i"}


@dataclass(frozen=True, slots=True)
class Compilation:
    """One source file with clang's `flags` and our own `-fml-*` flags.

    `name` is what a build's command calls the source, in its `folder`.
    """

    source: Path
    flags: tuple[str, ...]
    pcc_flags: tuple[str, ...]
    name: str = ""

    @property
    def is_cxx(self) -> bool:
        language = named_language(self.flags)
        return language == "c++" if language else self.source.suffix in CXX_SUFFIXES

    def words(self, name: str = "") -> list[str]:
        """Flags follow the file, as libraries must, except a language, which must precede it."""
        language, name = named_language(self.flags), name or str(self.source)
        return [
            *([f"-x{language}"] if language else []),
            f"./{name}" if name.startswith(("-", "@")) else name,
            *(*self.flags, "-Qunused-arguments"),
        ]

    def words_in_folder(self) -> list[str]:
        """For a command that runs in `folder`, as the build's did."""
        return [word for word in self.words(self.name) if not word.startswith(_WORKING)]

    @property
    def folder(self) -> Path:
        """Where clang looks for relative names."""
        named = [flag.removeprefix(_WORKING) for flag in self.flags if flag.startswith(_WORKING)]
        return Path(*named[-1:]).resolve()


def find_compilation(
    source: Path, flags: Sequence[str] | None, build_folder: Path | None, *, runs: bool = False
) -> Compilation:
    """The build's flags for `source`, if there is a build folder, and then `flags`.

    Only a command that `runs` the program gets the build's plugins, tools and libraries.
    """
    if not build_folder:
        return compilation_of(source, flags or ())
    source = source.resolve()
    entries = build_entries(build_folder, read_steps(build_folder))
    entry = next((it for it in entries if it.source == source), None)
    if not entry:
        raise IrgraphError(f"the build in {build_folder} has no command for {source}")
    return _split(source, [*(_building_flags if runs else _reading_flags)(entry), *(flags or ())])


def compilation_of(subject: Path | Entry, flags: Sequence[str]) -> Compilation:
    """A file, or a build's command with those of its options that are safe to read it with."""
    if isinstance(subject, Path):
        return _split(subject, flags)
    compilation = _split(subject.source, [*_reading_flags(subject), *flags])
    return replace(compilation, name=subject.name())


def build_entries(build_folder: Path, steps: list[Step]) -> list[Entry]:
    """The commands of the database, or else of the journal.

    What pcc has run since the database was written stands for the database's commands on that
    source, which lack a launcher's flags.
    """
    compiles, database = compiles_of(steps), build_folder / DATABASE
    if not os.path.lexists(database):
        if compiles:
            return [made.entry for made in compiles]
        if build_folder.is_dir():
            raise IrgraphError(
                f"{build_folder} has no {DATABASE}, and pcc knows of no build there. Build it once"
                " with `pcc -fml-parallelize`, or give CMake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
            )
    listed, run = read_entries(build_folder), dict[Path, list[Entry]]()
    written = database.stat().st_mtime_ns
    for made in (it for it in compiles if it.step.time_ns > written):
        run.setdefault(made.entry.source, []).append(made.entry)
    return [each for entry in listed for each in run.get(entry.source, [entry])]


def nearest_flags(source: Path, flags: Sequence[str], build_folder: Path | None) -> list[str]:
    """The build's flags for `source` or for its nearest neighbour, and then `flags`.

    Without a build folder, the database is sought in each folder from the file's up, and in
    its `build`.
    """
    if not build_folder:
        folders = (each for parent in source.parents for each in (parent, parent / "build"))
        build_folder = next((it for it in folders if os.access(it / DATABASE, os.R_OK)), None)
    if not build_folder:
        return list(flags)
    try:
        status = (build_folder / DATABASE).stat()
    except OSError as error:
        raise IrgraphError(f"cannot read {build_folder / DATABASE}: {error.strerror}") from error
    version = (status.st_ino, status.st_size, status.st_mtime_ns)
    entry = _nearest_entry(source.resolve(), build_folder, version)
    if not entry:
        return list(flags)
    language = ["-xc"] if source.suffix == ".h" and _is_c(entry.source) else []
    return [*language, *_reading_flags(entry), *flags]


@lru_cache(maxsize=256)
def _nearest_entry(source: Path, build_folder: Path, version: object) -> Entry | None:
    def nearness(entry: Entry) -> tuple[bool, int, bool]:
        file = entry.source
        return file == source, len(os.path.commonpath([file, source])), file.stem == source.stem

    def fits(entry: Entry) -> bool:
        # C's flags, such as -std=c11, are errors in C++.
        is_alike = source.suffix == ".h" or _is_c(entry.source) == _is_c(source)
        return entry.source == source or (is_alike and is_c_or_cxx(entry))

    return next(filter(fits, sorted(read_entries(build_folder), key=nearness, reverse=True)), None)


def _is_c(source: Path) -> bool:
    return source.suffix in (".c", ".i")


def recorded_compilations(build_folder: Path) -> list[Compilation]:
    """Every command of the build's database, in order, to build its program again."""
    return [_split(entry.source, _building_flags(entry)) for entry in read_entries(build_folder)]


def named_language(flags: Sequence[str]) -> str | None:
    """The value of the last `-x`."""
    pairs = zip(flags, [*flags[1:], ""], strict=False)
    return [None, *(flag[2:] or value for flag, value in pairs if flag.startswith("-x"))][-1]


def is_c_or_cxx(entry: Entry) -> bool:
    language = named_language(entry.words())
    return language in ("c", "c++") if language else entry.source.suffix in SOURCE_SUFFIXES


def _split(source: Path, words: Sequence[str]) -> Compilation:
    for_clang = tuple(word for word in words if not is_ours(word))
    return Compilation(source, for_clang, tuple(filter(is_ours, words)))


def _building_flags(entry: Entry) -> list[str]:
    return [f"{_WORKING}{entry.folder}", *without_outputs(entry.words())]


def _reading_flags(entry: Entry) -> list[str]:
    kept, left_out = for_reading(entry.words())
    for option in left_out:
        if option.startswith("@") and not os.path.lexists(option[1:]):
            # Clang reports the missing file, and would not obey it if it appeared meanwhile.
            kept.append(option[1:])
        else:
            _note_once(option, entry.origin)
    return [f"{_WORKING}{entry.folder}", *kept]


@cache
def _note_once(option: str, origin: str) -> None:
    note(f"'{option}' in {origin} is left out; to use it, give it after --")
