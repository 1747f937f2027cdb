"""Builds one function and its caller. Every choice that keeps the meaning is made at random.

Comments in the source tell the labeller what a profile cannot: `update OP` is on the line that
reads and writes an accumulator, and a loop's line has its `Tag`s.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Literal, TypeVar

from irgraph.training.mvgnn.generator.storage import Array, Counter, Style

# `ordered`: it may leave early or has effects outside memory. `wavefront` and `pipeline` apply if
# the loop proves serial, `stencil` if it proves parallel.
Tag = Literal["ordered", "stencil", "wavefront", "pipeline", "task"]
_T = TypeVar("_T")
_TRIPS = {1: (10, 40), 2: (7, 14), 3: (6, 8)}
_FEWEST_TRIPS = (5, 6)


@dataclass(slots=True)
class _Line:
    text: str
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text + (f" // {' '.join(self.notes)}" if self.notes else "")


@dataclass(slots=True)
class _Function:
    head: str
    locals: list[str] = field(default_factory=list)
    body: list[_Line] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join([self.head + " {", *self.locals, *map(str, self.body), "}"])


class Kernel:
    """`rank` is how many dimensions its grids have; `n` is the C variable that bounds them."""

    def __init__(self, name: str, random: Random, rank: int, outer_loops: int) -> None:
        self.name, self.random, self.rank = name, random, rank
        self.trips = random.randint(*_TRIPS.get(rank + outer_loops, _FEWEST_TRIPS))
        self.extent = self.trips + 3
        self.element = self.pick("double", "double", "double", "double", "float", "int", "long")
        self.real = self.element in ("double", "float")
        self.middle = "0.5" if self.real else "4"
        self.n = self.pick("n", "n", f"{name}_n", f"{name}_sizes[1]", str(self.trips))
        self.leading: list[Counter] = []
        self._numbers = count()
        self._outlines = self.chance(0.2)
        self._old_style = self.chance(0.6)  # every variable is declared at the top
        self._index_type = self.pick("int", "int", "int", "long")
        self._styles: list[Style] = self.pick(
            ["global"], ["global"], ["parameter"], ["flat"], ["rows"], ["member"],
            ["global", "parameter", "flat", "records"],
        )  # fmt: skip
        self._top = [f"int {name}_n = {self.trips}, {name}_sizes[3] = {{0, {self.trips}}};"]
        self._top.append(f"{self.element} {name}_c = 2;")
        self._inputs = [("int n", "n", str(self.trips)), (f"{self.element} c", "c", "3")]
        self._before: list[str] = []
        self._after: list[str] = []
        self._results: list[str] = []
        self._helpers: list[_Function] = []
        self._function = _Function(f"void {name}(@parameters)")
        self._open: list[tuple[Counter | None, _Line]] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *options: _T) -> _T:
        return self.random.choice(options)

    def some(self, least: int, most: int) -> range:
        return range(self.random.randint(least, most))

    def fresh(self, letter: str) -> str:
        """Scalars start with `s` or `i`, by which the labeller knows them."""
        return f"{letter}{next(self._numbers)}_{self.name}"

    def line(self, text: str, *notes: str) -> None:
        self._function.body.append(_Line(text, list(notes)))

    def define(self, text: str) -> None:
        self._top.append(text)

    def given(self, kind: str, value: str) -> str:
        """A parameter or global of the type `kind`, which the caller sets to `value`."""
        name = self.fresh("p")
        if self.chance(0.6):
            self._inputs.append((f"{kind} {name}", name, value))
        else:
            self.define(f"static {kind} {name};")
            self._before.append(f"{name} = {value};")
        return name

    def array(self, *shape: Counter | int, sliced: bool = True, local: bool = False) -> Array:
        """An array with a cell for each value of the counters, in `shape` and in `leading`."""
        leading = tuple(self.leading) if sliced else ()
        extents = tuple(x if isinstance(x, int) else x.extent for x in (*leading, *shape))
        style: Style = "local" if local and not self._outlines else self.pick(*self._styles)
        if style == "rows" and len(extents) != 2:
            style = "flat"
        array = Array(self.fresh("a"), self.element, extents, style, leading)
        if style == "local":
            self._function.locals += [array.local(), array.filling() + ";"]
            return array
        self.define(array.definition())
        cells = f"cells_{array.name}"
        self._before.append(f"void *{cells} = {array.filling()};")
        if parameter := array.parameter():
            self._inputs.append((parameter, array.name, array.argument(cells)))
        if self.chance(0.6):
            self._after.append(f"use({cells}, {array.size});")
        return array

    def grid(self, rank: int | None = None, *components: int) -> Array:
        return self.array(*[self.extent] * (self.rank if rank is None else rank), *components)

    def scalar(self, value: str, kind: str | None = None) -> str:
        """A local variable, set here. A `nest` that starts later may be unable to see it."""
        name = self.fresh("s")
        self.line(f"{self._declare(kind or self.element, name)} = {value};")
        return name

    def state(self, value: str = "0") -> str:
        """A scalar that is set here, and that any nest can see."""
        name = self.fresh("s")
        if self._outlines or self.chance(0.2):
            self.define(f"static {self.element} {name};")
        else:
            self._function.locals.append(f"{self.element} {name} = 0;")
        if self.chance(0.7):
            self._results.append(f"keep({name});")
        if not self._open or self.chance(0.85):
            self.line(f"{name} = {value};")
        return name

    def result(self, value: str) -> None:
        """Store a value that each iteration of the open loops has computed."""
        self.line(f"{self.array(1)[0]} = {value};" if self._open else f"keep({value});")

    def _declare(self, kind: str, name: str) -> str:
        if self._old_style:
            self._function.locals.append(f"{kind} {name};")
            return name
        return f"{kind} {name}"

    def tag(self, tag: Tag, *counters: Counter) -> None:
        """Tag the loops of `counters`, or else all open loops."""
        for counter, line in self._open:
            if not counters or counter in counters:
                line.notes.append(tag)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(head + " {")
        yield
        self.line("}")

    @contextmanager
    def repeat(self, head: str, *tags: Tag, counter: Counter | None = None) -> Iterator[None]:
        """A loop with any header."""
        self.line(head + " {", *tags)
        self._open.append((counter, self._function.body[-1]))
        yield
        self._open.pop()
        self.line("}")

    @contextmanager
    def loop(
        self,
        low: int | str = 0,
        high: int | str | None = None,
        *,
        down: bool | None = None,
        step: int = 1,
    ) -> Iterator[Counter]:
        """From `low` to before `high`, which is at most `n` unless it is a number."""
        extent = high if isinstance(high, int) else self.extent
        counter = Counter(self.fresh("i"), low if isinstance(low, int) else 0, extent)
        if high is None:
            high = f"{self.n} - 1" if counter.low and self.chance(0.6) else self.n
        if self.chance(0.08) if down is None else down:
            first, test = f"{high} - 1", f"{counter} >= {low}"
            advance = f"{counter}--" if step == 1 else f"{counter} -= {step}"
        else:
            first, test = str(low), self.pick(f"{counter} < {high}", f"{counter} <= {high} - 1")
            advance = f"{counter}++" if step == 1 else f"{counter} += {step}"
        start = f"{self._declare(self._index_type, counter.name)} = {first}"
        if self.chance(0.03):
            self.line(start + ";")
            with self.repeat(f"while ({test})", counter=counter):
                yield counter
                self.line(advance + ";")
        else:
            with self.repeat(f"for ({start}; {test}; {advance})", counter=counter):
                yield counter

    @contextmanager
    def loops(self, rank: int, low: int = 0) -> Iterator[list[Counter]]:
        """Unlike `nest` they stay in one function, so that they see the local scalars."""
        with ExitStack() as stack:
            yield [stack.enter_context(self.loop(low)) for _ in range(rank)]

    @contextmanager
    def nest(self, rank: int | None = None, low: int = 0) -> Iterator[list[Counter]]:
        """Loops over a grid, perhaps interchanged, and perhaps partly in a callee."""
        with ExitStack() as stack:
            counters = []
            for _ in range(self.rank if rank is None else rank):
                counters.append(stack.enter_context(self.loop(low)))
                if self._outlines and self.chance(0.5):
                    stack.enter_context(self.callee())
            if self.chance(0.3):
                self.random.shuffle(counters)
            yield counters

    @contextmanager
    def callee(self) -> Iterator[None]:
        """Put what follows into a function. It sees parameters, globals and open counters."""
        name = self.fresh("f")
        counters = [counter.name for counter, _ in self._open if counter]
        self.line(f"{name}({', '.join(['@arguments', *counters])});")
        parameters = ["@parameters", *(f"{self._index_type} {counter}" for counter in counters)]
        caller = self._function
        self._function = _Function(f"static void {name}({', '.join(parameters)})")
        yield
        self._helpers.append(self._function)
        self._function = caller

    @contextmanager
    def components(self, width: int) -> Iterator[Sequence[Counter | int]]:
        """The last subscripts of a small block: one loop's counter, or all of them unrolled."""
        if self.chance(0.6):
            with self.loop(0, width) as component:
                yield [component]
        else:
            yield range(width)

    def formula(self, *operands: object) -> str:
        """A random expression that uses every operand."""
        terms = [str(operand) for operand in operands]
        terms += [self.pick("c", f"{self.name}_c", "2", self.middle) for _ in self.some(0, 2)]
        self.random.shuffle(terms)
        while len(terms) > 1:
            left, right = terms.pop(), terms.pop()
            term = f"({left} {self.pick('+', '+', '-', '*', '*')} {right})"
            if self.real and self.chance(0.08):
                term = self.pick(f"sqrt(fabs{term})", f"cos{term}", f"({left} / ({right} + 0.5))")
            terms.insert(self.random.randint(0, len(terms)), term)
        return terms[0] if terms else "1"

    def assign(self, target: str, *operands: object) -> None:
        values = [self.scalar(str(x)) if self.chance(0.1) else x for x in operands]
        self.line(f"{target} = {self.formula(*values)};")

    def accumulate(self, target: str, *operands: object, operator: str | None = None) -> None:
        """Only the accumulator is on the `update` line."""
        operator = operator or self.pick("+", "+", "+", "+", "+", "-", "*", "<", ">")
        if operator in "<>":
            value = self.scalar(self.formula(*operands))
            forms = [
                f"if ({value} {operator} {target}) {target} = {value};",
                f"{target} = {value} {operator} {target} ? {value} : {target};",
                f"{target} = {'fmin' if operator == '<' else 'fmax'}({target}, {value});",
            ]
            self.line(self.pick(*forms[: 2 + self.real]), "update", operator)
            return
        spelling = self.pick(f"{target} {operator}=", f"{target} = {target} {operator}")
        self.line(spelling, "update", "+" if operator == "-" else operator)
        self.line(f"({self.formula(*operands)});")

    def near(self, at: Sequence[Counter], axis: int | None = None) -> list[Counter | str]:
        """A neighbour of the cell `at`, whose loops must start above 0."""
        axis = self.random.randrange(len(at)) if axis is None else axis
        offset = self.pick("+ 1", "- 1", f"+ {at[axis].low}", f"- {at[axis].low}")
        return [*at[:axis], f"{at[axis]} {offset}", *at[axis + 1 :]]

    def source(self) -> str:
        """It defines `run_NAME`, which makes the data and calls the kernel."""
        self._function.body += map(_Line, self._results)
        parameters, arguments, values = (
            ", ".join(words) for words in zip(*self._inputs, strict=True)
        )
        calls = [f"{self.name}({values});"] * self.pick(1, 1, 2)
        caller = [f"void run_{self.name}(void) {{", *self._before, *calls, *self._after, "}\n"]
        parts = [*filter(None, self._top), *self._helpers, self._function, *caller]
        text = "\n".join(map(str, parts))
        return text.replace("@parameters", parameters).replace("@arguments", arguments)
