"""The types and lifetimes of a loop's variables.

A verdict speaks of bytes, and a pragma of typed names. So a copy of the file is compiled with
marks around each loop and its body, and with a declaration for each expression in question.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from irgraph.facts.sites import Site, plain_symbol
from irgraph.invocation.flags import UNOPTIMISED_IR
from irgraph.support.errors import IrgraphError
from irgraph.tools.annotate.code import Code
from irgraph.tools.annotate.compiler import Compiler, culprits
from irgraph.tools.annotate.debug_types import Metadata, Type
from irgraph.tools.annotate.tokens import with_insertions

_MARKS = ("before", "body", "end", "after")


@dataclass(frozen=True, slots=True)
class Question:
    """The types of `expressions` in the body of `site`, and where its `variables` are."""

    site: Site
    expressions: tuple[str, ...]
    variables: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Uses:
    """Of a variable. What may be so counts as so."""

    escapes: bool = True  # it can be reached by other than its name
    outside: bool = True  # it is named outside the loop
    read_first: bool = True  # an iteration reads an older value
    read_after: bool = True


@dataclass(frozen=True, slots=True)
class Answer:
    """For the loop in one function. The marks are numbers of that function's lines."""

    code: Code
    function: str
    types: Mapping[str, Type]
    storage: Mapping[str, str]  # each variable's address in the IR
    before: int
    body: int
    end: int
    after: int

    def lines(self, first: int = 0, last: int | None = None) -> Sequence[str]:
        return self.code.functions[self.function][first:last]

    @property
    def start_lines(self) -> Sequence[str]:
        return self.lines(self.before, self._label("for.cond"))

    @property
    def test_lines(self) -> Sequence[str]:
        return self.lines(self._label("for.cond"), self._label("for.body"))

    @property
    def body_lines(self) -> Sequence[str]:
        return self.lines(self.body, self.end)

    def uses(self, place: str) -> Uses:
        lines = self.lines()
        if not any(line.startswith(f"  {place} = alloca ") for line in lines):
            return Uses()
        mentions = re.compile(rf"{re.escape(place)}(?![\w.])")
        found = {
            number: line
            for number, line in enumerate(lines)
            if mentions.search(line) and not re.search(r"#dbg_| = alloca |, ptr %__pcc_", line)
        }
        direct = {n for n, line in found.items() if f", ptr {place}," in line}
        reads = {n for n in direct if " = load " in found[n]}
        writes = {n for n in direct if re.match(rf"  store (?!ptr {re.escape(place)},)", found[n])}
        outside = any(not self.before < number < self.after for number in found)
        if reads | writes != found.keys():
            return Uses(outside=outside)
        return Uses(
            escapes=False,
            outside=outside,
            read_first=not reads.isdisjoint(_reached(lines, self.body, {*writes, self.after})),
            read_after=not reads.isdisjoint(_reached(lines, self.after, writes)),
        )

    def _label(self, name: str) -> int:
        numbered = enumerate(self.lines(self.before, self.body), self.before)
        return next((n for n, line in numbered if re.match(rf"{name}\d*:", line)), self.body)


def probe(
    compiler: Compiler, text: str, questions: Sequence[Question]
) -> dict[tuple[int, str], Answer]:
    """By site id and plain symbol. A question that does not compile gets no answer."""
    ir = ""

    def compiles(some: Sequence[Question]) -> bool:
        nonlocal ir
        flags = (*UNOPTIMISED_IR, "-O0", "-fstandalone-debug", "-Dregister=", "-S", "-emit-llvm")
        output = compiler.run(with_insertions(text, _marks(some)), *flags)
        ir = output or ir
        return output is not None

    culprits(questions, compiles)
    if not ir and not compiles(()):
        raise IrgraphError(f"cannot compile a copy of {compiler.source}")
    code, metadata, answers = Code(ir), Metadata(ir), {}
    asked = {each.site.id: each for each in questions}
    for function, lines in code.functions.items():
        for site in map(int, re.findall(r"%__pcc_(\d+)_body = ", "\n".join(lines))):
            if answer := _answer(asked[site], code, function, metadata):
                answers[site, plain_symbol(function)] = answer
    return answers


def _marks(questions: Sequence[Question]) -> list[tuple[int, str]]:
    opening, closing = [], []
    for question in sorted(questions, key=lambda each: each.site.id):
        layout, prefix = question.site.layout, f"__pcc_{question.site.id}"
        assert layout
        before, body, end, after = (f"{{ char {prefix}_{mark} = 0; }}" for mark in _MARKS)
        declarations = " ".join(
            f"{{ __typeof__({each}) *{prefix}_{number}_ = "
            f"{f'(__typeof__({each}) *)&{each}' if each in question.variables else '0'}; }}"
            for number, each in enumerate((*question.expressions, *question.variables))
        )
        opening.append((layout.begin, f"{{ {before} "))
        opening.append((layout.parts["body"].begin, f"{{ {declarations} {body} "))
        closing.append((layout.parts["after"].begin, f" {end} }} {after} }}"))
    return [*reversed(closing), *opening]


def _answer(question: Question, code: Code, function: str, metadata: Metadata) -> Answer | None:
    lines, prefix = code.functions[function], f"%__pcc_{question.site.id}"
    text, types, storage = "\n".join(lines), {}, {}
    for number, each in enumerate((*question.expressions, *question.variables)):
        name = f"{prefix}_{number}_"
        declared = re.search(rf"#dbg_declare\(ptr {name}, (!\d+)", text)
        stored = re.search(rf"store ptr ([^\n]*), ptr {name},", text)
        if not (declared and stored):
            return None
        types[each] = metadata.type(metadata.fields(declared[1]).get("type", "")).target
        storage[each] = stored[1]
    marks = [
        number
        for mark in _MARKS
        for number, line in enumerate(lines)
        if f"i8 0, ptr {prefix}_{mark}," in line
    ]
    # A body that always ends in `continue` has no end of its own.
    if len(marks) == 3 and f"i8 0, ptr {prefix}_end," not in text:
        marks.append(marks[-1])
    return Answer(code, function, types, storage, *marks) if len(marks) == 4 else None


def _reached(lines: Sequence[str], start: int, stops: set[int]) -> Iterator[int]:
    """The lines that can run after `start` and before any of `stops`."""
    labels = {m[1]: n for n, line in enumerate(lines) if (m := re.match(r"([\w.]+):", line))}
    pending, seen = [start], set()
    while pending:
        number = pending.pop()
        while number < len(lines) and lines[number] and number not in stops and number not in seen:
            seen.add(number)
            yield number
            targets = re.findall(r"label %([\w.]+)", lines[number])
            pending += [labels[name] for name in targets if name in labels]
            number += 1
