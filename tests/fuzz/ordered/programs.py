"""Puts features together into cases."""

import re
from collections.abc import Callable, Sequence
from random import Random

from tests.fuzz.ordered import (
    allocation,
    callees,
    calls,
    containers,
    effects,
    exits,
    files,
    heads,
    libraries,
    output,
    reads,
    regular,
    scratch_space,
    traps,
)
from tests.fuzz.ordered.headers import MARK, wrap_in_loop
from tests.fuzz.ordered.nest import DOUBLE, EXTENDED, FLOAT, RECORD, SIZES, TYPES, Nest, word
from tests.fuzz.ordered.project import Layout, Project, choose_layout
from tests.fuzz.programs import Case, finish_text

Feature = Callable[[Nest], object]

# Whether nests with a whole-program feature count among those of which a third must get threads.
WHOLE_PROGRAM_EXPECTS_THREADS = True

_FEATURES = (*effects.ORDERED, *output.OUTPUT, *heads.HEADS, *exits.COLD_PATHS)
_CXX_FEATURES = (*effects.CXX_ORDERED, *output.CXX_OUTPUT, *heads.CXX_HEADS)
_WHOLE_PROGRAM = (
    *files.FILES,
    *allocation.ALLOCATION,
    *calls.CALLS,
    *scratch_space.SCRATCH,
    *reads.READS,
    *libraries.LIBRARIES,
)
_CXX_WHOLE_PROGRAM = (
    *containers.CONTAINERS,
    *calls.CXX_CALLS,
    *scratch_space.CXX_SCRATCH,
    *reads.CXX_READS,
)
_CXX_ONLY = {*_CXX_FEATURES, *_CXX_WHOLE_PROGRAM}
_FAILING = {allocation.failed_allocation, containers.failed_container}
_EXTRAS = ((exits.skip, 0.06), (traps.errors, 0.08), (traps.dependence, 0.08))


def _name_features() -> dict[str, list[Feature]]:
    named = {"whole-program": [*_WHOLE_PROGRAM, *_CXX_WHOLE_PROGRAM]}
    for feature in (
        *named["whole-program"],
        *_FEATURES,
        *_CXX_FEATURES,
        *callees.CALLEES,
        regular.transform,
    ):
        for name in (feature.__module__.rpartition(".")[2], feature.__name__):
            named.setdefault(name, []).append(feature)
    return named


FEATURES = _name_features()  # by their own names, and by those of their modules
_INNER_LOOP = re.compile(rf"^(?=for |while |do )(?!.*{MARK})", re.M)
_HANDLERS = """catch (int thrown) {
show_integer(thrown);
} catch (long thrown) {
show_integer(~thrown);
} catch (const std::exception &thrown) {
show_bytes(thrown.what(), strlen(thrown.what()));
}"""


def needs_cxx(features: Sequence[str]) -> bool:
    return bool(features) and all(_CXX_ONLY.issuperset(FEATURES[name]) for name in features)


def generate_program(
    seed: int, numbers: range, *, cxx: bool, features: Sequence[str] = ()
) -> Project:
    """Each case has one of `features`, if any are given."""
    layout = choose_layout(Random(f"layout {seed}:{numbers.start}"), cxx=cxx)
    wanted = _in_language([one for name in features for one in FEATURES[name]], cxx=cxx)
    cases = [_generate_case(seed, number, layout, wanted, cxx=cxx) for number in numbers]
    return Project(cases, cxx, layout)


def _in_language(features: Sequence[Feature], *, cxx: bool) -> list[Feature]:
    return [feature for feature in features if cxx or feature not in _CXX_ONLY]


def _generate_case(
    seed: int, number: int, layout: Layout, wanted: Sequence[Feature], *, cxx: bool
) -> Case:
    random = Random(f"ordered {seed}:{number}")
    nest = Nest(random, cxx, random.choice((*[DOUBLE] * 7, FLOAT, FLOAT, EXTENDED)))
    whole = _in_language(FEATURES["whole-program"], cxx=cxx)
    first = [nest.pick(*(wanted or whole))] if wanted or nest.chance(0.5) else []
    if not wanted and nest.chance(0.06):
        first = [regular.transform]
    is_whole = any(feature in whole for feature in first)
    if is_whole and nest.chance(0.12):
        first.append(nest.pick(*whole))
    if is_whole and (nest.chance(0.6) or not set(first).isdisjoint(files.FILES)):
        nest.other_files = len(layout.parts)
    body = regular.transform(nest) if regular.transform in first else _body_with(nest, first)
    # Plans for inner loops take time to compile, and compete with the nest's. They also keep
    # allocations that clang may leave out, which shows if those are logged or fail.
    may_show = layout.allocator or not _FAILING.isdisjoint(first)
    texts = _texts(nest, body, serial_inside=bool(may_show) or nest.chance(0.85))
    nest.kinds += layout.kinds(texts.keys() - {0})
    kinds = tuple(dict.fromkeys(nest.kinds))
    texts = {file: finish_text(number, () if file else kinds, text) for file, text in texts.items()}
    return Case(
        number,
        kinds,
        texts.pop(0),
        traits=f'"{"".join(nest.arrays)}", {" | ".join(sorted(nest.traits)) or 0}',
        mark=MARK,
        elsewhere=texts,
        expects_threads=not layout.allocator and (WHOLE_PROGRAM_EXPECTS_THREADS or not is_whole),
    )


def _texts(nest: Nest, body: str, *, serial_inside: bool) -> dict[int, str]:
    """What each file holds of the nest."""
    function = _function(nest, wrap_in_loop(nest, body))
    pragma = '_Pragma("pcc serial")\n' * serial_inside
    texts = {}
    for file, pieces in {0: [*nest.outside, function], **nest.elsewhere}.items():
        text = re.sub(r"\bT\b", TYPES[nest.real], "\n".join([*nest.declarations, *pieces]))
        texts[file] = _INNER_LOOP.sub(pragma, text)
    return texts


def _add_features(nest: Nest, first: Sequence[Feature]) -> None:
    def add(feature: Callable[..., None], **options: bool) -> None:
        nest.kinds.append(feature.__name__)
        feature(nest, **options)

    for feature in first:
        add(feature)
    count = nest.pick(0, 1, 1, 1, 2) if first else nest.pick(1, 1, 1, 1, 2, 2, 2, 3)
    if nest.chance(0.12):
        add(traps.poison)
        add(exits.leave, sure=True)
        count -= 1
    for _ in range(count):
        add(nest.pick(*_FEATURES, *_CXX_FEATURES * nest.cxx))
    if nest.chance(0.05 if first else 0.2):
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


def _body_with(nest: Nest, first: Sequence[Feature]) -> str:
    _add_features(nest, first)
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
    return "\n".join([start, *sizes, text, "return -1;", "}"])
