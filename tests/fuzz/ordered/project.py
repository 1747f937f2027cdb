"""A program of several files, and the ways to build one."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from irgraph.support import toolchain

from tests.fuzz.comparison import wrapping
from tests.fuzz.programs import Build, Case, Program, includes

WRAPPED = wrapping("exit", "abort", "__assert_fail")  # support.c makes these end only the trial

_ARCHIVES = ("archive", "thin archive", "archive by -l")
_FORMS = (*["object"] * 4, *["source"] * 2, *_ARCHIVES, "shared library")
_COMPILERS = (*["pcc"] * 10, "pcc without the flag", "clang")
_FLAGS = (*[()] * 5, ("-O0",), ("-O1",), ("-O3",), ("-O2", "-march=native"), ("-march=x86-64",))

_LOGGED = "allocator_log = allocator_log * 31 + {};"
_MALLOC = f"""void *__libc_malloc(size_t);
void *malloc(size_t size) {{ {_LOGGED.format("size")} return __libc_malloc(size); }}"""
_NEW = f"""void *operator new(size_t size) {{
  {_LOGGED.format("size")}
  if (void *block = malloc(size + !size))
    return block;
  throw std::bad_alloc();
}}
void operator delete(void *block) noexcept {{ {_LOGGED.format(1)} free(block); }}
void operator delete(void *block, size_t) noexcept {{ operator delete(block); }}"""
_ALLOCATORS = {
    "malloc": _MALLOC,
    "malloc and free": f"""{_MALLOC}
void __libc_free(void *);
void free(void *block) {{ {_LOGGED.format("!block")} __libc_free(block); }}""",
    "operator new": _NEW,
    "operator new and new[]": f"""{_NEW}
void *operator new[](size_t size) {{ return operator new(size); }}
void *operator new(size_t size, const std::nothrow_t &) noexcept {{ return malloc(size); }}
void *operator new[](size_t size, const std::nothrow_t &) noexcept {{ return malloc(size); }}
void operator delete[](void *block) noexcept {{ free(block); }}""",
}


@dataclass(frozen=True, slots=True)
class Part:
    """How a file of callees reaches the link. `flags` follow the setting's.

    A *rival* has the file's names with other bodies, and must never run. It is linked where it
    loses, or, in a `stale` part, is what the file held before an edit. `compiler` is for the last
    compile.
    """

    form: str = "object"
    compiler: str = "pcc"
    flags: tuple[str, ...] = ()
    rival: str = ""
    stale: bool = False

    def kinds(self) -> Iterator[str]:
        yield f"file: {self.form}"
        yield f"file: {'rebuilt' if self.stale else 'built'} by {self.compiler}"
        if self.flags:
            yield "file: flags of its own"
        if self.rival:
            yield f"file: a rival in {self.rival}"


@dataclass(frozen=True, slots=True)
class Layout:
    """`parts` are files 1 and up. The loops are in file 0."""

    parts: tuple[Part, ...]
    standard: str = "c++17"
    compiles_apart: bool = True  # the loops' file
    links_with_flag: bool = True
    allocator: str = ""  # what the program replaces, with a version that logs its calls
    allocator_file: int = 0

    def kinds(self, files: Collection[int]) -> Iterator[str]:
        """Those of a nest that uses these other files."""
        for file in sorted(files):
            yield from self.parts[file - 1].kinds()
        if files:
            yield f"link: {'with' if self.links_with_flag else 'without'} the flag"
            yield f"link: of the loops' {'object' if self.compiles_apart else 'source'}"
        if self.allocator:
            where = "another file" if self.allocator_file else "the loops' file"
            yield f"replaced: {self.allocator}, in {where}"


def choose_layout(random: Random, *, cxx: bool) -> Layout:
    with_flag = random.random() < 0.92
    count = random.choice((1, 1, 2, 2, 3))
    in_one_command = with_flag and random.random() < 0.12
    parts = tuple(
        Part("source") if in_one_command else _choose_part(random, may_be_source=with_flag)
        for _ in range(count)
    )
    must_be_apart = not with_flag or any(part.stale for part in parts)
    allocators = [name for name in _ALLOCATORS if cxx or "new" not in name]
    return Layout(
        parts,
        standard=random.choice(("c++17", "c++17", "c++20")),
        compiles_apart=must_be_apart or (not in_one_command and random.random() < 0.8),
        links_with_flag=with_flag,
        allocator=random.choice(allocators) if random.random() < (0.2 if cxx else 0.06) else "",
        allocator_file=random.choice((0, random.randint(1, count))),
    )


def _choose_part(random: Random, *, may_be_source: bool) -> Part:
    form = random.choice(_FORMS)
    if form == "source":
        return Part(form if may_be_source else "object")
    flags = random.choice(_FLAGS)
    if random.random() < 0.12:
        return Part(form, random.choice(("pcc", "clang")), flags, stale=True)
    rivals = ["", "", "a later archive"]
    if form in _ARCHIVES:
        rivals.append("an unused member")
    else:
        rivals += ["", "a later shared library"]
    return Part(form, random.choice(_COMPILERS), flags, random.choice(rivals))


def _rival(text: str) -> str:
    return re.sub(r"\b0\.(?=\d)", "1.", text).replace(" += ", " -= ")


@dataclass(frozen=True, slots=True)
class Project(Program):
    layout: Layout

    def parts(self) -> dict[int, Part]:
        """By file, leaving out those that would be empty."""
        used = {file for case in self.cases for file in case.elsewhere}
        used |= {self.layout.allocator_file} if self.layout.allocator else set()
        return {file: part for file, part in enumerate(self.layout.parts, 1) if file in used}

    def source(self, stem: str, file: int) -> str:
        return f"{stem}{file}{Path(self.source_name).suffix}"

    def commands(self, build: Build) -> list[list[str]]:
        return list(_Recipe(self, build).commands())

    def write(self, folder: Path) -> dict[tuple[str, int], Case]:
        for file, part in self.parts().items():
            text = "".join(case.elsewhere.get(file, "") for case in self.cases)
            text = "\n".join([*includes(text), f"int anchor{file};", text, self._allocator(file)])
            (folder / self.source("part", file)).write_text(text)
            if part.rival or part.stale:
                (folder / self.source("rival", file)).write_text(_rival(text))
        owners = Program.write(self, folder)
        with (folder / self.source_name).open("a") as source:
            # The anchors pull in each member, so that archives may stand in any order.
            for file in self.parts():
                source.write(f"extern int anchor{file};\nint *pull{file} = &anchor{file};\n")
            source.write(self._allocator(0))
        return owners

    def _allocator(self, file: int) -> str:
        name = self.layout.allocator
        if not name or file != self.layout.allocator_file:
            return ""
        if "new" in name:
            return f"#include <new>\n{_ALLOCATORS[name]}\n"
        return f'extern "C" {{\n{_ALLOCATORS[name]}\n}}\n' if self.cxx else f"{_ALLOCATORS[name]}\n"


@dataclass(frozen=True, slots=True)
class _Recipe:
    """The commands of one build. The names of its products start with the program's."""

    project: Project
    build: Build

    def commands(self) -> Iterator[list[str]]:
        project, parts = self.project, self.project.parts()
        if self._compiles_apart():
            yield [*self._driver("pcc"), "-c", project.source_name, "-o", self._object("loops", 0)]
        # Only pcc could remember an earlier state, so clang's build has none.
        stale = {file for file, part in parts.items() if part.stale and self.build.parallelize}
        for file, part in parts.items():
            if file in stale:
                yield from self._edit(file, "rival", "pcc")
            elif part.form != "source":
                yield from self._make(file, project.source("part", file), part.compiler)
        yield self._link()
        for file in sorted(stale):
            yield from self._edit(file, "part", parts[file].compiler)
        # A new shared library is used without another link.
        if any(parts[file].form != "shared library" for file in stale):
            yield self._link()

    def _compiles_apart(self) -> bool:
        return self.project.layout.compiles_apart and bool(self.project.parts())

    def _driver(self, compiler: str) -> list[str]:
        program = [str(toolchain.clang())] if compiler == "clang" else self.build.compiler
        language = ["--driver-mode=g++", f"-std={self.project.layout.standard}"] * self.project.cxx
        parallelize = self.build.parallelize if compiler == "pcc" else ()
        return [*program, *language, *self.build.flags, *parallelize, "-w"]

    def _object(self, stem: str, file: int) -> str:
        return f"{self.build.name}-{stem}{file}.o"

    def _library(self, stem: str, file: int, form: str) -> str:
        return f"lib{self.build.name}-{stem}{file}.{'so' if 'shared' in form else 'a'}"

    def _edit(self, file: int, stem: str, compiler: str) -> Iterator[list[str]]:
        edited = self.project.source("edited", file)
        yield ["cp", self.project.source(stem, file), edited]
        yield from self._make(file, edited, compiler)

    def _make(self, file: int, source: str, compiler: str) -> Iterator[list[str]]:
        part = self.project.parts()[file]
        driver = [*self._driver(compiler), *part.flags]
        driver += ["-fPIC"] * ("shared" in part.form + part.rival)
        members = [self._object("part", file)]
        yield [*driver, "-c", source, "-o", members[0]]
        if part.rival:
            rival = self._object("rival", file)
            yield [*driver, "-c", self.project.source("rival", file), "-o", rival]
            if part.rival == "an unused member":
                members.append(rival)
            else:
                yield self._pack(
                    driver, part.rival, self._library("rival", file, part.rival), [rival]
                )
        if part.form != "object":
            yield self._pack(driver, part.form, self._library("part", file, part.form), members)

    def _pack(self, driver: list[str], form: str, library: str, members: list[str]) -> list[str]:
        if "shared" in form:
            return [*driver, "-shared", *members, *WRAPPED, "-lm", "-o", library]
        return ["ar", "rcsT" if form == "thin archive" else "rcs", library, *members]

    def _link(self) -> list[str]:
        project, parts = self.project, self.project.parts()
        inputs = [self._object("loops", 0) if self._compiles_apart() else project.source_name]
        inputs += [self._input(file, part) for file, part in parts.items()]
        for file, part in parts.items():
            if "later" in part.rival:
                inputs.append(self._library("rival", file, part.rival))
        has_flag = project.layout.links_with_flag or not self._compiles_apart()
        driver = self._driver("pcc" if has_flag else "pcc without the flag")
        paths = ["-L.", "-Wl,-rpath,$ORIGIN"]
        return [*driver, *paths, *inputs, *self.build.linked, "-o", self.build.name]

    def _input(self, file: int, part: Part) -> str:
        match part.form:
            case "source":
                return self.project.source("part", file)
            case "object":
                return self._object("part", file)
            case "archive by -l" | "shared library":
                return f"-l{self.build.name}-part{file}"
        return self._library("part", file, part.form)
