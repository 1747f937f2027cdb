"""What a loop's body does. Each kind is independent unless something is planted in it."""

from collections.abc import Callable

from tests.fuzz.nest import Nest

_INTEGER_TYPES = ("unsigned", "unsigned long", "unsigned char", "unsigned short", "int", "long")


def affine(nest: Nest) -> str:
    subscript = nest.own_subscript()
    old = [f"a[{nest.pick(subscript, subscript, nest.any_subscript())}]"] * nest.pick(0, 1)
    text = f"a[{subscript}] = {nest.value(*old)};"
    if nest.chance(0.25):
        text = f"if ({nest.condition()})\n{text}"
        if nest.chance(0.5):
            text += f"\nelse\n{nest.store()}"
    if nest.chance(0.2):
        text += f"\nc[{nest.own_subscript()}] = {nest.mix(f'a[{subscript}]')};"
    return text


def _inner(nest: Nest, limit: str = "m") -> str:
    counter = f"{nest.pick('int', 'int', 'long', 'unsigned', 'size_t')} j"
    if nest.chance(0.2):
        if "int j = 3;" not in nest.before:
            nest.before.append("int j = 3;")
            nest.show("j", "int")
        counter = "j"
    if nest.chance(0.15):
        return f"for ({counter} = {limit}; j-- > 0;)"
    return f"for ({counter} = 0; j < {limit}; j++)"


def flat(nest: Nest) -> str:
    cells = ("i * m + j", "i * m + j", "i * s + j", "j * n + i", "i * 8 + j", "(i + 1) * s + j + d")
    cell = nest.pick("i * 6 + j", "i + j", "j", "i * m + 2 * j") if nest.planted() else None
    cell = cell or nest.pick(*cells)
    old = nest.pick(cell, cell, cell, f"{cell} + 1", f"{cell} + m", nest.pick(*cells))
    value = nest.value(f"a[{old}]", f"b[{nest.pick(*cells, 'j')}]")
    return f"{_inner(nest)}\na[{cell}] = {value};"


def triangular(nest: Nest) -> str:
    inner = nest.pick("0; j <= i", "0; j < i", "i; j < n", "i + 1; j < n")
    cell = nest.pick("i * n + j", "j * n + i", "i * 41 + j", "i * (i + 1) / 2 + j")
    old = nest.pick(cell, cell, "i * n + j", "j * n + i", "j * n + j")
    return f"for (int j = {inner}; j++)\na[{cell}] = {nest.value(f'a[{old}]')};"


def three_deep(nest: Nest) -> str:
    cell = nest.pick("(i * m + j) * m + k", "i * m + j", "i * m + k", "i * s + j", "j * m + k")
    value = nest.mix("b[i * m + k]", "c[k * m + j]")
    return f"{_inner(nest)}\nfor (int k = 0; k < m; k++)\na[{cell}] += {value};"


def matrix(nest: Nest) -> str:
    """Rows of a fixed length, or in C of a length known at run time."""
    grid, width = nest.fresh("grid"), "8" if nest.cxx else nest.pick("8", "m + 1", "s + 8")
    nest.before.append(f"T (*{grid})[{width}] = (T (*)[{width}])&a[0];")
    old = nest.pick("[i + 1][j]", "[0][j]", "[j][0]") if nest.planted() else "[i][j + 1]"
    return f"{_inner(nest)}\n{grid}[i][j] = {nest.value(grid + old)};"


def row_sum(nest: Nest) -> str:
    total, term = nest.fresh("total"), nest.mix("b[i * m + j]", "c[j]")
    return f"T {total} = 0;\n{_inner(nest)}\n{total} += {term};\n{nest.store(total)}"


def rows(nest: Nest) -> str:
    old = nest.pick("rows[i + 1][j]", "rows[0][j]") if nest.planted() else "rows[i][j]"
    target = nest.pick("rows[i][j]", "rows[i][j]", "a[i * m + j]", "rows[p[i] % ROWS][j]")
    return f"{_inner(nest)}\n{target} = {nest.value(old)};"


def scatter(nest: Nest) -> str:
    cell = nest.pick("p[i]", "p[i]", "p[i] + d", "2 * p[i]", "p[i] + i", "p[n - i]", "p[i] / 2")
    old = nest.pick("a[i]", "a[p[i + 1]]", "a[p[i] + 1]") if nest.planted() else f"a[{cell}]"
    if nest.chance(0.3):
        return f"{_inner(nest)}\na[p[i] * {nest.pick('m', 7, 3)} + j] += {nest.value('b[j]')};"
    guard = f"if ({nest.condition()})\n" * nest.chance(0.2)
    return f"{guard}a[{cell}] = {nest.value(old, _slow_value(nest))};"


def gather(nest: Nest) -> str:
    source = nest.pick("a[p[i]]", "a[p[i] + 41]") if nest.planted() else "b[p[i]]"
    return nest.store(source, _slow_value(nest))


def sparse_rows(nest: Nest) -> str:
    body = nest.pick(
        f"a[i] += {nest.mix('b[k]', 'c[p[k % ROWS]]')};",
        f"a[i] += {nest.mix('b[k]')};",
        f"a[k] = {nest.value('a[k]', _slow_value(nest))};",
    )
    return f"for (int k = p[i]; k {'<=' if nest.planted() else '<'} p[i + 1]; k++)\n{body}"


def bins(nest: Nest) -> str:
    """Each iteration uses the front of its own bin, unless the count is over the bin's capacity."""
    capacity = nest.pick("8", "8", "5", "s")
    count = nest.pick("p[i] % 6", "p[i] & 7", "p[i] % (m + 3)", "p[i] % 9 - 2", "p[i] / 12", "p[i]")
    cell = nest.pick(
        f"{capacity} * i + k", f"{capacity} * i + k", f"{capacity} * (i + 1) - k + 256"
    )
    inner = nest.pick(
        f"for (int k = 0; k < ({count}); k++)",
        f"for (int k = 0; k < ({count}); k++)",
        f"for (long k = 1; k <= ({count}); k += 2)",
        f"for (int k = 0; k < 12; k++)\nif (k < ({count}))",
        f"for (int k = 0; k < ({count}) && k < 10; k++)",
        "for (int k = 0; k < p[i + 1] - p[i]; k++)",
        "for (int k = 0; k < 12 && p[k] != p[i]; k++)",
    )
    old = f"{cell} + {nest.pick(1, 3, capacity)}" if nest.planted() else cell
    if nest.chance(0.4):
        return f"{inner}\na[{cell}] += {nest.mix(_slow_value(nest), 'c[k]')};"
    return f"{inner}\na[{cell}] = {nest.mix(f'a[{old}]', _slow_value(nest))};"


def set_by_inner_loop(nest: Nest) -> str:
    """A scalar is stale in the iterations that skip its writes, which the sizes may rule out."""
    name = nest.variable("T", "t", "1")
    if nest.chance(0.4):
        nest.show(name)
    write = f"{name} = {nest.mix('b[i]')};"
    setting = nest.pick(
        f"{_inner(nest)}\n{write}",
        f"for (int j = i; j < m + d; j++)\n{write}",
        f"for (int j = 0; j < i + d; j++)\n{write}",
        f"if (d > 1)\n{write}\nelse if (m > 3)\n{name} = c[i];",
        f"{_inner(nest)}\nif (j == 2 || {nest.condition()})\n{write}",
        f"for (int j = 0; j < p[i] % 3; j++)\n{write}",
    )
    return f"{setting}\n" + f"if ({nest.condition()})\n" * nest.chance(0.3) + nest.store(name)


def _slow_value(nest: Nest) -> str:
    """Enough work that an inspector is worth its cost."""
    name = nest.fresh("slow") + "$"
    step = "x * 5ul + k" if nest.element.is_integer else "x * (T)0.75 + (T)k"
    nest.outside.append(
        f"static T {name}(T x) {{\nfor (int k = 0; k < 40; k++)\nx = {step};\nreturn x;\n}}"
    )
    return f"{name}(b[i])"


def private_scalar(nest: Nest) -> str:
    name = nest.variable("T", "t", "1")
    if nest.chance(0.7):
        nest.show(name)
    write, use = f"{name} = {nest.value()};", nest.store(name)
    maybe = f"if ({nest.condition()})"
    if nest.planted():
        return nest.pick(
            f"{use}\n{write}", f"{maybe}\n{write}\n{use}", f"{_inner(nest)}\n{write}\n{use}"
        )
    return nest.pick(
        f"{write}\n{use}",
        f"{write}\n{use}",
        f"{maybe} {{\n{write}\n{use}\n}}",
        f"{maybe}\n{write}\nelse\n{name} = {nest.value()};\n{use}",
        f"{maybe}\n{write}",
    )


def last_index(nest: Nest) -> str:
    name = nest.variable("int", "last", nest.pick("-1", "0", "5"))
    nest.show(name, "int")
    return f"if ({nest.condition()})\n{name} = {nest.pick('i', 'i', '1', 'i - 1', 'p[i]')};"


def scratch_array(nest: Nest) -> str:
    size = 200_000 if nest.chance(0.01) else 8
    if inside := size == 8 and nest.chance(0.2):
        name = nest.fresh("work")
    elif size == 8:
        name = "c" if nest.chance(0.15) else nest.array("T", "work", size)
    else:
        name = nest.fresh("large") + "$"
        nest.outside.append(f"static T {name}[{size}];")
    written = read = nest.pick("m", "8")
    maybe = ""
    if not inside and nest.planted():
        written, maybe = nest.pick(
            ("m / 2", ""), ("i % 8", ""), (read, f"if ({nest.condition()})\n")
        )
    return (
        f"T {name}[8];\n" * inside
        + f"{maybe}{_inner(nest, written)}\n{name}[j] = {nest.mix('b[i + j]')};\n"
        + f"{_inner(nest, read)}\na[i] += {nest.mix(f'{name}[{read} - 1 - j]')};"
    )


def _integer_term(nest: Nest) -> str:
    """Of an unsigned type, so that sums and products may wrap."""
    if nest.element.is_integer:
        return nest.value()
    return nest.pick("(p[i] * 2654435761u + 1u)", f"(unsigned)({nest.condition()})")


def reduction(nest: Nest) -> str:
    type_name = nest.pick(*_INTEGER_TYPES)
    name = nest.variable(type_name, "sum", nest.pick("0", "1", "77", "-3"))
    nest.show(name, type_name)
    term, wide = _integer_term(nest), f"(unsigned long){_integer_term(nest)}"
    if nest.planted():
        return nest.pick(
            f"{name} += {wide};\n{nest.store(f'(T){name}')}",
            f"{name} = {name} * 3ul + {term};",
            f"{name} = {wide} - {name};",
            f"{name} += {wide};\n{name} ^= {term};",
            f"if ({name} < 100)\n{name} += p[i];",
            f"{name} = ({name} + {wide}) % 1000;",
            f"{name} = (signed char)({name} + {wide});",
            f"{name} = (long)({name} % 1000 + (p[i] - 40) * 0.37);",
            f"if ({nest.condition()})\n{name} = 0;\nelse\n{name}++;",
        )
    update = nest.pick(
        *(f"{name} {operator}= {wide};" for operator in "++-^|"),
        f"{name} &= {term} | ~(1u << i % 32);",
        f"{name} *= {wide} | 1;",
        f"{name} = {wide} + {name};",
        f"{name} += p[i] - 90;",
        f"{name}++;",
        f"{name} = {name} && p[i] != d;",
        f"{name} = {name} || p[i] == d;",
    )
    return nest.pick("", "", f"if ({nest.condition()})\n", f"{_inner(nest)}\n") + update


def cell_reduction(nest: Nest) -> str:
    """For floating-point cells the order of the operations shows in the result."""
    name = nest.pick("c[0]", "c[d]") if nest.chance(0.3) else nest.variable("T", "sum", "1")
    nest.show(name)
    return f"{name} {nest.pick('+=', '+=', '-=', '*=')} {nest.value()};"


def extremum(nest: Nest) -> str:
    best = nest.variable("T", "best", nest.pick("0", "1", "b[0]"))
    nest.show(best)
    new, beats = nest.read(), nest.pick("<", ">", "<=", ">=")
    forms = [
        f"if ({new} {beats} {best})\n{best} = {new};",
        f"{best} = {new} {beats} {best} ? {new} : {best};",
        f"{best} = {best} {beats} {new} ? {best} : {new};",
    ]
    if nest.cxx:
        forms.append(f"{best} = std::{nest.pick('min', 'max')}({best}, {new});")
    if not nest.element.is_integer:  # never of two zeros, whose order C leaves open
        forms.append(f"{best} = {nest.pick('fmin', 'fmax')}({best}, {new} + 0.125);")
    if nest.planted():
        forms = [
            f"if ({new} {beats} {best})\n{best} = c[i];",
            f"if ({new} {beats} {best}) {{\n{best} = {new};\n{nest.store()}\n}}",
            f"if (!({new} {beats} {best}))\n{best} = {new};",
        ]
    return nest.pick(*forms)


def arg_extremum(nest: Nest) -> str:
    best = nest.variable("T", "best", nest.pick("0", "1", "b[0]"))
    where = nest.variable("long", "where", nest.pick("-1", "0"))
    nest.show(best)
    nest.show(where, "long")
    beats = nest.pick("<", ">", "<=", ">=")
    if nest.chance(0.15):
        return f"if (b[i] {beats} b[{where} < 0 ? 0 : {where}])\n{where} = i;"
    new, inner = nest.pick((nest.read(), ""), ("b[i]", ""), ("b[i * m + j]", f"{_inner(nest)}\n"))
    note = f"{where} {'+=' if nest.planted() else '='} {nest.pick('i', 'i', 'p[i]')};"
    note = f"if ({nest.condition()})\n" * nest.planted() + note
    return f"{inner}if ({new} {beats} {best}) {{\n{best} = {new};\n{note}\n}}"


def histogram(nest: Nest) -> str:
    type_name = nest.pick("unsigned", "int", "long", "unsigned char", "T")
    name = nest.array(type_name, "bins", 256)
    keys = ["p[i]", "p[i] & 7", "i % 5", "p[i] % (m + 1)"]
    cell = f"{name}[{nest.pick(*keys, *['(unsigned char)b[i]'] * 2 * nest.element.is_integer)}]"
    if type_name == "T":
        return f"{cell} += {nest.value()};"
    if nest.planted():
        return nest.pick(
            f"{cell}++;\n{nest.store(f'(T){cell}')}",
            f"{cell}++;\n{name}[i % 3] ^= 5;",
            f"{cell} = {name}[1] + 1;",
            f"{cell} = i;",
        )
    return nest.pick(
        f"{cell}++;",
        f"{cell} {nest.pick('+', '-', '|', '^')}= p[i + 1];",
        f"if (p[i + 1] > {cell})\n{cell} = p[i + 1];",
        f"{_inner(nest)}\n{name}[j] += p[i] * j;",
    )


def induction(nest: Nest) -> str:
    type_name, start = nest.pick(
        ("int", "0"), ("long", "d"), ("size_t", "3"), ("unsigned char", "230")
    )
    name = nest.variable(type_name, "next", start)
    nest.show(name, type_name)
    step = nest.pick(f"{name}++;", f"{name} += 3;", f"{name} += m;", f"{name} += 8;")
    store = f"a[{name}] = {nest.value()};"
    if nest.planted():
        return nest.pick(
            f"if ({nest.condition()}) {{\n{store}\n{step}\n}}", f"{store}\n{name} += p[i] & 3;"
        )
    return nest.pick(
        f"{store}\n{step}", f"{step}\n{store}", f"{_inner(nest)}\na[{name}++] = {nest.value()};"
    )


def pointer_bump(nest: Nest) -> str:
    to, source = nest.fresh("to"), nest.fresh("from")
    start, bump = nest.pick(("0", f"*{to}++"), ("0", f"*++{to}"), ("900", f"*{to}--"))
    nest.before.append(
        f"T *{to} = &a[{start}], *{source} = &{'a[d]' if nest.planted() else 'b[0]'};"
    )
    nest.show(f"{to} - &a[0]", "long")
    prefix = f"if ({nest.condition()})\n" if nest.planted() else nest.pick("", f"{_inner(nest)}\n")
    return f"{prefix}{bump} = {nest.mix(f'*{source}++')};"


def pointer_choice(nest: Nest) -> str:
    name = nest.fresh("either")
    choice = (
        f"{nest.pick(nest.condition(), 'd & 1')} ? &a[0] : &{nest.pick('c[0]', 'a[1]', 'a[64]')}"
    )
    return f"T *{name} = {choice};\n{name}[i] = {nest.value(f'{name}[i]')};"


def records(nest: Nest) -> str:
    """Arrays of structs, whose bit-fields share a word."""
    tag = nest.fresh("record") + "$"
    nest.outside.append(f"struct {tag} {{ unsigned x, y[2], low : 3, high : 29; }};")
    name = nest.array(f"struct {tag}", "items", 48)
    here, next_one, term = f"{name}[i]", f"{name}[i + 1]", _integer_term(nest)
    return nest.pick(
        f"{here}.x += {term};\n{here}.y[i & 1] = {here}.x;",
        f"{here}.x += {next_one}.y[0] + {term};",
        f"{here}.low = {term};\n{here}.high += 3;",
        f"{here}.low = {term};\n{next_one}.high += 3;",
        f"{here} = {next_one};\n{here}.x += {term};",
        f"{name}[i + 1].y[1] = {term};\n{here}.y[0] += {here}.y[p[i] & 1];",
    )


def byte_view(nest: Nest) -> str:
    view = nest.fresh("bytes")
    nest.before.append(f"unsigned char *{view} = (unsigned char *)&{nest.pick('a', 'a', 'b')}[0];")
    cell = (
        f"{view}[{nest.pick('i', 'i * sizeof(T)', 'i * sizeof(T) + 1', '(i + 1) * sizeof(T) - 1')}]"
    )
    return nest.pick(f"{cell} ^= {nest.value()};", nest.store(cell))


def callee(nest: Nest) -> str:
    name, state = nest.fresh("helper") + "$", nest.fresh("state") + "$"
    scale = "3ul" if nest.element.is_integer else "(T)0.3"
    pure = f"T {name}(T x) {{ return x * {scale}; }}"
    by_value, at = nest.store(f"{name}(b[i])"), nest.own_subscript()
    options = [
        (pure, by_value),
        (f"__attribute__((const, noinline)) {pure}", by_value),
        (f"__attribute__((pure)) T {name}(const T *x, int k) {{ return x[k]; }}",
         nest.store(f"{name}(&{nest.pick('a', 'b', 'b')}[0], {nest.any_subscript()})")),
        (f"void {name}(T *x, T y) {{ *x += y * {scale}; }}", f"{name}(&a[{at}], {nest.read()});"),
        (f"void {name}(T *x, int w) {{\nfor (int k = 0; k < w; k++)\nx[k] += x[0] * {scale};\n}}",
         f"{name}(&a[i * {nest.pick('m', 's', 8)}], m);"),
        (f"T {name}(T x, int k) {{ return k ? {name}(x * {scale}, k - 1) : x; }}",
         nest.store(f"{name}(b[i], m)")),
        (f"T {state}[2];\n"
         f"static T {name}(T x) {{\n{state}[0] = x;\nreturn {state}[0] * {scale};\n}}",
         by_value),
        (f"T {state};\nstatic T {name}(void) {{ return {state}; }}",
         f"{state} = {nest.value()};\n{nest.store(f'{name}()')}"),
    ]  # fmt: skip
    if nest.planted():
        options = [
            (f"T {name}(T x) {{\nstatic T kept;\nreturn kept += x * {scale};\n}}", by_value),
            (f"void {name}(T *x) {{ x[1] = x[0] * {scale}; }}", f"{name}(&a[{at}]);"),
            (f"T {name}(T x) {{\nunseen(1);\nreturn x;\n}}", by_value),
            (f"T {name}(unsigned (*f)(unsigned), int k) {{ return f(k) & 63; }}",
             nest.store(f"{name}(unseen, i)")),
            (f"__thread int {state};\nstatic T {name}(T x) {{ return {state} ? x : x * {scale}; }}",
             by_value),
        ]  # fmt: skip
    definition, call = nest.pick(*options)
    nest.outside.append(f"static {definition}")
    if "__thread" in definition:
        nest.before.append(f"{state} = 1;")
    return call


def library_call(nest: Nest) -> str:
    stride = nest.pick("m", "m", "s", "8")
    row, size = f"(void *)&a[i * {stride}]", "m * sizeof(T)"
    copy = nest.fresh("copy")
    calls = [
        f"memset({row}, 0, {size});",
        f"memmove({row}, &{nest.pick('b', 'b', 'a')}[i * {stride} + d], {size});",
        f"T {copy}[8];\nmemcpy((void *){copy}, &b[i], sizeof {copy});\n"
        f"memcpy({row}, {copy}, {size});",
        f"assert(p[i] >= 0 && i <= n);\n{nest.store()}",
        nest.store("(T)abs(p[i] - 50)"),
    ]
    if nest.element.is_ordered and not nest.element.is_integer:
        function = nest.pick("sin", "cos", "exp", "sqrt", "log", "fabs", "floor", "tanh", "sqrtf")
        calls += [nest.store(f"(T){function}({nest.read()})")] * 3
        calls += [nest.store(f"(T){nest.pick('pow', 'atan2', 'hypot')}(b[i], c[i])")]
    return nest.pick(*calls)


def control_flow(nest: Nest) -> str:
    label, store = nest.fresh("skip"), nest.store()
    forms = [
        f"switch (p[i] & 3) {{\ncase 0:\n{store}\nbreak;\ncase 1:\na[i] = 2;\ndefault:\n"
        f"{nest.store('a[i]')}\n}}",
        f"if ({nest.condition()})\ngoto {label};\n{store}\n{label}:;",
        f"{_inner(nest)} {{\nif (p[i + j] & 2)\nbreak;\n{nest.store('b[j]')}\n}}",
        f"for (int left = p[i]; left > 1; left /= 2)\n{nest.store('a[i]')}",
        *[f"if ({nest.condition()})\ncontinue;\n{store}"] * 2 * nest.can_continue,
    ]
    if nest.planted():
        forms = [f"if (p[i] > 60)\n{nest.pick('break', 'return')};\n{store}"]
    return nest.pick(*forms)


def signed_subscripts(nest: Nest) -> str:
    """Negative subscripts, where division truncates and conversions change the sign."""
    middle, k = nest.fresh("middle"), nest.fresh("k")
    nest.before.append(f"T *{middle} = &a[900];")

    def cell() -> str:
        form = nest.pick(
            *("@", "@", "-@", "@ * ((int)s - 3)", "@ - (int)d", "(int)d - @", "~@", "abs(@)"),
            *("@ / 2", "@ % 23", "@ >> 1", "@ / ((int)m + 1)", "@ * (1 << m % 4)", "@ & -2"),
            *("(signed char)(@ * 7)", "(short)(@ * 4096) / 4096", "@ * @", "@ < 0 ? @ : @ - 1"),
            *("@ / 4 * 8 + @ % 4", "(@ + 20) / 8 + (@ + 20) % 8 * (int)s", "(unsigned)@ % 41"),
        )
        return f"{middle}[{form.replace('@', k)}]"

    target = cell()
    return f"int {k} = (int)i - 20;\n{target} = {nest.value(nest.pick(target, target, cell()))};"


def converted_extremum(nest: Nest) -> str:
    """Compared in one type and kept in another."""
    kept, seen = (
        nest.pick("int", "unsigned", "long", "signed char", "unsigned short") for _ in "12"
    )
    best = nest.variable(kept, "best", nest.pick("0", "-1", "9"))
    nest.show(best, kept)
    new = f"({seen})((p[i] - 30) * {nest.pick('1', '1', '37', '50000001L')})"
    beats = f"{nest.pick(new, new, f'-({new} / 2)')} {nest.pick('<', '>', '<=', '>=')} {best}"
    return nest.pick(f"if ({beats})\n{best} = {new};", f"{best} = {beats} ? {new} : {best};")


def coupled_scalars(nest: Nest) -> str:
    """Two variables, each of which looks like a reduction, an induction or a temporary alone."""
    x, y = nest.variable("unsigned", "x", "1"), nest.variable("unsigned", "y", "2")
    nest.show(x, "unsigned")
    nest.show(y, "unsigned")
    maybe = f"if ({nest.condition()})"
    steps = (
        *("@ += p[i];", "@ += 3;", "@ = p[i];", "@ = i;", "@ += i;", "@ -= d;", "@ *= 3;"),
        *("@ += #;", "@ = #;", "@ = # + 1;", "@ = !@;", "@ = 7;", "@ |= 4;", "@ <<= 1;"),
        *(f"{maybe}\n@++;", f"{maybe}\n@ = i;", f"{maybe}\n@ = #;", "if (p[i] > @)\n@ = p[i];"),
        *("if (p[i] > @)\n#++;", "if (!@)\n@ = p[i];", f"{_inner(nest)}\n@++;", nest.store("(T)@")),
    )
    orders = [(x, y), (y, x), *[nest.pick((x, y), (y, x))] * nest.pick(0, 1)]
    return "\n".join(
        nest.pick(*steps).replace("@", one).replace("#", other) for one, other in orders
    )


def private_record(nest: Nest) -> str:
    """A struct or union that is a temporary, if all that is read was written first."""
    tag, name, make = nest.fresh("pair") + "$", nest.fresh("pair"), nest.fresh("make") + "$"
    kind = nest.pick("struct", "struct", "union")
    length = nest.pick(2, 9) + (kind == "union")  # at least the 12 bytes that memset may fill
    nest.outside.append(f"{kind} {tag} {{ unsigned x, y[{length}]; }};")
    nest.outside.append(
        f"static {kind} {tag} {make}(int k) {{\n{kind} {tag} made;\n"
        "memset(&made, k, sizeof made);\nreturn made;\n}"
    )
    nest.before.append(f"{kind} {tag} {name} = {make}(1);")
    parts = (f"{name}.x", f"{name}.y[0]", f"{name}.y[1]", f"{name}.y[i & 1]")
    nest.show(nest.pick(*parts[:3]), "unsigned")
    writes = (
        *[f"{name} = {make}(p[i]);"] * 2,
        *(f"{part} = p[i];" for part in parts),
        f"memset(&{name}, i, {nest.pick('4', '5', '12', 'm')});",
    )
    return f"{nest.pick(*writes)}\n{nest.pick(*writes)}\n{nest.store(f'(T){nest.pick(*parts)}')}"


def scratch_in_parts(nest: Nest) -> str:
    """A work array, of which an iteration may or may not write all that it or later code reads."""
    name, fill = nest.array("T", "work", 16), nest.fresh("fill") + "$"
    nest.outside.append(
        f"static void {fill}(T *x, int w, T y) {{\nfor (int k = 0; k < w; k++)\nx[k] = y;\n}}"
    )
    nest.before.append(f"{name}[3] = {name}[8] = b[1];")
    writes = (
        *(f"{fill}(&{name}[0], {width}, b[i]);" for width in ("8", "m", "m + 1", "i % 9")),
        *(f"memset((void *)&{name}[0], 0, {width} * sizeof(T));" for width in ("16", "m")),
        f"{_inner(nest)}\n{name}[{nest.pick('2 * j', 'j + 1', 'j + m', '7 - j')}] = b[i + j];",
        f"{name}[0] = b[i];\n"
        f"for (int j = 0; j < m; j++)\n{name}[j + 1] = {nest.mix(f'{name}[j]')};",
        f"{name}[{nest.pick('0', 'm', 'p[i] & 7')}] {nest.pick('=', '+=')} {nest.value()};",
        f"if ({nest.condition()})\n{fill}(&{name}[0], 9, c[i]);",
    )
    read = nest.mix(f"{name}[{nest.pick('j', 'j', 'j', 'j + 1', 'm', '0', 'p[i + j] & 7')}]")
    return f"{nest.pick(*writes)}\n{nest.pick(*writes, '')}\n{_inner(nest)}\na[i] += {read};"


def indirect_chain(nest: Nest) -> str:
    """Shapes near those that an inspector knows."""
    loop, cell = nest.pick(
        ("for (int k = 0; k < p[i + 1] - p[i]; k++)\n", "p[i] + k"),
        ("for (int k = p[i]; k < p[i] + m; k++)\n", "k"),
        ("for (int k = p[i + 1]; k > p[i]; k--)\n", nest.pick("k", "k - 1")),
        ("for (int k = p[i]; k < p[i + 2]; k += 2)\n", "k"),
        ("for (int k = 0; k < m; k++)\n", nest.pick("p[i + k % 2]", "i * m + p[k] % (m + 1)")),
        ("for (int k = 0; k < 2; k++)\n", nest.pick("i * 32 + p[k + m]", "p[i] * 2 + k")),
        (
            "",
            nest.pick("p[p[i] % ROWS]", "(unsigned char)(p[i] * 4)", "p[i] + p[i + 1]", "p[i / 2]"),
        ),
    )
    target = f"a[{cell}]"
    return f"{loop}{target} = {nest.value(target, _slow_value(nest))};"


def observed_temporary(nest: Nest) -> str:
    """The loop sees a temporary's address or spelling, which a private copy would change."""
    if nest.chance(0.5):
        name = cell = nest.variable("T", "t", "1")
        write = f"{name} ="
    else:
        name = nest.array("T", "work", 8)
        cell, write = f"{name}[m]", f"for (int j = 0; j < 8; j++)\n{name}[j] ="
    if nest.chance(0.5):
        seen = nest.pick(f"sizeof NAME_OF({name})", f"NAME_OF({name})[0]")
    else:
        home = nest.fresh("home")
        nest.before.append(f"size_t {home} = (size_t)&{cell};")
        seen = nest.pick(f"((size_t)&{cell} == {home})", f"((size_t)&{cell} - {home} < 8)")
    return f"{write} {nest.value()};\n{nest.store(cell, f'(T){seen}')}"


def extremum_of_zeros(nest: Nest) -> str:
    """Which zero `fmin` or `fmax` returns depends on the order of its operands."""
    suffix = nest.element.suffix
    best = nest.variable("T", "best", nest.pick("-0.0", "0.0", "d & 1 ? -0.0 : 0.0"))
    nest.show(best)
    size = f"fabs{suffix}({nest.read()})"
    operands = [best, nest.pick(size, f"-{size}", f"{size} * 0")]
    nest.random.shuffle(operands)
    return f"{best} = {nest.pick('fmin', 'fmax')}{suffix}({', '.join(operands)});"


def closure_argument(nest: Nest) -> str:
    """A template may keep state for each type of lambda, and a copied lambda has a new type."""
    name = nest.fresh("apply") + "$"
    storage = nest.pick("static ", "static ", "")
    nest.outside.append(
        f"template <class F> static T {name}(F f, int k) {{\n{storage}T kept[ROWS] = {{}};\n"
        "T old = kept[k];\nkept[k] = f();\nreturn k & 1 ? old : kept[k];\n}"
    )
    return nest.store(f"{name}([&] {{ return {nest.read()}; }}, i)")


Statement = Callable[[Nest], str]

_FOR_ANY_CELL: tuple[Statement, ...] = (
    *(affine, affine, affine, affine, flat, flat, triangular, three_deep, matrix, row_sum, rows),
    *(scatter, gather, sparse_rows, private_scalar, private_scalar, last_index, scratch_array),
    *(scratch_array, reduction, reduction, cell_reduction, histogram, induction, pointer_bump),
    *(pointer_choice, records, callee, callee, library_call, control_flow),
    *(signed_subscripts, converted_extremum, coupled_scalars, coupled_scalars, private_record),
    *(scratch_in_parts, indirect_chain, observed_temporary, bins, bins, set_by_inner_loop),
)


def choose_statement(nest: Nest) -> Statement:
    ordered = (extremum, *[arg_extremum] * 3) * nest.element.is_ordered
    integer = (byte_view,) * nest.element.is_integer
    real = (extremum_of_zeros,) * (nest.element.is_ordered and not nest.element.is_integer)
    return nest.pick(*_FOR_ANY_CELL, *ordered, *integer, *real, *(closure_argument,) * nest.cxx)
