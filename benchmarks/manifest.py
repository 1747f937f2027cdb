"""Reads the TOML file in which a user lists compilers and workloads for `workloads.py`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Record = TypeVar("Record")


@dataclass(frozen=True, slots=True)
class Compiler:
    """Either `command` builds each workload, or the folder `programs` holds each under its name."""

    command: str = ""
    programs: str = ""
    inexact: bool = False
    stats: bool = False

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.programs):
            raise ValueError("it needs either `command` or `programs`")


@dataclass(frozen=True, slots=True)
class Workload:
    title: str = ""
    build: str = ""
    without: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    inputs: str = ""
    statuses: list[int] = field(default_factory=lambda: [0])
    keep: str = ""
    drop: str = ""
    erase: str = ""
    outputs: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for pattern in (self.keep, self.drop, self.erase):
            try:
                re.compile(pattern.encode())
            except re.error as error:
                raise ValueError(f"'{pattern}' is no regular expression: {error}") from None

    def filtered(self, printed: bytes) -> bytes:
        """What is left of a program's output to compare."""
        keep, drop, erase = (re.compile(it.encode()) for it in (self.keep, self.drop, self.erase))
        return b"\n".join(
            erase.sub(b"", line)
            for line in printed.splitlines()
            if keep.search(line) and not (self.drop and drop.search(line))
        )


@dataclass(frozen=True, slots=True)
class Manifest:
    """Paths in it start from `folder`. The first compiler is the baseline."""

    folder: Path
    compilers: Mapping[str, Compiler]
    workloads: Mapping[str, Workload]
    environment: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class _Document:
    compilers: dict[str, dict[str, Any]] = field(default_factory=dict)
    workloads: dict[str, dict[str, Any]] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)


def _has_type(value: object, hint: Any) -> bool:
    if not isinstance(value, get_origin(hint) or hint):
        return False
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return all(get_args(hint)[-1] is Any or _has_type(item, get_args(hint)[-1]) for item in items)


def _record(kind: type[Record], place: str, entries: Mapping[str, Any]) -> Record:
    hints = get_type_hints(kind)
    for key, value in entries.items():
        if key not in hints:
            raise ValueError(f"{place}: `{key}` is not one of {', '.join(hints)}")
        if not _has_type(value, hints[key]):
            wanted = hints[key] if get_origin(hints[key]) else hints[key].__name__
            raise ValueError(f"{place}: `{key}` must be a {wanted}")
    try:
        return kind(**entries)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def read_manifest(path: Path) -> Manifest:
    """Raises OSError, or a ValueError that names the entry at fault."""
    document = _record(_Document, "top level", tomllib.loads(path.read_text(encoding="utf-8")))
    compilers = {name: _record(Compiler, name, it) for name, it in document.compilers.items()}
    workloads = {name: _record(Workload, name, it) for name, it in document.workloads.items()}
    if not compilers or not workloads:
        raise ValueError("it needs a [compilers.NAME] and a [workloads.NAME]")
    for name, workload in workloads.items():
        if unknown := set(workload.without) - set(compilers):
            raise ValueError(f"{name}: `without` names '{min(unknown)}', which is no compiler")
    return Manifest(path.absolute().parent, compilers, workloads, document.environment)
