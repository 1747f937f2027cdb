"""From what the user gave a command, to the compilations of a project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from irgraph.invocation.arguments import FORTRAN_NOTE, is_fortran
from irgraph.report.project import shortened
from irgraph.report.sources import note, readable
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.cmake import note_ignored_toolchain
from irgraph.tools.project.compilation import (
    Compilation,
    build_entries,
    compilation_of,
    is_c_or_cxx,
)
from irgraph.tools.project.database import DATABASE
from irgraph.tools.project.steps import Made, Step, compiles_of, links_of, read_steps


@dataclass(frozen=True, slots=True)
class Build:
    """`files` are those that the user named, as typed. Without any, it is the whole build.

    `built` has the compilations whose code is in the build as it stands, and `links` that build's
    links. `objects` are all of its current objects, also those of files that were not named.
    """

    compilations: Sequence[Compilation]
    files: Sequence[Path] = ()
    built: frozenset[Compilation] = frozenset()
    links: Sequence[Step] = ()
    objects: Mapping[Path, Path] = field(default_factory=dict)  # by source


def split_words(words: Sequence[str]) -> tuple[list[Path], list[str]]:
    """The files, and the flags from the first dash on. The parser has dropped the `--` between."""
    names = list(takewhile(lambda it: not it.startswith(("-", "@")) or Path(it).is_file(), words))
    for name in names:
        if Path(name).is_dir():
            raise IrgraphError(f"'{readable(name)}' is a folder; name a whole build with -p")
        if not Path(name).exists():
            raise IrgraphError(f"'{readable(name)}' does not exist")
    return list(map(Path, dict.fromkeys(names))), list(words[len(names) :])


def find_build(words: Sequence[str], build_folder: Path | None) -> Build:
    """`words` are any files and then any flags. With neither files nor a folder, it is this one."""
    files, flags = split_words(words)
    if files and not build_folder:
        return Build([compilation_of(file, flags) for file in _without_fortran(files)], files)
    folder = chosen_folder(build_folder)
    steps = read_steps(folder)
    entries = build_entries(folder, steps)
    named = {file.resolve() for file in files}
    if missing := named - {entry.source for entry in entries}:
        raise IrgraphError(f"the build in {folder} has no command for {min(missing)}")
    sources = set(_without_fortran(sorted(named or {entry.source for entry in entries})))
    wanted = [it for it in entries if it.source in sources and (named or is_c_or_cxx(it))]
    if not wanted:
        raise IrgraphError(f"the build in {folder} has no command for a C or C++ file")
    compilations = {entry: compilation_of(entry, flags) for entry in wanted}
    current = [made for made in compiles_of(steps) if made.is_current]
    # A link reads no profile.
    is_as_built = all(flag.startswith("-fml-profile-use=") for flag in flags)
    built = (compilations[it.entry] for it in current if is_as_built and it.entry in compilations)
    objects = {made.entry.source: made.output for made in current if _is_object(made)}
    different = list(dict.fromkeys(compilations.values()))
    return Build(different, files, frozenset(built), links_of(steps), objects)


def chosen_folder(build_folder: Path | None) -> Path:
    """The one that the user named, or else this one or its `build`."""
    usual = [it for it in (Path(), Path("build")) if (it / DATABASE).exists()]
    for folder in [build_folder] if build_folder else usual[:1] or [Path(), Path("build")]:
        note_ignored_toolchain(folder)
    if not (build_folder or usual or compiles_of(read_steps(Path()))):
        raise IrgraphError("name a FILE, or a whole build with -p BUILD_DIR")
    return build_folder or [*usual, Path()][0]


def _without_fortran(sources: Sequence[Path]) -> list[Path]:
    fortran = [source for source in sources if is_fortran(source.name)]
    if fortran:
        others = f", like {len(fortran) - 1} more," * (len(fortran) > 1)
        text = f"{shortened(fortran[0], Path.cwd())}{others} {FORTRAN_NOTE}"
        if len(fortran) == len(sources):
            raise IrgraphError(text)
        note(text)
    return [source for source in sources if source not in fortran]


def _is_object(made: Made) -> bool:
    return not made.step.line.is_final and made.output.is_file()
