"""Wraps generated nests in functions, each with its own types and its own way of storing arrays."""

from pathlib import Path
from random import Random

from tests.fuzz.affine.nests import FAMILIES, MATRICES, STACKS, VECTORS, Writer

HERE = Path(__file__).parent
# For a matrix named {0} at the address {1}: its declaration, and its element (r, c).
MATRIX_FORMS = [
    ("T (*{0})[stride] = (T (*)[stride]){1};", "{0}[r][c]"),
    ("T (*{0})[WIDEST] = (T (*)[WIDEST]){1};", "{0}[r][c]"),
    ("T *{0} = (T *){1};", "{0}[(long)(r) * stride + (c)]"),
    ("T *{0} = (T *){1};", "{0}[(c) + (long)(r) * WIDEST]"),
    ("T *{0} = (T *){1};", "(*cell({0}, stride, (r), (c)))"),
    ("T **{0} = (T **)rows({1}, stride * sizeof(T));", "{0}[r][c]"),
    (
        "struct {0}_s {{ int pitch; T *cells; }} {0}_o = {{stride, (T *){1}}}, *{0} = &{0}_o;",
        "{0}->cells[(long)(r) * {0}->pitch + (c)]",
    ),
    ("struct {0}_s {{ T v, x; }} (*{0})[WIDEST] = (struct {0}_s (*)[WIDEST]){1};", "{0}[r][c].x"),
]
CXX_FORMS = [
    ("Rows<T> {0}_o({1}, n + 10); auto &{0} = {0}_o.rows;", "{0}[r][c]"),
    ("View<T> {0}({1}, stride);", "{0}((r), (c))"),
    ("View<T> {0}_o({1}, stride); const View<T> *{0} = &{0}_o;", "(*{0})[r][c]"),
]


def function(seed: int, number: int, *, cxx: bool) -> str:
    random = Random(f"{seed} {number}")
    kind = random.choice(["double", "double", "double", "float", "unsigned"])
    writer = Writer(random, real=kind != "unsigned")
    (family,) = random.choices(list(FAMILIES), list(FAMILIES.values()))
    forms = [*MATRIX_FORMS[1:], *CXX_FORMS] if cxx else MATRIX_FORMS
    usual = random.choice(forms)
    lines = [
        f"#define T {kind}",
        f"#define K(x) ((T){'(x)' if writer.real else '(int)((x) * 100)'})",
    ]
    lines += [f"#define larger larger_{kind}", f"#define cell cell_{kind}"]
    lines += [f"void nest{number}(int n, int m, int stride, char **at, double factor) {{"]
    for index, name in enumerate(MATRICES):
        declaration, element = usual if random.random() < 0.7 else random.choice(forms)
        shifted = element.replace("[r]", "[(r) + 3]").replace("[c]", "[(c) + 3]")
        if shifted == element:
            shifted = element.replace("(r)", "((r) + 3)").replace("(c)", "((c) + 3)")
        lines.append("  " + declaration.format(name.lower() * 2, f"at[{index}]"))
        lines.append(f"#define {name}(r, c) {shifted.format(name.lower() * 2)}")
    for index, name in enumerate(VECTORS, len(MATRICES)):
        lines += [f"  T *{name.lower() * 2} = (T *)at[{index}];"]
        lines += [f"#define {name}(r) {name.lower() * 2}[(r) + 3]"]
    for name in STACKS:
        lines += [f"  T *{name.lower()} = (T *)at[{MATRICES.index(name[0])}];"]
        cell = "((long)(t) * stride + ((r) + 3)) * stride + ((c) + 3)"
        lines += [f"#define {name}(t, r, c) {name.lower()}[{cell}]"]
    lines += [
        f"  {writer.counter_type} i, j, k, t;",
        "  T s = 0, kept = 1, w = K(factor), scale = w * w;",
        f"  T *shared_at = (T *)at[{random.choice('35')}];",
        "#define shared (*shared_at)",
        *(f"  {line}" for line in family(writer)),
        "  note(kept);",
        "}",
        *(f"#undef {name}" for name in ("T", "K", "larger", "cell", "shared", *MATRICES, *VECTORS)),
        *(f"#undef {name}" for name in STACKS),
        f"static const Case case{number} = {{{number}, nest{number}, fill_{kind}}};",
    ]
    return "\n".join(lines)


def program(seed: int, numbers: range, *, cxx: bool) -> str:
    """It takes sizes as arguments, and prints a line for each nest."""
    cases = ", ".join(f"&case{number}" for number in numbers)
    return "\n".join(
        [
            (HERE / "harness.h").read_text(),
            *(function(seed, number, cxx=cxx) for number in numbers),
            f"static const Case *const cases[] = {{{cases}, 0}};",
            "int main(int count, char **sizes) { return run(cases, count - 1, sizes + 1); }",
            "",
        ]
    )
