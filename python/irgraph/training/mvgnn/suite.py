"""A test suite: a directory whose `suite.toml` lists programs and the source of their labels."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irgraph.facts.sites import Site
from irgraph.support.errors import IrgraphError
from irgraph.training.mvgnn.pragmas import marked_lines

MANIFEST = "suite.toml"
VERSION = 1
_KEYS = {"name", "sources", "flags", "arguments", "run", "labels"}


@dataclass(frozen=True, slots=True)
class Marks:
    """The lines of one file's parallel loops. `listed` has all its loops, if the labels say."""

    parallel: frozenset[int]
    listed: frozenset[int] | None = None


@dataclass(frozen=True, slots=True)
class Program:
    """Paths are relative to the suite's directory, where the program is built and run."""

    name: str
    sources: tuple[str, ...]
    flags: tuple[str, ...]
    arguments: tuple[str, ...]
    run: bool
    marks: Mapping[str, Marks]


@dataclass(frozen=True, slots=True)
class Label:
    """A loop with no mark is `decided` only if the lack of one says something."""

    parallel: bool
    decided: bool


def read_suite(folder: Path) -> list[Program]:
    path = folder / MANIFEST
    try:
        manifest = tomllib.loads(path.read_text("utf-8"))
        if (version := manifest.get("version")) != VERSION:
            raise IrgraphError(
                f"{path} has format version {version}, but this irgraph reads {VERSION}"
            )
        return [_program(folder, entry) for entry in manifest["program"]]
    except OSError as error:
        raise IrgraphError(f"cannot read {error.filename}: {error.strerror}") from error
    except KeyError as error:
        raise IrgraphError(f"{path}: the field {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise IrgraphError(f"{path} is not a suite: {error}") from error


def label_sites(sites: Sequence[Site], marks: Marks) -> dict[int, Label]:
    """The labels of one file's loops, by site.

    Programmers mark one level of a nest, and only in functions that matter. So no mark means
    serial only outside marked loops, in a function that has one.
    """
    marked = {site.id for site in sites if site.line in marks.parallel}
    considered = {site.function for site in sites if site.id in marked}
    covered = set(marked)
    labels = {}
    for site in sites:
        if site.parent in covered:
            covered.add(site.id)
        passed_over = site.id not in covered and site.function in considered
        if marks.listed is None or site.line in marks.listed:
            labels[site.id] = Label(site.id in marked, site.id in marked or passed_over)
    return labels


def _program(folder: Path, entry: Mapping[str, Any]) -> Program:
    if unknown := sorted(entry.keys() - _KEYS):
        raise ValueError(f"a program has the unknown field '{unknown[0]}'")
    sources, flags, arguments = (
        _words(words)
        for words in (entry["sources"], entry.get("flags", []), entry.get("arguments", []))
    )
    marks = {}
    for source, labels in entry["labels"].items():
        if source not in sources:
            raise ValueError(f"{source} has labels, but is not a source of {entry['name']}")
        marks[source] = _marks(folder / source, folder / labels)
    return Program(str(entry["name"]), sources, flags, arguments, entry.get("run", True), marks)


def _words(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
        raise TypeError(f"{value!r} is not a list of strings")
    return tuple(value)


def _marks(source: Path, labels: Path) -> Marks:
    if labels.suffix != ".json":
        return Marks(marked_lines(source.read_bytes(), labels.read_bytes()))
    try:
        loops = [loop for loop in json.loads(labels.read_bytes()).values() if "loop line" in loop]
        return Marks(
            frozenset(int(loop["loop line"]) for loop in loops if loop["pragma type"] != "NULL"),
            frozenset(int(loop["loop line"]) for loop in loops),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise IrgraphError(f"{labels} is not a list of labelled loops: {error!r}") from error
