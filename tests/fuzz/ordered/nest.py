"""An ordered loop under construction.

Iteration `i` computes `x` from its inputs, then the costly value `v` and its integer form `h`, and
then has its effects. The text also uses the fields of support.h's `struct input`, and `T` for the
type of `x` and `v`. Nothing is undefined, on any input, because:

- `v` lies within -1..1 whatever `x` is, so that nothing overflows and `h` is in range;
- arithmetic on integer cells is unsigned;
- what is poisoned past the stop is only used in loops that are sure to end there.

Whatever a nest allocates, it frees before it returns.
"""

import re
from dataclasses import dataclass, field

from tests.fuzz.draft import Draft

# The kinds of support.h, and the types of their cells.
FLOAT, DOUBLE, EXTENDED, BYTE, SHORT, UNSIGNED, WORD, RECORD, COUNT, BOUND = "fdLbhuwrcn"
INDEX, MARK, FLAG, ORDER, LIST, POINTER, DIVISOR, SMALL, GUARDED, ARGUMENT, RESULT = "xmsolpzkgey"
TYPES = {
    **dict.fromkeys((COUNT, BOUND, INDEX, MARK, FLAG, ORDER, DIVISOR, SMALL), "int"),
    **dict.fromkeys((DOUBLE, GUARDED, ARGUMENT, RESULT), "double"),
    FLOAT: "float",
    EXTENDED: "long double",
    BYTE: "unsigned char",
    SHORT: "unsigned short",
    UNSIGNED: "unsigned",
    WORD: "unsigned long",
    RECORD: "struct record",
    LIST: "struct node",
    POINTER: "double *",
}
REALS = (FLOAT, DOUBLE, EXTENDED)
INTEGERS = (BYTE, SHORT, UNSIGNED, WORD)
MEMBERS = {DOUBLE: "x", FLOAT: "y", UNSIGNED: "key"}  # of `struct record`
SIZES = ("n", "m", "stride", "distance", "stop")

_EVERYWHERE = {
    **dict.fromkeys((*SIZES, "i"), "int"),
    "in": "const struct input *",
    "x": "T",
    "v": "T",
    "h": "unsigned",
}
_OWN_NAME = re.compile(r"\w+\$")
_LARGE_HEADERS = re.compile(r"stream|std::(?!vector|move|runtime_error)")  # too slow for each file
NOINLINE = "__attribute__((noinline)) "


def word(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w%\\>.]){re.escape(text)}(?![\w$])")


@dataclass(slots=True)
class Nest(Draft):
    real: str  # the kind of `T`
    # Its callees may lie in this many files besides the loop's, which is file 0.
    other_files: int = 0
    declarations: list[str] = field(default_factory=list)  # for each file that holds some of it
    elsewhere: dict[int, list[str]] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)
    arrays: list[str] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)
    # An iteration's statements before `x`, the terms of `x`, and the statements after `v`.
    early: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    skips: list[str] = field(default_factory=list)  # they go after any exit that `STOPS`
    stopping: str = ""
    catches: bool = False
    only_counts: bool = False  # its loop takes `i` from no list or array
    # What a callee must be passed, and the types.
    by_value: dict[str, str] = field(default_factory=_EVERYWHERE.copy)
    by_address: dict[str, str] = field(default_factory=dict)

    def variant(self, feature: str, *names: str) -> str:
        """Pick a name, and count the nest under it."""
        name = self.pick(*names)
        self.kinds.append(f"{feature}: {name}")
        return name

    def real_kind(self) -> str:
        """Mostly `T`, since only arrays of one kind can overlap."""
        return self.pick(*[self.real] * 5, *REALS)

    def any_kind(self) -> str:
        return self.real_kind() if self.chance(0.65) else self.pick(*INTEGERS, WORD)

    def array(self, kind: str, width: int = 1) -> str:
        """A pointer to `width` cells for each iteration and 16 more, or to a lone cell."""
        pointer, name = f"{TYPES[kind]} *", self.fresh("p")
        cells = f"({pointer})in->at[{len(self.arrays)}]"
        self.arrays.append(f"{kind}{width}")
        match self.pick(*["local"] * 8, "global", "member"):
            case "local":
                self.before.append(f"{pointer}{name} = {cells};")
                self.by_value[name] = pointer
                return name
            case "global":
                self.shared(f"{pointer}{name}$")
                self.before.append(f"{name}$ = {cells};")
                return f"{name}$"
        return f"({cells})"

    def scalar(self, kind: str, stem: str, initial: str) -> str:
        """One that outlives the loop and is shown. In the arena it starts as its kind does."""
        if self.chance(0.3):
            self.kinds.append("state: behind a pointer")
            return f"(*{self.array(kind, 0)})"
        if kind in MEMBERS and self.chance(0.15):
            self.kinds.append("state: member")
            return f"{self.array(RECORD, 0)}->{MEMBERS[kind]}"
        name = self.variable(TYPES[kind], stem, initial)
        self.after.append(f"show_{'extended' if kind in REALS else 'integer'}({name});")
        if "$" not in name:
            self.by_address[name] = TYPES[kind]
        elif self.chance(0.6):
            self.before.append(f"watch(&{name}, {10 if kind == EXTENDED else f'sizeof {name}'});")
        self.kinds.append(f"state: {'global' if '$' in name else 'local'}")
        return name

    def instance(self, type_name: str, stem: str, arguments: str = "") -> str:
        """A C++ object that outlives the loop."""
        name = self.fresh(stem)
        self.before.append(f"{type_name} {name}{arguments};")
        self.by_address[name] = type_name
        return name

    def temporary(self, type_name: str, stem: str) -> str:
        """A variable of the iteration."""
        name = self.fresh(stem)
        self.early.append(f"{type_name} {name} = 0;")
        self.by_address[name] = type_name
        return name

    def term(self, statements: str, called: float = 0) -> None:
        """Add to `x` what the statements leave in `#`. `called` is the chance of a callee."""
        result = self.temporary("double", "term")
        block = f"{{\n{statements.replace('#', result)}\n}}"
        self.early.append(self.perhaps_called(block, called))
        self.terms.append(result)

    def datum(self) -> str:
        """A double that the iteration may read."""
        return f"{self.array(DOUBLE)}[i]"

    def local(self, type_name: str, stem: str, initial: str) -> str:
        """A variable that is set before the loop, and only read in it."""
        name = self.fresh(stem)
        self.before.append(f"{type_name} {name} = {initial};")
        self.by_value[name] = type_name
        return name

    def constant(self, low: float = 0.1, high: float = 0.9) -> str:
        return f"{self.random.uniform(low, high):.4f}{'f' * (self.real == FLOAT)}"

    def value(self, kind: str) -> str:
        """What an effect stores in, or adds to, a cell of this kind."""
        if kind in INTEGERS:
            return self.pick("h", "h", "(h ^ (unsigned)i)")
        match self.pick("plain", "plain", "constant", "product"):
            case "plain":
                return "v"
            case "constant":
                return f"v * {self.constant()}"
        return f"v * {self.array(self.real_kind())}[i]"

    def condition(self) -> str:
        match self.pick("costly", "costly", "cheap", "data"):
            case "costly":
                return self.pick("v > 0", "h & 4", f"v < {self.constant()}", "v > in->limit")
            case "cheap":
                return self.pick("i % 3 != 1", "i < distance", "m > 2")
        return f"{self.array(self.real)}[i] > 0"

    def perhaps_conditional(self, statement: str, share: float = 0.25) -> str:
        if not self.chance(share):
            return statement
        self.kinds.append("effect: conditional")
        return f"if ({self.condition()}) {{\n{statement}\n}}"

    def inner_loop(self, body: str) -> str:
        """At most 8 trips, in which `k` counts from 0."""
        match self.variant("inner loop", "counted", "counted", "constant", "uncounted"):
            case "counted":
                return f"for (int k = 0; k < m; k++) {{\n{body}\n}}"
            case "constant":
                return f"for (int k = 0; k < {self.pick(2, 3)}; k++) {{\n{body}\n}}"
        return f"for (int k = 0; (h & 255) >> k; k++) {{\n{body}\n}}"

    def perhaps_called(self, statement: str, share: float = 0.25) -> str:
        """The statement, or a call of a new function that holds it."""
        if not self.chance(share * (2 if self.other_files else 1)):
            return statement
        if self.cxx and self.chance(0.3):
            self.kinds.append("callee: lambda")
            return f"[&] {{\n{statement}\n}}();"
        passed = {}
        for name, type_name in self.by_address.items():
            if word(name).search(statement):
                parameter = self.fresh("at")
                statement = word(name).sub(f"(*{parameter})", statement)
                passed[f"{type_name} *{parameter}"] = f"&{name}"
        for name, type_name in self.by_value.items():
            if word(name).search(statement):
                passed[f"{type_name} {name}"] = name
        return (
            f"{self.function('void', ', '.join(passed), statement)}({', '.join(passed.values())});"
        )

    def function(self, result: str, parameters: str, body: str) -> str:
        """Define one, in another file if all that it names is declared there."""
        declared = _OWN_NAME.findall("\n".join(self.declarations))
        is_movable = set(_OWN_NAME.findall(body)) <= set(declared)
        if is_movable and not _LARGE_HEADERS.search(parameters + body) and (file := self.file()):
            return self.exported(result, parameters, body, file)
        name = self.fresh("callee") + "$"
        kept = self.variant("callee", "inlined", "noinline") == "noinline"
        start = f"static {NOINLINE * kept}{result} {name}"
        self.outside.append(f"{start}({parameters or 'void'}) {{\n{body}\n}}")
        return name

    def file(self) -> int:
        """Mostly another one, if the nest may use any."""
        return self.pick(0, *[*range(1, self.other_files + 1)] * 3)

    def place(self, text: str, file: int) -> None:
        (self.elsewhere.setdefault(file, []) if file else self.outside).append(text)

    def exported(self, result: str, parameters: str, body: str, file: int | None = None) -> str:
        """Define a function that every file may call. In the body, `SELF` is its name."""
        name = self.fresh("callee") + "$"
        start = f"{result} {name}({parameters or 'void'})"
        self.declarations.append(f"{start};")
        text = f"{NOINLINE * self.chance(0.5)}{start} {{\n{body.replace('SELF', name)}\n}}"
        self.place(text, self.file() if file is None else file)
        return name

    def shared(self, declarator: str, initial: str = "") -> None:
        """Define a global that every file may use."""
        self.declarations.append(f"extern {declarator};")
        self.place(f"{declarator}{initial and ' = '}{initial};", self.file())

    def effect(self, statement: str) -> None:
        self.effects.append(self.perhaps_called(statement))
