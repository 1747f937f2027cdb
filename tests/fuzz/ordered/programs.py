"""Puts features together into cases."""

import re
from collections.abc import Callable
from random import Random

from tests.fuzz.ordered import callees, effects, exits, heads, output, traps
from tests.fuzz.ordered.headers import MARK, wrap_in_loop
from tests.fuzz.ordered.nest import DOUBLE, EXTENDED, FLOAT, RECORD, SIZES, TYPES, Nest, word
from tests.fuzz.programs import Case, Program, finish_text

_FEATURES = (*effects.ORDERED, *output.OUTPUT, *heads.HEADS, *exits.COLD_PATHS)
_CXX_FEATURES = (*_FEATURES, *effects.CXX_ORDERED, *output.CXX_OUTPUT, *heads.CXX_HEADS)
_EXTRAS = ((exits.skip, 0.06), (traps.errors, 0.08), (traps.dependence, 0.08))
_INNER_LOOP = re.compile(rf"^(?=for |while |do )(?!.*{MARK})", re.M)
_HANDLERS = """catch (int thrown) {
show_integer(thrown);
} catch (long thrown) {
show_integer(~thrown);
} catch (const std::exception &thrown) {
show_bytes(thrown.what(), strlen(thrown.what()));
}"""


def generate_program(seed: int, numbers: range, *, cxx: bool) -> Program:
    return Program([_generate_case(seed, number, cxx=cxx) for number in numbers], cxx)


def _generate_case(seed: int, number: int, *, cxx: bool) -> Case:
    random = Random(f"ordered {seed}:{number}")
    nest = Nest(random, cxx, random.choice((*[DOUBLE] * 7, FLOAT, FLOAT, EXTENDED)))
    _add_features(nest)
    text = re.sub(r"\bT\b", TYPES[nest.real], _function(nest, wrap_in_loop(nest, _body(nest))))
    if nest.chance(
        0.85
    ):  # Plans for inner loops take time to compile, and compete with the nest's.
        text = _INNER_LOOP.sub('_Pragma("pcc serial")\n', text)
    kinds = tuple(dict.fromkeys(nest.kinds))
    traits = f'"{"".join(nest.arrays)}", {" | ".join(sorted(nest.traits)) or 0}'
    return Case(number, kinds, finish_text(number, kinds, text), traits, mark=MARK)


def _add_features(nest: Nest) -> None:
    def add(feature: Callable[..., None], **options: bool) -> None:
        nest.kinds.append(feature.__name__)
        feature(nest, **options)

    count = nest.pick(1, 1, 1, 1, 2, 2, 2, 3)
    if nest.chance(0.12):
        add(traps.poison)
        add(exits.leave, sure=True)
        count -= 1
    for _ in range(count):
        add(nest.pick(*(_CXX_FEATURES if nest.cxx else _FEATURES)))
    if nest.chance(0.2):
        add(nest.pick(*callees.CALLEES))
    for feature, share in _EXTRAS:
        if nest.chance(share):
            add(feature)
    if nest.chance(0.3):
        add(nest.pick(*effects.UNORDERED))
    while not any(re.search(r"\b[vh]\b", effect) for effect in nest.effects):
        add(nest.pick(*effects.UNORDERED))


def _costly(nest: Nest) -> str:
    """Statements that compute `v` from `x`."""
    bounded = f"x / ({nest.constant(0.3, 0.6)} + x * x)"
    match nest.variant("costly", *["formula"] * 3, *["libm", "callee"] * 2, "counted", "uncounted"):
        case "formula":
            return f"T v = {bounded};"
        case "libm":
            return f"T v = {nest.pick('sin', 'cos', 'tanh')}{'f' * (nest.real == FLOAT)}(x * 3);"
        case "callee":
            return f"T v = {nest.function('T', 'T x', f'return {bounded};')}(x);"
        case "counted":
            return f"T v = {bounded};\nfor (int k = 0; k < m; k++)\nv = {nest.constant()} - v * v;"
    return f"T v = {bounded};\nwhile (v > 0.4f)\nv = v * v - {nest.constant()};"


def _body(nest: Nest) -> str:
    subscript = nest.pick("i", "i", "i", "i + 1", "2 * i")
    data = nest.array(RECORD if (in_record := nest.chance(0.1)) else nest.real, 2)
    terms = [f"{data}[{subscript}]{'.x' * in_record}", *nest.terms]
    late = nest.random.sample(nest.effects, len(nest.effects))
    for skip in nest.skips:
        first = late.index(nest.stopping) + 1 if nest.stopping else 0
        late.insert(nest.random.randint(first, len(late)), skip)
    if word("h").search("\n".join(late)):
        late.insert(0, "unsigned h = (int)(v * 1000000);")
    return "\n".join([*nest.early, f"T x = {' + '.join(terms)};", _costly(nest), *late])


def _function(nest: Nest, loop: str) -> str:
    after = "\n".join(nest.after)
    loop = loop.replace(exits.AFTER, after)
    if f"goto {exits.LABEL};" in loop:
        loop += f"\nshow_integer(1);\n{exits.LABEL}:;"
    if nest.catches:
        numbers = [name for name in nest.by_address if name.startswith(("sum", "count", "hash"))]
        if numbers:
            nest.kinds.append("destructor: around the loop")
            loop = f"Witness<{nest.by_address[numbers[0]]}> witness = {{{numbers[0]}}};\n{loop}"
        loop = f"try {{\n{loop}\n}} {_HANDLERS}"
    text = "\n".join([*nest.before, loop, after])
    sizes = [f"int {name} = in->{name};" for name in SIZES if word(name).search(text)]
    start = "long case$(const struct input *in) {"
    return "\n".join([*nest.outside, start, *sizes, text, "return -1;", "}"])
