"""Whole cases that try one kind of guard each.

Unless a dependence is planted, their iterations are independent on every input, so no check may
fail.
"""

from collections.abc import Callable

from tests.fuzz.frames import ENTRY, Framed
from tests.fuzz.nest import Nest

_LOCALS = (
    "T *a = (T *)in->a, *b = (T *)in->b, *c = (T *)in->c;\n"
    "int *p = in->p, n = in->count, m = in->m + 1, s = in->s, d = in->d;"
)
_EACH = "for (int i = 0; i < n; i++)"


def _framed(nest: Nest, types: str, parameters: str, loop: str, call: str, sound: bool) -> Framed:
    """The kernel has external linkage, so the analysis knows nothing of its arguments."""
    kernel = "\n".join([f"void kernel$({parameters}) {{", *nest.before, loop, "}"])
    text = f"{types}\n{kernel}\n{ENTRY} {{\n{_LOCALS}\n{call}\n}}"
    return Framed(text, apart=sound, passes_guard=sound)


def _either(nest: Nest, test: str, then: str, otherwise: str) -> str:
    """Statements that run one of two, by an invariant test."""
    return nest.pick(
        f"if ({test}) {{\n{then}\n}} else {{\n{otherwise}\n}}",
        f"switch ({test} ? 3 : 5) {{\ncase 3: {{\n{then}\n}} break;\n"
        f"default: {{\n{otherwise}\n}}\n}}",
        f"if (!({test})) {{\n{otherwise}\n}}\nif ({test}) {{\n{then}\n}}",
    )


def two_sides(nest: Nest) -> Framed:
    """The side that is not taken has a null pointer, or sizes and arrays that would conflict."""
    sound = nest.chance(0.6)
    test = nest.pick("mode", "mode == 1", "flags[0]", "flags[0] > 0")

    def chosen(field: str) -> str:
        return f"({test} ? x->{field} : y->{field})"

    def row(side: str) -> str:
        cell = f"out[i * {side}->stride + j]"
        header = f"for (int j = 0; j < {side}->width; j{nest.pick('++', f' += {side}_step')})"
        return f"{header}\n{cell} = {nest.mix(cell, f'{side}->cells[i + j]')};"

    columns, value = f"for (int j = 0; j < {chosen('width')}; j++)", f"{chosen('cells')}[j]"
    across = f"out[{test} ? i * x->stride + j : j * n + i]"
    body = nest.pick(
        _either(nest, test, row("x"), row("y")),
        f"{columns}\nout[i * {chosen('stride')} + j] = {nest.mix(value)};",
        f"{columns} {{\n*out = {nest.mix('*out', value)};\nout++;\n}}",
        f"{columns}\n{across} = {nest.mix(value)};",
        "int width = 0;\nT *from = 0;\n"
        + _either(nest, test, *(f"width = {it}->width;\nfrom = {it}->cells;" for it in "xy"))
        + f"\nfor (int j = 0; j < width; j++)\nout[i * width + j] = {nest.mix('from[j]')};",
        f"for (int j = 0; j < ({chosen('width')} < n ? {chosen('width')} : n); j++)\n"
        f"out[i * {chosen('stride')} + j] = {nest.mix(value)};",
    )
    taken = "{b, m, m}" if sound else nest.pick("{b, m, s}", "{a + d, m, m}", "{b, m, m}")
    call = (
        f"struct side$ taken = {taken}, other = {{a + 1, 100000, 0}};\n"
        f"struct side$ *unused = {nest.pick('0', '&other')};\nint mode = s & 1;\n"
        "kernel$(a, n, mode, &mode, mode ? &taken : unused, mode ? unused : &taken, mode, !mode);"
    )
    parameters = (
        "T *out, int n, int mode, int *flags, struct side$ *x, struct side$ *y,"
        " int x_step, int y_step"
    )
    types = "struct side$ { T *cells; int width, stride; };"
    return _framed(nest, types, parameters, f"{_EACH} {{\n{body}\n}}", call, sound)


def remainder_bound(nest: Nest) -> Framed:
    """A count or a subscript of the form `least + x % (most - least)`."""
    sound = nest.chance(0.6)
    drawn = nest.pick("(unsigned)p[i]", "(i * 2654435761u ^ 77)", "p[i]")
    count = f"int count = least + {drawn} % (most - least);"
    body = nest.pick(
        f"for (int j = 0; j < count; j++)\nout[i * stride + j] = {nest.mix('from[j]')};",
        f"out[i] = {nest.mix('from[count]')};",
        f"T sum = 0;\nfor (int j = 0; j < count; j++)\nsum = {nest.mix('sum', 'from[j]')};\n"
        "out[i] = sum;",
    )
    rest = "b, m + 2" if sound else nest.pick("b, s", "a - m, m + 2", "a - m - 2 + d % 2, m + 2")
    parameters = "T *out, int n, int *p, int least, int most, T *from, int stride"
    call = f"kernel$(a, n, p, 2, m + 2, {rest});"
    return _framed(nest, "", parameters, f"{_EACH} {{\n{count}\n{body}\n}}", call, sound)


def in_place(nest: Nest) -> Framed:
    """A grid that is both the input and the output."""
    sound = nest.chance(0.6)
    at = nest.pick("i * plane + j * pencil + k", "(i * 2 + j) * pencil + k")
    read = at if sound else nest.pick(at, f"{at} + plane", f"{at} + 1", "j * pencil + k")
    loop = (
        f"{_EACH}\nfor (int j = 0; j < 2; j++)\nfor (int k = 0; k < m; k++)\n"
        f"out[{at}] = {nest.mix(f'from[{read}]', f'other[{at}]')};"
    )
    rest = "a, m, 2 * m" if sound else nest.pick("a, m, 2 * m", "a + d % 3, m, 2 * m", "a, s, m")
    parameters = "T *out, T *other, int n, int m, T *from, int pencil, int plane"
    return _framed(nest, "", parameters, loop, f"kernel$(a, d & 1 ? a : c, n, m, {rest});", sound)


def boxes(nest: Nest) -> Framed:
    """Each iteration has a box with sizes and grids of its own, and may sweep to and fro."""
    sound = nest.chance(0.6)
    cell = "j * pencil + k"
    sweep = (
        "for (int j = 0; j < box[i].rows; j++)\nfor (int k = 0; k < width; k++)\n"
        f"to[{cell}] = {nest.mix(f'from[{cell}]', f'from[{cell} + 1]')};"
    )
    to_and_fro = (
        "for (int t = 0; t < box[i].sweeps; t++) {\nT *to, *from;\n"
        "if (t & 1) {\nto = box[i].grids[1];\nfrom = box[i].grids[0];\n} else {\n"
        f"to = box[i].grids[0];\nfrom = box[i].grids[1];\n}}\n{sweep}\n}}"
    )
    body = nest.pick(f"T *to = box[i].grids[0], *from = box[i].grids[1];\n{sweep}", to_and_fro)
    spacing = "(2 * m + 1)" if sound else nest.pick("(2 * m + 1)", "(2 * m - d % 2)", "s")
    call = (
        "static struct box$ box[ROWS];\nint made = 0;\nwhile (made < n) {\n"
        f"struct box$ one = {{{{a + made * {spacing}, b + made * {spacing}}},"
        " p[made] % 3, m - (made & 1), m, p[made] % 4};\nbox[made++] = one;\n}\nkernel$(box, n);"
    )
    loop = f"{_EACH} {{\nint width = box[i].width, pencil = box[i].pencil;\n{body}\n}}"
    types = "struct box$ { T *grids[2]; int rows, width, pencil, sweeps; };"
    return _framed(nest, types, "struct box$ *box, int n", loop, call, sound)


def choose_guard(nest: Nest) -> Callable[[Nest], Framed]:
    return nest.pick(*[two_sides] * 3, remainder_bound, in_place, boxes)
