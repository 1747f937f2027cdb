"""Finds the compiles from which the sampled programs and libraries were made."""

import filecmp
from collections.abc import Sequence
from pathlib import Path

from irgraph.report.sources import note
from irgraph.tools.hotspots.code_files import CodeFile
from irgraph.tools.project.compilation import Compilation, compilation_of, is_c_or_cxx
from irgraph.tools.project.database import DATABASE, read_entries
from irgraph.tools.project.finding import Build
from irgraph.tools.project.steps import Made, Step, compiles_of, links_of, read_steps

_BUILD_FILES = (DATABASE, "CMakeCache.txt", "build.ninja", "Makefile")
_CERTAIN, _LIKELY, _POSSIBLE, _UNRELATED = range(4)


def find_origin(module: CodeFile, build_folder: Path | None) -> Build:
    """The symbol table names a module's sources, and the journal or a database has their commands.

    It has no compilations if the module is not the user's.
    """
    if not module.sources:
        return Build([])
    folders = [build_folder] if build_folder else _folders_near(module.path)
    steps = _steps_in(folders, module.path)
    compiles = {compilation_of(it.entry, ()): it for it in _own_compiles(module, steps)}
    for made in compiles.values():
        if not made.is_current:
            note(f"{made.entry.source} has changed since {module.path.name} was built; build again")
    missing = module.sources - {it.source.name for it in compiles}
    listed = [it for it in _listed(folders) if it.source.name in missing]
    objects = {it.entry.source: it.output for it in compiles.values() if _has_object(it)}
    links = links_of(steps)
    return Build(
        [*compiles, *listed] or _guessed(module, folders),
        built=frozenset(compiles),
        links=[it for it in links if _is_same(it.output_of(), module.path)] or links,
        objects=objects,
    )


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


def _steps_in(folders: Sequence[Path], module: Path) -> list[Step]:
    """With those that ran where the module was linked."""
    steps = {step for folder in folders for step in read_steps(folder)}
    for folder in {step.folder for step in steps if step.output_of() == module}:
        steps.update(read_steps(folder))
    return sorted(steps, key=lambda step: step.time_ns)


def _own_compiles(module: CodeFile, steps: list[Step]) -> list[Made]:
    """Sources may share a base name, and a source may have been compiled for several programs."""
    sizes = {(it.name, it.size) for it in module.functions}

    def likelihood(made: Made) -> int:
        if _has_object(made):
            own = CodeFile(made.output).functions
            return _LIKELY if any((it.name, it.size) in sizes for it in own) else _POSSIBLE
        if not made.output.exists():
            return _POSSIBLE
        return _CERTAIN if _is_same(made.output, module.path) else _UNRELATED

    named = (it for it in compiles_of(steps) if it.entry.source.name in module.sources)
    rated = {it: likelihood(it) for it in named if is_c_or_cxx(it.entry)}
    chosen: dict[Path, Made] = {}
    for made in sorted(rated, key=lambda it: (rated[it], -it.step.time_ns)):
        source = made.entry.source
        has_rival = any(it.name == source.name for it in chosen)
        if rated[made] <= (_LIKELY if has_rival else _POSSIBLE):
            chosen.setdefault(source, made)
    return list(chosen.values())


def _has_object(made: Made) -> bool:
    return not made.step.line.is_final and made.output.is_file()


def _is_same(one: Path, other: Path) -> bool:
    return one == other or (one.is_file() and filecmp.cmp(one, other, shallow=False))


def _listed(folders: Sequence[Path]) -> list[Compilation]:
    folder = next((it for it in folders if (it / DATABASE).exists()), None)
    entries = filter(is_c_or_cxx, read_entries(folder) if folder else ())
    return list(dict.fromkeys(compilation_of(entry, ()) for entry in entries))


def _guessed(module: CodeFile, folders: Sequence[Path]) -> list[Compilation]:
    """For a program that was built on another machine, or before the cache was emptied."""
    for folder in folders:
        names = (name for name in module.sources if name and not name.endswith(".o"))
        if sources := sorted(path for name in names if (path := folder / name).is_file()):
            note(f"pcc has no record of how {module.path.name} was built, and supposes -O2")
            return [compilation_of(source.resolve(), ["-O2"]) for source in sources]
    return []
