"""A loop nest under construction, and the expressions that it is made of.

Its text uses the names of support.h's `struct input`, `T` for the cells' type, and `$` for the
case's number. Nothing is undefined, on any input, because:

- the counter `i` stays within 0..n, and subscripts reach no further than 0..LENGTH - 1;
- arithmetic on integer cells is unsigned;
- no floating-point cell is converted to an integer.
"""

from dataclasses import dataclass

from tests.fuzz.draft import Draft


@dataclass(frozen=True, slots=True)
class Element:
    """`suffix` gives a literal the type in which cells are computed."""

    type: str
    cell: str
    suffix: str

    @property
    def is_integer(self) -> bool:
        return self.suffix.startswith("u")

    @property
    def is_ordered(self) -> bool:
        return self.cell != "CELL_COMPLEX"


INTEGERS = (
    Element("unsigned", "CELL_32", "u"),
    Element("int", "CELL_32", "u"),
    Element("long", "CELL_64", "ul"),
    Element("unsigned long", "CELL_64", "ul"),
    Element("short", "CELL_16", "u"),
    Element("char", "CELL_8", "u"),
    Element("unsigned char", "CELL_8", "u"),
)
DOUBLE = Element("double", "CELL_DOUBLE", "")
FLOAT = Element("float", "CELL_FLOAT", "f")
C_COMPLEX = Element("double _Complex", "CELL_COMPLEX", "")
CXX_COMPLEX = Element("std::complex<double>", "CELL_COMPLEX", "")

_PLANTED_SHARE = 0.18
_WRAPPING_SUBSCRIPTS = (
    *("(unsigned char)(i * 16)", "(unsigned char)(i * 7)", "(unsigned char)(i + 240)"),
    *("(unsigned short)(i * 8192) / 8192", "(signed char)(i * 8) + 128", "(unsigned char)(i * s)"),
    *("(unsigned)i * 0x20000000u >> 29", "(unsigned)i + 0xfffffff0u + 16u"),
    *("(unsigned)i * 0x80000000u * 2u + d", "(size_t)i * 0x4000000000000000ul >> 62"),
    *("i % 16", "i % (m + 1)", "i / 2", "i & 31", "i ^ 1", "i | 1", "i >> 1", "i * i"),
    *("(i + d) % (n + 1)", "i < 20 ? i : 40 - i", "i * s", "i * (41 - i)"),
)


@dataclass(slots=True)
class Nest(Draft):
    element: Element
    size_type: str = "int"  # of n, m, s and d
    negative_n: bool = False  # whether the loop's header can bear it
    can_continue: bool = True

    def planted(self) -> bool:
        """Whether to put in something that may make the iterations depend on each other."""
        return self.chance(_PLANTED_SHARE)

    def show(self, name: str, type_name: str = "T") -> None:
        self.after.append(
            f"SHOW_CELL(T, {name});" if type_name == "T" else f"show_integer({name});"
        )

    def array(self, type_name: str, stem: str, size: int) -> str:
        """An array of zeros that outlives the loop, and may be read after it."""
        name = self.fresh(stem)
        match self.pick("local", "local", "global", "heap", "vector" if self.cxx else "local"):
            case "local":
                self.before.append(f"{type_name} {name}[{size}] = {{0}};")
            case "global":
                name += "$"
                self.outside.append(f"static {type_name} {name}[{size}];")
            case "heap":
                cells = f"({type_name} *)calloc({size}, sizeof({type_name}))"
                self.before.append(f"{type_name} *{name} = {cells};")
                self.after.append(f"free({name});")
            case _:
                self.before.append(f"{self.vector(type_name)} {name}({size});")
        if type_name != "T" or self.chance(0.7):
            show = "show_cells" if type_name == "T" else "show_bytes"
            self.after.insert(0, f"{show}(&{name}[0], {size} * sizeof({type_name}));")
        return name

    def vector(self, type_name: str) -> str:
        if self.chance(0.6):
            return f"std::vector<{type_name}>"
        state = self.pick("char", "long[2]", "long[3]")
        return f"std::vector<{type_name}, Stateful<{type_name}, {state}>>"

    def own_subscript(self) -> str:
        """One that differs from iteration to iteration, at least on some inputs."""
        if self.planted():
            return self.pick(*_WRAPPING_SUBSCRIPTS, "d", "0")
        return self.pick(*["i"] * 8, "i + 1", "2 * i", "3 * i + 1", "n - i", "i + d", "i * (m + 1)")

    def any_subscript(self) -> str:
        return self.pick(
            *("i", "i", "i", "i + 1", "i + 2", "i + d", "2 * i", "2 * i + 1", "n - i", "i + n"),
            *("i + 39", "i + 41", "d", "0", "p[i]", self.pick(*_WRAPPING_SUBSCRIPTS)),
        )

    def read(self) -> str:
        """Loops write `a`, so reading it is a planted dependence."""
        array = "a" if self.chance(_PLANTED_SHARE / 2) else self.pick("b", "b", "c")
        return f"{array}[{self.any_subscript()}]"

    def constant(self) -> str:
        if self.element.is_integer:
            return f"{self.random.randrange(3, 99, 2)}{self.element.suffix}"
        literal = f"{self.random.uniform(0.1, 0.9):.3f}{self.element.suffix}"
        if not self.element.is_ordered or self.chance(0.8):
            return literal
        # Serial code may fold what threaded code, which gets it as an argument, would fuse.
        name = self.fresh("factor")
        self.before.insert(0, f"T {name} = {literal};")
        return self.pick(name, f"{name} * {literal}")

    def mix(self, *terms: str) -> str:
        """An expression that depends on every term, and on their order."""
        text = f"{terms[0]} * {self.constant()}"
        for term in terms[1:]:
            if self.element.is_integer:
                text = f"({text} {self.pick('+', '-', '^')} {term}) * {self.constant()}"
            else:
                text = self.pick(f"{text} + {term}", f"{term} - {text}", f"({text}) * {term}")
                text = f"({text})"
        return f"({text} + {self.constant()})"

    def value(self, *terms: str) -> str:
        """A mix of `terms` and of what this iteration reads."""
        more = [self.read() for _ in range(self.pick(0, 1) if terms else self.pick(1, 1, 2))]
        if self.chance(0.3):
            more.append("(unsigned)i" if self.element.is_integer else "(T)i")
        return self.mix(*terms, *more)

    def condition(self) -> str:
        on_data = [f"{self.read()} > 0", f"b[i] < {self.read()}"] * self.element.is_ordered
        return self.pick("p[i] & 1", "i % 3 == 1", "i < d", "i != 5", "d > 1", *on_data * 2)

    def store(self, *terms: str) -> str:
        """A statement that leaves a trace of `terms` in `a`."""
        target = "a[i]" if terms and not self.planted() else f"a[{self.own_subscript()}]"
        return f"{target} {self.pick('=', '=', '+=')} {self.value(*terms)};"
