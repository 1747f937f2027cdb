"""A test suite: a directory of programs with directives, or with lists of labelled loops.

No verdict of our analysis bears on which loops are taken, or on their labels.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from irgraph.facts.sites import Site
from irgraph.models.clauses import CLAUSES, NONE, ClauseSet
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.training.clauses.dataset import Sample
from irgraph.training.clauses.directives import Directive, loop_directives
from irgraph.training.clauses.implicit import completed
from irgraph.training.clauses.units import compile_unit, folder_flags
from irgraph.training.mvgnn.sources import source_files

_LIMIT_S = 600
_UNMARKED = "NULL"


@dataclass(frozen=True, slots=True)
class Case:
    """The sample has its label as written. `completed` adds the clauses that went unsaid."""

    sample: Sample
    completed: ClauseSet


@dataclass(frozen=True, slots=True)
class _Labels:
    """Of one file, by line. `serial` is None unless a list names its serial loops."""

    marked: Mapping[int, Directive]
    serial: frozenset[int] | None = None


def read_cases(folder: Path, note: Callable[[str], None]) -> list[Case]:
    """If any source has a list beside it, only those with lists count."""
    folder = folder.resolve()
    sources = source_files(folder)
    lists = {source: source.with_name(f"{source.name}.json") for source in sources}
    labels = {source: _listed(path) for source, path in lists.items() if path.is_file()}
    if not labels:
        marks = {source: loop_directives(source.read_bytes()) for source in sources}
        labels = {source: _Labels(marked) for source, marked in marks.items() if marked}
    cases: dict[tuple[Path, int], Case] = {}
    failures = {}
    for source in labels:
        try:
            cases |= isolated(partial(_cases, folder, source, labels), limit_s=_LIMIT_S)
        except IrgraphError as error:
            failures[source] = str(error).removesuffix(":")
    # A file that another includes need not compile alone.
    for source in sorted(failures.keys() - {source for source, _ in cases}):
        note(f"left out {source.relative_to(folder)}: {failures[source]}")
    wanted = {(source, line) for source, each in labels.items() for line in each.marked}
    if missing := wanted - cases.keys():
        note(f"{len(missing)} of {len(wanted)} parallel loops were not compiled, and are left out")
    return [cases[place] for place in sorted(cases)]


def _listed(path: Path) -> _Labels:
    """AutoParBench's form. A loop that is only vectorised is neither marked nor serial."""
    marked, serial = {}, set()
    try:
        for loop in json.loads(path.read_bytes()).values():
            if "loop line" not in loop or (kind := loop["pragma type"]) == "simd":
                continue
            line, given = int(loop["loop line"]), [each for each in CLAUSES if loop.get(each)]
            names = frozenset(name.rpartition(":")[2] for each in given for name in loop[each])
            if kind == _UNMARKED:
                serial.add(line)
            else:
                marked[line] = Directive(frozenset(given), names, needs_more=False)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise IrgraphError(f"{path} is not a list of labelled loops: {error!r}") from error
    return _Labels(marked, frozenset(serial))


def _cases(
    folder: Path, source: Path, labels: Mapping[Path, _Labels]
) -> dict[tuple[Path, int], Case]:
    compiled = compile_unit(source, folder_flags(folder, source))
    unit = compiled.analysis.unit
    found: dict[tuple[Path, int], Case] = {}
    for name in unit.files:
        if (path := Path(name).resolve()) not in labels:
            continue
        for site, label in _chosen([x for x in unit.sites if x.file == name], labels[path]):
            place = f"{path.relative_to(folder)}:{site.line}"
            loop = compiled.analysis.loops[site.id]
            if sample := compiled.sample(loop, folder.name, place, "directive", label.clauses):
                whole = completed(unit, site, label.clauses, label.names)
                found.setdefault((path, site.line), Case(sample, whole))
    return found


def _chosen(sites: Sequence[Site], labels: _Labels) -> Iterator[tuple[Site, Directive]]:
    """Every marked loop, and as `none` the loops that the author passed over.

    Programmers mark one level of a nest, so a loop inside a marked one has no label. Without a
    list, neither has one in a function where nothing is marked.
    """
    considered = {site.function for site in sites if site.line in labels.marked}
    covered = set()
    for site in sites:
        if site.line in labels.marked or site.parent in covered:
            covered.add(site.id)
        if site.line in labels.marked:
            yield site, labels.marked[site.line]
        elif site.id not in covered and (
            site.function in considered if labels.serial is None else site.line in labels.serial
        ):
            yield site, Directive(NONE, frozenset(), needs_more=False)
