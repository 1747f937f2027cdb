"""Reads a folder of profiles for one translation unit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from irgraph._native import Module
from irgraph.facts.verdicts import Position
from irgraph.profile.evidence import Dependence, Evidence, Profile, Survey
from irgraph.profile.judging import Judge, Stale
from irgraph.profile.library import Build, Reader, Unit
from irgraph.profile.matching import Compiler, Sources
from irgraph.support.errors import IrgraphError

_SUFFIX = ".pccprof"
_MOST_LISTED = 5
_Key = tuple[str, Position]


def read_profile(directory: Path, module: Module, compiler: Compiler | None = None) -> Profile:
    """Whatever cannot be trusted is left out, with a note.

    Without a `compiler`, any change to another file makes the callees in it stale.
    """
    reader = Reader()
    notes = list(_load(reader, directory))
    if not (builds := reader.builds()):
        return Profile(notes=tuple(notes))
    current, sources = reader.unit_of(module), Sources(reader, compiler)
    own = _units_from_same_source(builds, current)
    found: dict[_Key, list[tuple[Build, Evidence]]] = {}
    stale: dict[_Key, str] = {}
    summaries: list[str] = []
    witnesses: dict[Build, Judge] = {}
    for build in builds:
        judge = Judge(build, [unit for unit in build.units if unit in own], current, sources)
        for finding in judge.findings():
            key = finding.function, finding.position
            if isinstance(finding, Stale):
                stale[key] = finding.cause
            else:
                found.setdefault(key, []).append((build, finding))
                witnesses[build] = judge
        summaries += judge.summaries()
    summaries += [unit.summaries for unit in sources.compiled_so_far()]

    loops = {key: _merge(parts) for key, parts in found.items()}
    if not own:
        names = _listed(sorted({unit.source.name for build in builds for unit in build.units}))
        notes.append(
            f"the profile in {directory} is foreign to {current.source.name}: "
            f"it is of a program made from {names}"
        )
    notes += _notes_on_changes(directory, loops, stale)
    unusable = {key: cause for key, cause in stale.items() if key not in loops}
    return Profile(
        loops,
        unusable,
        tuple(notes),
        tuple(dict.fromkeys(summaries)),
        _followed(list(witnesses)),
        partial(_survey, list(witnesses.values())),
    )


def _followed(builds: Sequence[Build]) -> frozenset[str]:
    instrumented = frozenset(name for each in builds for it in each.units for name in it.numbers)
    return instrumented.difference(*(build.muted_functions() for build in builds))


def _survey(judges: Sequence[Judge]) -> Survey:
    every = [judge.survey() for judge in judges]
    return Survey(
        tuple(dict.fromkeys(text for one in every for text in one.summaries)),
        tuple(dict.fromkeys(text for one in every for text in one.outdated)),
        bool(every) and all(one.has_edits for one in every),
    )


def _load(reader: Reader, directory: Path) -> Iterator[str]:
    try:
        paths = sorted(directory.iterdir())
    except OSError as error:
        yield f"cannot read profiles from {directory}: {error.strerror}"
        return
    runs = [path for path in paths if path.suffix == _SUFFIX]
    if not runs:
        others = _listed([path.name for path in paths])
        yield f"{directory} holds no {_SUFFIX} file" + (
            f", only foreign ones: {others}" if others else "; run the instrumented program first"
        )
    for path in runs:
        try:
            if not path.is_file():
                raise IrgraphError("it is not a regular file")
            reader.add_run(path.read_bytes())
        except (IrgraphError, OSError) as error:
            yield f"the profile {path} is ignored: {getattr(error, 'strerror', error)}"


def _units_from_same_source(builds: Sequence[Build], current: Unit) -> set[Unit]:
    """By path, or by file name if the project has moved."""
    named = {
        unit
        for build in builds
        for unit in build.units
        if unit.source.name == current.source.name
        and not current.numbers.keys().isdisjoint(unit.numbers)
    }
    return {unit for unit in named if unit.source.resolve() == current.source.resolve()} or named


def _merge(parts: Sequence[tuple[Build, Evidence]]) -> Evidence:
    every = [evidence for _, evidence in parts]
    if len(every) == 1:
        return every[0]
    counts: Counter[Dependence] = Counter()
    for dependence in (dependence for one in every for dependence in one.dependences):
        counts[replace(dependence, count=0)] += dependence.count
    cycles = sum(one.share * build.cycles for build, one in parts)
    iterations = sum(one.iterations for one in every)
    return replace(
        every[0],
        entries=sum(one.entries for one in every),
        iterations=iterations,
        longest=max(one.longest for one in every),
        share=min(1.0, cycles / max(sum(build.cycles for build in dict(parts)), 1)),
        iteration_cycles=cycles / max(iterations, 1),
        dependences=tuple(replace(dependence, count=n) for dependence, n in counts.items()),
        callees=tuple(sorted({name for one in every for name in one.callees})),
        unseen=tuple(sorted({name for one in every for name in one.unseen})),
        resized=any(one.resized for one in every),
        instructions=sum(one.instructions for one in every),
        surroundings_changed=all(one.surroundings_changed for one in every),
        early_exits=sum(one.early_exits for one in every),
    )


def _notes_on_changes(
    directory: Path, loops: Mapping[_Key, Evidence], stale: Mapping[_Key, str]
) -> Iterator[str]:
    groups: dict[tuple[bool, str], list[_Key]] = {}
    for key, cause in stale.items():
        groups.setdefault((key in loops, cause), []).append(key)
    for (has_newer_runs, cause), keys in groups.items():
        subject = "an older profile" if has_newer_runs else "the profile"
        yield f"{subject} in {directory} is stale for {_places(keys)} and is not used: {cause}"
    if resized := [key for key, evidence in loops.items() if evidence.resized]:
        yield (
            f"the profile in {directory} was taken with other size constants for "
            f"{_places(resized)}, and is used all the same"
        )


def _places(keys: Iterable[_Key]) -> str:
    lines = sorted({(position.file, position.line) for _, position in keys})
    noun = "the loop" if len(lines) == 1 else "the loops"
    return f"{noun} at {_listed([f'{file}:{line}' for file, line in lines])}"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
