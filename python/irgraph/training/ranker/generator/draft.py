"""The random choices that families of nests share: types, array forms and arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

# C types, and their names in harness/nest.h.
ELEMENTS = {"double": "f64", "float": "f32", "unsigned": "u32", "unsigned char": "u8"}
OUTPUTS = ("a", "w")
TABLES = ("order", "starts", "rows")

# A number, or one of the sizes n, m and k.
Length = int | str

# Expressions over two positive operands that stay positive, and their rough cycles.
_REAL_FORMS = (
    ("{x}", 0.5),
    ("{x} + {y}", 1),
    ("{x} * {y} + {c}", 1),
    ("({x} + {c}) * ({y} + {c})", 1.5),
    ("({x} > {y} ? {x} : {y})", 1),
    ("(({x} * {c} + {y}) * {x} + {c}) * {y} + {x} * {c}", 2),
    ("{x} / ({y} + {c})", 3),
    ("sqrt({x} * {x} + {y})", 8),
    ("exp(-{x}) * {y}", 20),
    ("log({x} + 2) + sin({y})", 45),
    ("pow({x}, {y})", 50),
)
_INTEGER_FORMS = (
    ("{x}", 0.5),
    ("{x} + {y}", 0.5),
    ("({x} ^ {y}) + {c}", 0.5),
    ("{x} * {c} + ({y} >> 2)", 1),
    ("({x} < {y} ? {y} - {x} : {x} - {y})", 1),
    ("(({x} * 40503u >> 7) ^ {y}) * {c} % 251", 3),
    ("({x} + {c}) % ({y} | 1)", 7),
)


@dataclass(frozen=True, slots=True)
class Array:
    """Subscripting it gives C text. `flat` arrays compute their own offsets."""

    name: str
    shape: tuple[Length, ...]
    flat: bool

    def __getitem__(self, subscripts: str | tuple[str, ...]) -> str:
        first, *rest = (subscripts,) if isinstance(subscripts, str) else subscripts
        if not self.flat:
            return self.name + "".join(f"[{subscript}]" for subscript in (first, *rest))
        for length, subscript in zip(self.shape[1:], rest, strict=True):
            first = f"{f'({first})' if ' ' in first else first} * {length} + {subscript}"
        return f"{self.name}[{first}]"


@dataclass(frozen=True, slots=True)
class Sketch:
    """A function body whose innermost statement runs about the product of `points` times.

    Sizes in `fixed` keep their value; the others grow with the amount of work wanted. The largest
    amount is multiplied by `reach`, for nests whose best order changes beyond the caches.
    """

    body: str
    points: tuple[Length, ...]
    fixed: dict[str, int] = field(default_factory=dict)
    reach: int = 1


class Draft:
    """One nest while a family writes it.

    Families write to arrays `a` and `w`, which start as zeros, and read `b` and `c`. `order` is a
    permutation of its own subscripts. `starts` has n + 1 rising offsets, the last at most n * m.
    `rows` has n pointers into `a`, m elements apart.
    """

    def __init__(self, name: str, random: Random) -> None:
        self.name = name
        self.random = random
        self.element = random.choices(list(ELEMENTS), weights=(5, 2, 2, 1))[0]
        self.storage = random.choice(("pointer", "restrict", "shaped", "global"))
        self.counter = random.choice(("int", "int", "long"))
        self.arrays: dict[str, Array] = {}
        self.helpers: list[str] = []
        self.cycles = 0.0

    @property
    def is_real(self) -> bool:
        return self.element in ("double", "float")

    def array(self, name: str, *shape: Length) -> Array:
        spelled = name
        if self.storage == "global" and name not in TABLES:
            spelled = f"{name}_{ELEMENTS[self.element]}"
        self.arrays[name] = Array(spelled, shape, flat=self.storage != "shaped")
        return self.arrays[name]

    def loop(self, counter: str, end: Length, start: Length = 0) -> str:
        return f"for ({self.counter} {counter} = {start}; {counter} < {end}; {counter}++)"

    def mix(self, x: str, y: str) -> str:
        """Some arithmetic on two operands, now and then behind a call."""
        form, cycles = self.random.choice(_REAL_FORMS if self.is_real else _INTEGER_FORMS)
        self.cycles += cycles
        constant = f"{self.random.randint(3, 97)}u"
        if self.is_real:
            constant = f"{self.random.uniform(0.1, 2):.2f}{'f' * (self.element == 'float')}"
        if self.random.random() < 0.85:
            return f"({form.format(x=x, y=y, c=constant)})"
        value = form.format(x="x", y="y", c=constant)
        return f"{self.helper(f'{self.element} x, {self.element} y', f'return {value};')}({x}, {y})"

    def helper(self, parameters: str, body: str) -> str:
        """Define a function that returns an element, and return its name."""
        name = f"{self.name}_part{len(self.helpers)}"
        self.helpers.append(f"static {self.element} {name}({parameters}) {{\n{body}\n}}")
        return name

    def store(self, target: str, value: str) -> str:
        """A statement that overwrites or updates `target`, and stays finite when repeated."""
        forms = (
            f"{target} = {value};",
            f"{target} += {value};",
            f"{target} = {target} / 2 + {value};",
        )
        return self.random.choice(forms)

    def between(self, low: int, high: int) -> int:
        """A whole number whose logarithm is uniform."""
        return round(low * float((high / low) ** self.random.random()))


# The kinds of nest. Data sets are split by family, never by nest.
Family = Callable[[Draft], Sketch]
FAMILIES: dict[str, Family] = {}
TURNS: dict[str, int] = {}  # a family with more variety gets more nests
HELD_OUT: list[str] = []


def family(write: Family) -> Family:
    FAMILIES[write.__name__] = write
    return write


def varied(turns: int) -> Callable[[Family], Family]:
    def register(write: Family) -> Family:
        TURNS[write.__name__] = turns
        return family(write)

    return register


def held_out(write: Family) -> Family:
    """A family that training leaves out by default, so that it can score the result."""
    HELD_OUT.append(write.__name__)
    return family(write)
