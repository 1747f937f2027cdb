"""Cases, each around one loop nest, and programs made of many."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tests.fuzz.frames import Framed, choose_frame
from tests.fuzz.guards import choose_guard
from tests.fuzz.headers import choose_header
from tests.fuzz.idioms import choose_idiom
from tests.fuzz.nest import C_COMPLEX, CXX_COMPLEX, DOUBLE, FLOAT, INTEGERS, Nest
from tests.fuzz.statements import choose_statement

_HEADER = "loops.h"
_GUARD_PERIOD = 10  # one case in so many is about a kind of guard
_C_HEADERS = ("assert.h", "errno.h", "fenv.h", "math.h", "stdio.h", "stdlib.h", "string.h")
_CXX_HEADERS = {
    "std::array": "array",
    "std::complex": "complex",
    "std::span": "span",
    "std::vector": "vector",
    "std::max": "algorithm",
    "std::min": "algorithm",
    **dict.fromkeys(("_if(", "std::for_each", "std::all_of", "std::generate"), "algorithm"),
    "std::transform(": "algorithm",
    **dict.fromkeys(("std::accumulate", "std::transform_reduce"), "numeric"),
    "std::swap": "utility",
    "std::exception": "stdexcept",
    "std::string": "string",
    "_distribution": "random",
    "std::runtime_error": "stdexcept",
    "std::bad_alloc": "new",
    "std::nothrow": "new",
    "std::sort": "algorithm",
    "std::move": "utility",
    "std::make_": "memory",
    "std::function<": "functional",
    **{f"std::{name}<": name for name in ("deque", "list", "map", "set", "unordered_map")},
}
_LOOP_HEADER = re.compile(r"^(?:(?:for |while |EACH\$)\(.*\)|do)(?P<brace> \{)?\n(?!for )", re.M)


@dataclass(frozen=True, slots=True)
class Case:
    """`kinds` name the statements or the idiom that it was made from.

    `traits` are its fields of `struct fuzz_case`, after the function. Only loops on lines that
    end with `mark` count as its own. `elsewhere` has its text in each of the program's other files.
    """

    number: int
    kinds: tuple[str, ...]
    text: str
    traits: str
    is_integer: bool = False
    passes_guard: bool = False
    in_header: bool = False
    mark: str = ""
    elsewhere: Mapping[int, str] = field(default_factory=dict)
    expects_threads: bool = True


def generate_case(seed: int, number: int, *, cxx: bool, ballast: bool) -> Case:
    random = Random(f"{seed}:{number}")
    elements = (*INTEGERS, *INTEGERS[:3], *[DOUBLE] * 5, FLOAT, FLOAT)
    nest = Nest(random, cxx, random.choice((*elements, CXX_COMPLEX if cxx else C_COMPLEX)))
    tries_guard = number % _GUARD_PERIOD == _GUARD_PERIOD - 1
    if tries_guard or nest.chance(0.25 if cxx else 0.08):
        idiom = choose_guard(nest) if tries_guard else choose_idiom(nest)
        kinds, framed = (idiom.__name__,), idiom(nest)
    else:
        kinds, framed = _compose(nest)
    functions = _with_ballast(framed.text) if ballast else framed.text
    text = re.sub(r"\bT\b", nest.element.type, "\n".join([*nest.outside, functions]))
    return Case(
        number,
        kinds,
        finish_text(number, kinds, text),
        traits=f"{nest.element.cell}, {framed.apart:d}",
        is_integer=nest.element.is_integer,
        passes_guard=framed.passes_guard,
        in_header=nest.chance(0.1),
    )


def finish_text(number: int, kinds: Sequence[str], draft: str) -> str:
    return _indented(f"// {number}: {', '.join(kinds)}\n{draft}".replace("$", f"_{number}"))


def _compose(nest: Nest) -> tuple[tuple[str, ...], Framed]:
    wrap = choose_header(nest)
    statements = [choose_statement(nest) for _ in range(nest.pick(1, 1, 1, 1, 2, 2, 3))]
    loop = wrap("\n".join(statement(nest) for statement in statements))
    if nest.chance(0.08):
        loop = f"for (int round = 0; round < 2; round++) {{\n{loop}\n}}"
    return tuple(statement.__name__ for statement in statements), choose_frame(nest)(nest, loop)


def _with_ballast(text: str) -> str:
    """Make every loop look long. One that starts with another is left a perfect nest."""
    return _LOOP_HEADER.sub(
        lambda header: header[0] + ("ballast();\n" if header["brace"] else "if (ballast())\n"), text
    )


def _indented(text: str) -> str:
    lines, depth, hanging = [], 0, 0
    for line in filter(None, text.splitlines()):
        lines.append("  " * (depth - line.startswith("}") + hanging) + line + "\n")
        depth += line.count("{") - line.count("}")
        controls_next = re.fullmatch(r"(for|if) .*\)|else", line)
        hanging = hanging + 1 if controls_next else 0
    return "".join(lines)


def includes(text: str) -> Iterator[str]:
    """Only those that the text needs, since C++ headers take long to read."""
    needed = dict.fromkeys(name for word, name in _CXX_HEADERS.items() if word in text)
    yield from (f"#include <{name}>" for name in (*_C_HEADERS, *needed))
    yield '#include "support.h"'
    if "std::ostream" in text:
        yield '#include "streams.h"'


@dataclass(frozen=True, slots=True)
class Build:
    """One side of a comparison. It makes the program `name`; `parallelize` is empty for clang."""

    name: str
    compiler: Sequence[str]
    flags: Sequence[str]
    linked: Sequence[str]
    parallelize: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Program:
    cases: Sequence[Case]
    cxx: bool

    @property
    def source_name(self) -> str:
        return "loops.cpp" if self.cxx else "loops.c"

    def commands(self, build: Build) -> list[list[str]]:
        """They run in the folder that the program was written to."""
        language = ["--driver-mode=g++", "-std=c++20"] if self.cxx else []
        options = [*language, *build.flags, *build.parallelize, "-w"]
        return [[*build.compiler, *options, self.source_name, *build.linked, "-o", build.name]]

    def write(self, folder: Path) -> dict[tuple[str, int], Case]:
        """Write the source and its header. Return the case at each file name and line."""
        owners = {}
        for name, parts in ((self.source_name, self._source()), (_HEADER, self._header())):
            lines: list[str] = []
            for part in parts:
                start = len(lines) + 1
                lines += (part.text if isinstance(part, Case) else part).splitlines()
                if isinstance(part, Case):
                    own = enumerate(lines[start - 1 :], start)
                    owners |= {(name, at): part for at, line in own if line.endswith(part.mark)}
            (folder / name).write_text("\n".join(lines) + "\n")
        return owners

    def _header(self) -> Iterator[str | Case]:
        yield from includes("".join(case.text for case in self.cases))
        yield from (case for case in self.cases if case.in_header)

    def _source(self) -> Iterator[str | Case]:
        yield f'#include "{_HEADER}"'
        yield from (case for case in self.cases if not case.in_header)
        yield "const struct fuzz_case fuzz_cases[] = {"
        for case in self.cases:
            yield f"  {{{case.number}, case_{case.number}, {case.traits}}},"
        yield "  {0}};"


def generate_program(seed: int, numbers: range, *, cxx: bool, ballast: bool = False) -> Program:
    cases = [generate_case(seed, number, cxx=cxx, ballast=ballast) for number in numbers]
    return Program(cases, cxx)
