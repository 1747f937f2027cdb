"""The function around a loop: how it reaches its arrays and sizes.

Each frame ends in `static void case$(const struct input *in)`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tests.fuzz.nest import Nest

ENTRY = "static void case$(const struct input *in)"
_ARRAYS = ("a", "b", "c")


@dataclass(frozen=True, slots=True)
class Framed:
    """With `apart`, the text is defined only if the input's arrays do not overlap.

    With `passes_guard`, its iterations are independent on every input, and a guard must see that.
    """

    text: str
    apart: bool = False
    passes_guard: bool = False


@dataclass(frozen=True, slots=True)
class _Value:
    type: str
    name: str
    source: str


Frame = Callable[[Nest, str], Framed]


def choose_frame(nest: Nest) -> Frame:
    for_c = (*[_parameters] * 4, _restricted, _constants, _fields, _globals, _own_arrays)
    for_cxx = (_parameters, _fields, _method, _method, _lambda, _lambda, _template, _containers)
    return nest.pick(*(*for_cxx, _containers, _spans) if nest.cxx else for_c)


def _values(nest: Nest) -> list[_Value]:
    return [
        *(_Value("T *", name, f"(T *)in->{name}") for name in _ARRAYS),
        _Value("T **", "rows", "(T **)in->rows"),
        _Value("const int *", "p", "in->p"),
        _Value(f"{nest.size_type} ", "n", "in->n" if nest.negative_n else "in->count"),
        *(_Value(f"{nest.size_type} ", name, f"in->{name}") for name in "msd"),
    ]


def _body(nest: Nest, loop: str) -> str:
    return "\n".join([*nest.before, loop, *nest.after])


def _renamed(text: str, names: Mapping[str, str]) -> str:
    return re.sub(r"\b\w+\b", lambda word: names.get(word[0], word[0]), text)


def _declared(values: list[_Value]) -> str:
    return "\n".join(f"{value.type}{value.name} = {value.source};" for value in values)


def _called(nest: Nest, body: str, values: list[_Value], first: str = "", last: str = "") -> str:
    linkage = nest.pick("", "static ", "static __attribute__((noinline)) ")
    parameters = ", ".join(value.type + value.name for value in values)
    call = f"kernel$({', '.join(value.source for value in values)});"
    entry = "\n".join(filter(None, [first, call, last]))
    return f"{linkage}void kernel$({parameters}) {{\n{body}\n}}\n{ENTRY} {{\n{entry}\n}}"


def _with_arrays(nest: Nest, type_name: str, source: str) -> list[_Value]:
    """The usual values, but for the arrays' type and source, in which `@` is the array's name."""
    arrays = [_Value(type_name, name, source.replace("@", name)) for name in _ARRAYS]
    return arrays + _values(nest)[len(_ARRAYS) :]


def _parameters(nest: Nest, loop: str) -> Framed:
    return Framed(_called(nest, _body(nest, loop), _values(nest)))


def _restricted(nest: Nest, loop: str) -> Framed:
    values = _with_arrays(nest, "T *restrict ", "in->@")
    return Framed(_called(nest, _body(nest, loop), values), apart=True)


def _constants(nest: Nest, loop: str) -> Framed:
    sizes = {
        "n": nest.pick("40", "33", "2"),
        "m": nest.pick("7", "4"),
        "d": nest.pick("0", "1", "40"),
    }
    if nest.chance(0.5):
        return Framed(_called(nest, _renamed(_body(nest, loop), sizes), _values(nest)))
    values = [_Value(v.type, v.name, sizes.get(v.name, v.source)) for v in _values(nest)]
    return Framed(_called(nest, _body(nest, loop), values))


def _members(nest: Nest) -> tuple[str, str]:
    """A struct's fields, and an initialiser for them."""
    values = _values(nest)
    sources = ", ".join(f"({value.type.strip()}){value.source}" for value in values)
    return "\n".join(f"{value.type}{value.name};" for value in values), f"{{{sources}}}"


def _fields(nest: Nest, loop: str) -> Framed:
    fields, initialiser = _members(nest)
    body = _renamed(_body(nest, loop), {v.name: f"job->{v.name}" for v in _values(nest)})
    job = _Value("struct job$ *", "job", "&job")
    call = _called(nest, body, [job], f"struct job$ job = {initialiser};")
    return Framed(f"struct job$ {{\n{fields}\n}};\n{call}")


def _globals(nest: Nest, loop: str) -> Framed:
    values, linkage = _values(nest), nest.pick("", "static ")
    body = _renamed(_body(nest, loop), {value.name: f"{value.name}$" for value in values})
    definitions = "\n".join(f"{linkage}{value.type}{value.name}$;" for value in values)
    settings = "\n".join(f"{value.name}$ = {value.source};" for value in values)
    return Framed(f"{definitions}\n{ENTRY} {{\n{settings}\n{body}\n}}")


def _own_arrays(nest: Nest, loop: str) -> Framed:
    arrays = "T a$[LENGTH], b$[LENGTH], c$[LENGTH];"
    outside, inside = nest.pick((f"static {arrays}", ""), (arrays, ""), ("", arrays))
    lines = [
        f"{outside}\n{ENTRY} {{\n{inside}",
        *(f"memcpy({name}$, in->{name}, sizeof {name}$);" for name in _ARRAYS),
        _declared(_values(nest)[len(_ARRAYS) :]),
        _renamed(_body(nest, loop), {name: f"{name}$" for name in _ARRAYS}),
        "show_cells(a$, sizeof a$);\nshow_cells(c$, sizeof c$);\n}",
    ]
    return Framed("\n".join(lines))


def _method(nest: Nest, loop: str) -> Framed:
    fields, initialiser = _members(nest)
    method = f"void run() {nest.pick('', 'const ', 'noexcept ')}{{\n{_body(nest, loop)}\n}}"
    return Framed(
        f"struct Job$ {{\n{fields}\n{method}\n}};\n"
        f"{ENTRY} {{\nJob$ job{initialiser};\njob.run();\n}}"
    )


def _lambda(nest: Nest, loop: str) -> Framed:
    if nest.chance(0.5):
        body = _body(nest, f"auto run = [&] {{\n{loop}\n}};\nrun();")
    else:
        body = f"auto run = [=]({nest.pick('int', 'auto')}) {{\n{_body(nest, loop)}\n}};\nrun(0);"
    return Framed(f"{ENTRY} {{\n{_declared(_values(nest))}\n{body}\n}}")


def _template(nest: Nest, loop: str) -> Framed:
    """The distance is a template argument, so one instance may be independent and one not."""
    values = [value for value in _values(nest) if value.name != "d"]
    parameters = ", ".join(value.type + value.name for value in values)
    arguments = ", ".join(value.source for value in values)
    kernel = _renamed(f"void kernel$({parameters}) {{\n{_body(nest, loop)}\n}}", {"T": "Cell"})
    calls = "\n".join(f"kernel$<T, {d}>({arguments});" for d in (0, nest.pick(1, 2, 48)))
    return Framed(f"template <class Cell, int d>\n{kernel}\n{ENTRY} {{\n{calls}\n}}")


def _containers(nest: Nest, loop: str) -> Framed:
    container, size = nest.pick(
        *[(nest.vector("T"), "(LENGTH)")] * 2, ("std::array<T, LENGTH>", "")
    )
    first = "\n".join(
        f"{container} {name}{size};\nmemcpy((void *){name}.data(), in->{name}, LENGTH * sizeof(T));"
        for name in _ARRAYS
    )
    last = "\n".join(f"show_cells({name}.data(), LENGTH * sizeof(T));" for name in "ac")
    values = _with_arrays(nest, f"{container} &", "in->@ == in->a ? a : @")
    return Framed(_called(nest, _body(nest, loop), values, first, last))


def _spans(nest: Nest, loop: str) -> Framed:
    values = _with_arrays(nest, "std::span<T> ", "{(T *)in->@, LENGTH}")
    return Framed(_called(nest, _body(nest, loop), values))
