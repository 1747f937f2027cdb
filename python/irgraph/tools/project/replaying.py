"""Runs a build's compiles and links again, with every output in a folder of ours."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool
from irgraph.tools.project.build_options import options, without_outputs
from irgraph.tools.project.building import run_pcc
from irgraph.tools.project.folder_copy import below
from irgraph.tools.project.steps import Made, Step, compiles_of, links_of

# The linker's options that write a file into the build's folder.
_SIDE_FILE = re.compile(r"(?:-Wl,|-Xlinker )--?(?:Map|dependency-file|out-implib)\b.*", re.DOTALL)

Arguments = Callable[[Sequence[str]], Sequence[str]]  # from a command's to those to run it with


@dataclass(frozen=True, slots=True)
class _Archive:
    """Each member is an object of the build, or else just a name."""

    path: Path
    members: Sequence[Made | str]


class Replay:
    """The programs that `wanted` names, or else all, with the build's libraries that they need."""

    def __init__(self, steps: list[Step], wanted: Collection[str] = ()) -> None:
        self._seconds: dict[Path | None, float] = {}  # of each source, and of the links
        links = links_of(steps)
        programs = [it for it in links if "-shared" not in it.command]
        named = [it for it in programs if it.output_of().name in wanted] or programs
        self.programs = [it.output_of() for it in named]
        self._links = [it for it in links if it in named or it not in programs]
        self._objects = {it.output: it for it in compiles_of(steps) if not it.step.line.is_final}
        inputs = dict.fromkeys(path for link in self._links for path in _inputs(link))
        archives = (self._archive(path) for path in inputs if path.suffix == ".a")
        self._archives = [it for it in archives if any(isinstance(m, Made) for m in it.members)]
        members = (it for each in self._archives for it in each.members if isinstance(it, Made))
        direct = (self._objects[path] for path in inputs if path in self._objects)
        self._compiles = list(dict.fromkeys([*direct, *members]))

    @property
    def flags(self) -> Iterator[Sequence[str]]:
        """Of each command."""
        return (step.command[1:] for step in (*(it.step for it in self._compiles), *self._links))

    def build(
        self,
        root: Path,
        arguments: Arguments,
        variables: Mapping[str, str],
        only: Collection[Path] | None = None,
    ) -> dict[Path, Path]:
        """Return the new programs and shared libraries, by the names of the build's own.

        With `only`, an earlier build in `root` needs just these sources compiled again.
        """

        def run(step: Step, words: Sequence[str], output: Path) -> None:
            below(root, output).parent.mkdir(parents=True, exist_ok=True)
            mode = ["--driver-mode=g++"] if step.command[0].endswith("++") else []
            command = [*mode, *words, "-o", str(below(root, output))]
            run_pcc(arguments(command), f"cannot build {output}", variables, step.folder)

        def compile_one(made: Made) -> None:
            start = time.perf_counter()
            run(made.step, ["-c", *without_outputs(made.entry.command[1:])], made.output)
            self._seconds[made.entry.source] = time.perf_counter() - start

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            stale = (it for it in self._compiles if only is None or it.entry.source in only)
            list(pool.map(compile_one, stale))
        start = time.perf_counter()
        for archive in self._archives:
            _pack(archive, root)
        linked = [link.output_of() for link in self._links]
        ours = {*linked, *(it.output for it in self._compiles), *(it.path for it in self._archives)}
        for link in self._links:
            run(link, list(_link_words(link, ours, root)), link.output_of())
        self._seconds[None] = time.perf_counter() - start
        return {path: below(root, path) for path in linked}

    def seconds_for(self, only: Collection[Path]) -> float:
        """How long `build` takes for these sources, by the last time."""
        return sum(self._seconds.get(each, 0) for each in (*only, None))

    def _archive(self, path: Path) -> _Archive:
        listing = run_tool(
            [toolchain.llvm_tool("llvm-ar"), "t", path], f"cannot read {path}"
        ).stdout
        data, left = path.read_bytes(), list(self._objects.values())

        def member(name: str) -> Made | str:
            """Targets may compile one source each in their own way, so the bytes decide."""
            alike = [it for it in left if it.output.name == Path(name).name]
            fitting = [it for it in alike if it.output.exists() and it.output.read_bytes() in data]
            fitting += [it for it in alike if it.output == Path(name) or not it.output.exists()]
            if found := next(iter(fitting or alike), None):
                left.remove(found)
            return found or name

        return _Archive(path, [member(os.fsdecode(name)) for name in listing.splitlines()])


def _inputs(link: Step) -> Iterator[Path]:
    for option in options(link.command[1:]):
        yield from filter(None, [_named_file(link, option)])


def _named_file(link: Step, option: Sequence[str]) -> Path | None:
    """The file that a word names, or the library that `-l` finds in the command's own folders."""
    if not option[0].startswith("-"):
        return (link.folder / option[0]).resolve()
    if not option[0].startswith("-l"):
        return None
    name = "".join(option)[2:]
    files = (
        [name[1:]] if name[:1] == ":" else [f"lib{name}.so", f"lib{name}.a"][link.line.is_static :]
    )
    folders = ("".join(it)[2:] for it in options(link.command[1:]) if it[0].startswith("-L"))
    paths = (link.folder / folder / file for folder in folders for file in files)
    return next((path.resolve() for path in paths if path.is_file()), None)


def _link_words(link: Step, ours: Collection[Path], root: Path) -> Iterator[str]:
    for option in options(without_outputs(link.command[1:])):
        if (path := _named_file(link, option)) and path in ours:
            yield str(below(root, path))
        elif not _SIDE_FILE.fullmatch(" ".join(option)):
            yield from option


def _pack(archive: _Archive, root: Path) -> None:
    ar, new = toolchain.llvm_tool("llvm-ar"), below(root, archive.path)
    unpacked = new.with_name(f"{new.name}.members")
    unpacked.mkdir(parents=True, exist_ok=True)
    new.unlink(missing_ok=True)
    names = [it for it in archive.members if isinstance(it, str) and not Path(it).is_absolute()]
    if len(set(names)) < len(names):
        raise IrgraphError(f"{archive.path} has two members of one name that pcc did not compile")
    if names:
        run_tool([ar, "x", archive.path, *names], f"cannot read {archive.path}", cwd=unpacked)
    files = (
        below(root, it.output) if isinstance(it, Made) else unpacked / it for it in archive.members
    )
    run_tool([ar, "qcs", new, *files], f"cannot make a copy of {archive.path}")
