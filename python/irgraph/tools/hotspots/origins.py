"""Finds the compiles from which the sampled programs and libraries were made."""

import filecmp
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from irgraph.report.sources import note
from irgraph.tools.hotspots.code_files import CodeFile
from irgraph.tools.project.compilation import Compilation, compilation_of, is_c_or_cxx
from irgraph.tools.project.database import DATABASE, read_entries
from irgraph.tools.project.finding import Build
from irgraph.tools.project.steps import Made, Step, compiles_of, links_of, read_steps

_BUILD_FILES = (DATABASE, "CMakeCache.txt", "build.ninja", "Makefile")
_steps = cache(read_steps)


def find_origin(module: CodeFile, build_folder: Path | None) -> Build:
    """From the journal, or else a database, or else the sources that lie beside it.

    It has no compilations if the module is not the user's.
    """
    if not module.sources:
        return Build([])
    folders = [build_folder.resolve()] if build_folder else _folders_near(module.path)
    steps = _steps(build_folder or Path("/"))
    links = _links(module, steps, folders)
    near = (step for step in steps if _is_in(step.folder, folders))
    recorded = {it for step in near for it in step.sources.values() if it.name in module.sources}
    present = {it.name for it in recorded if it.is_file()}
    for source in sorted(it for it in recorded if it.name not in present):
        note(f"{source} is gone, so its loops are not shown")
    if not (own := _own_compiles(module, steps, links, folders)):
        return Build(_listed(module, folders) or _guessed(module, folders))
    for source in (it.entry.source for it in own if not it.is_current):
        note(f"{source} has changed since {module.path.name} was built; build it again")
    compiles = [compilation_of(it.entry, ()) for it in own]
    objects = {it.entry.source: it.output for it in own if _has_object(it)}
    return Build(compiles, built=frozenset(compiles), links=links, objects=objects)


def joined(builds: Sequence[Build]) -> Build:
    return Build(
        list(dict.fromkeys(each for build in builds for each in build.compilations)),
        built=frozenset(each for build in builds for each in build.built),
        links=list(dict.fromkeys(each for build in builds for each in build.links)),
        objects={source: path for build in builds for source, path in build.objects.items()},
    )


def _folders_near(module: Path) -> list[Path]:
    """A build puts its programs in folders of their own, and a user may move them."""
    around = [it for it in module.parents[1:4] if any((it / n).exists() for n in _BUILD_FILES)]
    return list(dict.fromkeys([module.parent, *around, Path.cwd(), Path.cwd() / "build"]))


def _is_in(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _links(module: CodeFile, steps: list[Step], folders: Sequence[Path]) -> list[Step]:
    """The last link that made these bytes, or else a file of this name that has gone since."""
    same = [it for it in links_of(steps) if filecmp.cmp(it.output_of(), module.path, shallow=False)]
    near = (it for it in steps if it.line.is_final and _is_in(it.folder, folders))
    gone = (it for it in near if not it.output_of().exists())
    return (same or [it for it in gone if it.output_of().name == module.path.name])[-1:]


def _own_compiles(
    module: CodeFile, steps: list[Step], links: Sequence[Step], folders: Sequence[Path]
) -> list[Made]:
    """Those that the link names, and those whose objects have functions that the module has too.

    The latter came from an archive, or another linker took them.
    """
    named = {(link.folder / word).resolve() for link in links for word in link.command}
    archives = (path.parent for path in named if path.suffix == ".a")
    folders = [*folders, *(link.folder for link in links), *archives]
    relevant = [
        step
        for step in steps
        if step in links
        or (not step.line.is_final and (_is_in(step.folder, folders) or step.output_of() in named))
    ]

    def is_named(made: Made) -> bool:
        return made.step in links or made.output in named

    compiles = (it for it in compiles_of(relevant) if is_c_or_cxx(it.entry))
    unclaimed = {(it.name, it.size) for it in module.functions}
    own: dict[Path, Made] = {}
    for made in sorted(compiles, key=lambda it: (is_named(it), it.step.time_ns), reverse=True):
        functions = CodeFile(made.output).functions if _has_object(made) else ()
        claimed = unclaimed & {(it.name, it.size) for it in functions if not it.is_weak}
        # An object that a link has made anew may have no function of its old size.
        is_missed = links and made.entry.source.name in module.sources - {it.name for it in own}
        if is_named(made) or claimed or is_missed:
            own.setdefault(made.entry.source, made)
            unclaimed -= claimed
    return list(own.values())


def _has_object(made: Made) -> bool:
    return not made.step.line.is_final and made.output.is_file()


def _listed(module: CodeFile, folders: Sequence[Path]) -> list[Compilation]:
    for folder in (it for it in folders if (it / DATABASE).exists()):
        entries = list(filter(is_c_or_cxx, read_entries(folder)))
        if _is_in(module.path, [folder]) or any(it.source.name in module.sources for it in entries):
            return list(dict.fromkeys(compilation_of(entry, ()) for entry in entries))
    return []


def _guessed(module: CodeFile, folders: Sequence[Path]) -> list[Compilation]:
    """For a program that was built on another machine, or before the cache was emptied."""
    names = {name for name in module.sources if not name.endswith(".o")}
    names |= {f"{module.path.stem}{suffix}" for suffix in (".c", ".cc", ".cpp")}
    for folder in folders:
        if sources := sorted(path for name in names if (path := folder / name).is_file()):
            note(f"pcc has no record of how {module.path.name} was built, and supposes -O2")
            return [compilation_of(source.resolve(), ["-O2"]) for source in sources]
    return []
