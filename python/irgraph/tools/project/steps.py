"""The compiles and links that pcc has run for a build, from the journal."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from irgraph.driver.link_line import LinkLine
from irgraph.report.linked import Link, read_link
from irgraph.support import journal
from irgraph.tools.project.build_options import options
from irgraph.tools.project.database import Entry

# What CMake and Meson compile to learn about the compiler.
_PROBE = re.compile(r"/(?:CMakeFiles/(?:\d+\.\d[^/]*|CMakeTmp|CMakeScratch)|meson-private)/")


@dataclass(frozen=True)
class Step:
    """`command` ran in `folder`, and ended at `time_ns`. `named_output` may be empty."""

    folder: Path
    time_ns: int
    named_output: str
    decisions: str
    command: tuple[str, ...]

    @cached_property
    def line(self) -> LinkLine:
        return LinkLine(self.command[1:])

    @cached_property
    def sources(self) -> dict[str, Path]:
        """By the command's words for them."""
        files = {option[0] for option in options(self.command[1:])}
        return {it: (self.folder / it).resolve() for it in self.line.sources if it in files}

    @property
    def is_ccaches(self) -> bool:
        """It only preprocessed, and then ccache wrote the object."""
        return "-E" in self.command

    def output_of(self, source: str = "") -> Path:
        """The object of one of its `sources`, or what it linked."""
        return (self.folder / (self.named_output or f"{Path(source).stem}.o")).resolve()

    def link(self) -> Link:
        return read_link(str(self.output_of()), json.loads(self.decisions))


@dataclass(frozen=True, slots=True)
class Made:
    """One source of a `step`. `output` is its object, or the program if the step linked too."""

    entry: Entry
    step: Step
    output: Path

    @property
    def is_current(self) -> bool:
        """Whether neither the source nor its object has changed since."""
        is_own = self.output.exists() and not (self.step.line.is_final or self.step.is_ccaches)
        made = [self.output] * is_own
        return all(it.stat().st_mtime_ns <= self.step.time_ns for it in (self.entry.source, *made))


def read_steps(build_folder: Path) -> list[Step]:
    """Those that ran in or below the folder, or wrote there, from the oldest."""
    top = build_folder.resolve()
    steps = [
        Step(Path(folder), time_ns, fields[0], fields[1], tuple(fields[2:]))
        for folder, time_ns, fields in journal.read(os.fspath(top))
    ]
    inside = (
        it for it in steps if it.folder.is_relative_to(top) or it.output_of().is_relative_to(top)
    )
    wanted = (it for it in inside if not _PROBE.search(f"{it.folder}/"))
    return sorted(wanted, key=lambda step: step.time_ns)


def links_of(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.line.is_final and step.output_of().is_file()]


def compiles_of(steps: list[Step]) -> list[Made]:
    """The last compile into each output, of the sources that still exist.

    A build may delete or move its objects, so a source whose outputs are all gone keeps its last.
    """
    latest = {(it.entry.source, it.output): it for it in _all_compiles(steps)}
    versions: dict[Path, list[Made]] = {}
    for made in sorted(latest.values(), key=lambda it: it.step.time_ns):
        versions.setdefault(made.entry.source, []).append(made)
    return [
        made
        for _, each in sorted(versions.items())
        for made in [it for it in each if it.output.exists()] or each[-1:]
    ]


def _all_compiles(steps: list[Step]) -> Iterator[Made]:
    for step in steps:
        for word, source in step.sources.items():
            if source.is_file():
                own = tuple(it for it in step.command if it == word or it not in step.sources)
                yield Made(Entry(source, step.folder, own, "the build"), step, step.output_of(word))
