"""Whole cases that do not break into header, statements and frame."""

from collections.abc import Callable

from tests.fuzz.frames import ENTRY, Framed
from tests.fuzz.nest import DOUBLE, INTEGERS, Nest

_LOCALS = (
    "T *a = (T *)in->a, *b = (T *)in->b, *c = (T *)in->c;\n"
    "int *p = in->p, n = in->count, d = in->d;"
)
_EACH = "for (int i = 0; i < n; i++)"


def _entry(nest: Nest, *lines: str, name: str = ENTRY) -> str:
    return "\n".join([f"{name} {{", _LOCALS, *nest.before, *lines, *nest.after, "}"])


def loaded_bound(nest: Nest) -> Framed:
    """The loop may write its own bound."""
    nest.element = INTEGERS[1]
    return Framed(
        _entry(
            nest,
            f"int *end = &{nest.pick('b[0]', 'b[d]', 'a[d]')};\n*end = n;",
            f"for (int i = 0; i < *end; i++)\na[i] = {nest.mix('c[i]')} % 41;",
        )
    )


def rewritten_indices(nest: Nest) -> Framed:
    """The loop may write its own index array, after an inspector has seen it."""
    nest.element = INTEGERS[1]
    return Framed(
        _entry(
            nest,
            "memcpy(b, p, ROWS * sizeof(int));",
            f"{_EACH} {{\nunsigned x = c[i];\nfor (int k = 0; k < 40; k++)\nx = x * 5 + k;",
            nest.pick("a[b[i]] = x % 64;", "a[i] = (x + c[b[i]]) % 64;") + "\n}",
        )
    )


def absent_data(nest: Nest) -> Framed:
    """A guard must not read through a pointer that the serial loop leaves alone."""
    unused, prefix = nest.pick(
        ("n == 0", ""), ("d == 0", "if (d)\n"), ("d == 0", "for (int j = 0; j < d % 4; j++)\n")
    )
    cell = nest.pick("i", "i + box->offset", "box->indices[i]")
    return Framed(
        "struct box$ { T *cells; int *indices, offset; };\n"
        + _entry(
            nest,
            f"struct box$ full = {{a, p, d}}, *box = {unused} ? 0 : &full;",
            f"{_EACH} {{\nc[i] = {nest.mix('b[i]')};",
            f"{prefix}box->cells[{cell}] += {nest.mix('b[i]')};\n}}",
        )
    )


def shared_counter(nest: Nest) -> Framed:
    """A callee sees the loop's counter or its sum, through a global or a pointer."""
    globals_, locals_ = nest.pick(("static int i$, sum$;", "sum$ = 0;"), ("", "int i$, sum$ = 0;"))
    effect = nest.pick("*sum += *i;", "*sum += 1;", "*sum = *i;", "*i += *i & 1;", "")
    seen = nest.pick("*i", "*i", "*sum")
    arguments = nest.pick("&i$, &sum$", "at, &sum$", "at, total")
    return Framed(
        f"{globals_}\nstatic int look$(int *i, int *sum) {{\n{effect}\nreturn {seen};\n}}\n"
        + _entry(
            nest,
            f"{locals_}\nint *at = &i$, *total = &sum$;\nfor (i$ = 0; i$ < n; i$++) {{",
            f"T seen = (T)look$({arguments});\na[i$] = {nest.mix('b[i$]', 'seen')};\n}}",
            "show_integer(i$);\nshow_integer(sum$);",
        )
    )


def two_names(nest: Nest) -> Framed:
    """A global that the loop reaches both by name and through an argument."""
    body = nest.pick(
        f"to[i + 1] = {nest.mix('table$[i]')};",
        f"table$[i] = {nest.mix('to[d]')};",
        f"table$[0] = b[i];\na[i] = {nest.mix('to[0]')};",
        f"to[0] = b[i];\ntable$[1] = c[i];\na[i] = {nest.mix('table$[0]', 'to[1]')};",
    )
    name = "static void kernel$(const struct input *in, T *to)"
    return Framed(
        f"static T table$[128];\n{_entry(nest, _EACH + ' {', body, '}', name=name)}\n"
        f"{ENTRY} {{\nkernel$(in, {nest.pick('table$', 'in->m & 1 ? table$ + 1 : (T *)in->c')});\n"
        "show_cells(table$, sizeof table$);\n}"
    )


def swapped_buffers(nest: Nest) -> Framed:
    """A stencil whose arrays trade places between sweeps, or within one."""
    swap = "T *was = a;\na = b;\nb = was;"
    inside, between = (swap, "") if nest.planted() else ("", swap)
    sweep = f"{_EACH} {{\na[i + 1] = {nest.mix('b[i]', 'b[i + 2]')};\n{inside}\n}}"
    return Framed(_entry(nest, f"for (int t = 0; t < 3; t++) {{\n{sweep}\n{between}\n}}"))


def error_number(nest: Nest) -> Framed:
    nest.element = DOUBLE
    call = nest.pick("log(b[i] + 1.5)", "sqrt(b[i] + 1.8)", "exp(b[i] * 400) + acos(c[i] * 0.52)")
    inside = "\nc[i] = errno;" * nest.planted()
    return Framed(
        _entry(
            nest, "errno = d;", f"{_EACH} {{\na[i] = {call};{inside}\n}}", "show_integer(errno);"
        )
    )


def floating_point_state(nest: Nest) -> Framed:
    """In a function of its own, so that clang cannot move the division past the calls."""
    nest.element = DOUBLE
    kernel = "__attribute__((noinline)) void kernel$(const struct input *in)"
    mode = nest.pick("FE_UPWARD", "FE_DOWNWARD", "FE_TOWARDZERO", "FE_TONEAREST")
    return Framed(
        _entry(nest, f"{_EACH}\na[i] = b[i] / (i - d);", name=kernel)
        + f"\n{ENTRY} {{\nfesetround({mode});\nfeclearexcept(FE_ALL_EXCEPT);\nkernel$(in);\n"
        + "show_integer(fetestexcept(FE_DIVBYZERO));\nfesetround(FE_TONEAREST);\n}"
    )


def own_concurrency(nest: Nest) -> Framed:
    """The OpenMP pragma is right whether the build wakes it or not."""
    loop = f"{_EACH}\na[i + {nest.pick('d', '0', '0')}] = {nest.mix('a[i]', 'b[i]')};"
    caller = nest.pick(
        "in_two_threads(kernel$, in);",
        "kernel$(in);\nif (in->n == 40)\nin_child(kernel$, in);",
        "struct input parts[2] = {*in, *in};\nparts[1].a = in->c;\n"
        "#pragma omp parallel for num_threads(2)\nfor (int k = 0; k < 2; k++)\nkernel$(&parts[k]);",
    )
    kernel = _entry(nest, loop, name="static void kernel$(const struct input *in)")
    return Framed(f"{kernel}\n{ENTRY} {{\n{caller}\n}}", apart=True)


def sequence(nest: Nest) -> Framed:
    """Range-for and iterators."""
    owns = nest.chance(0.5)
    items = "std::vector<T> items(a, a + n);" if owns else "std::span<T> items(a, n);"
    header, item = nest.pick(
        ("for (T &x : items)", "x"),
        ("for (auto &x : items)", "x"),
        ("for (auto it = items.begin(); it != items.end(); ++it)", "*it"),
        ("for (auto it = items.begin(), end = items.end(); it < end; it++)", "it[0]"),
        ("for (auto it = items.rbegin(); it != items.rend(); ++it)", "*it"),
        ("for (size_t i = 0; i < items.size(); i++)", "items[i]"),
        ("for (size_t i = 0; i < items.size(); i++)", "items.at(i)" if owns else "items[i]"),
    )
    bodies = [
        f"{item} = {nest.mix(item, 'b[d]')};",
        f"{item} = {nest.mix(item)};",
        f"count += {item} != b[0];",
        f"c[count++] = {nest.mix(item)};",
        f"[&](T &y) {{ y = {nest.mix('y', 'c[0]')}; }}({item});",
    ]
    if nest.planted():
        bodies = [f"{item} = {nest.mix(item, end)};" for end in ("items.front()", "items.back()")]
    return Framed(
        _entry(
            nest,
            f"{items}\nint count = 0;\n{header}\n{nest.pick(*bodies)}",
            "show_integer(count);\nshow_cells(items.data(), n * sizeof(T));",
        )
    )


def objects(nest: Nest) -> Framed:
    """Containers and classes whose innocent syntax hides shared state or an exception."""
    setup, body, ending = nest.pick(
        ("std::vector<bool> bits(64);", "bits[i] = p[i] & 1;",
         "for (bool bit : bits)\nshow_integer(bit);"),
        ("std::vector<int> kept;", "kept.push_back(p[i]);",
         "show_bytes(kept.data(), n * sizeof(int));"),
        ("std::vector<std::vector<int>> grid(n, std::vector<int>(8, 1));",
         "for (int j = 0; j < 8; j++)\n"
         f"grid[i][j] += grid[{nest.pick('i', 'i', 'i / 2')}][7 - j] + i;",
         "for (auto &row : grid)\nshow_bytes(row.data(), 8 * sizeof(int));"),
        ("struct Tally { int &total; int own; ~Tally() { total = total / 2 + own; } };\n"
         "int sum = 0;",
         "{\nTally tally{sum, p[i]};\na[i] = b[i];\n}", "show_integer(sum);"),
        ("struct Pair { T x, y; T sum() const { return x * (T)1 + (T)0; } };",
         "{\nauto [x, y] = Pair{b[i], c[i]};\na[i] = p[i] & 1 ? Pair{y, x}.sum() : x;\n}", ""),
        ("try {", "{\nif (p[i] > 70)\nthrow i;\na[i] = b[i];\n}",
         "} catch (int where) {\nshow_integer(where);\n}"),
        ("", f"std::swap(a[i], {nest.pick('b[i]', 'a[n - i]', 'a[2 * n - i]')});", ""),
    )  # fmt: skip
    return Framed(_entry(nest, setup, f"{_EACH}\n{body}", ending))


def two_instances(nest: Nest) -> Framed:
    """A template whose loop wraps, or is a floating-point sum, for one type only."""
    nest.element = DOUBLE
    body, types = nest.pick(
        ("a[(Type)(i * 16)] += b[i];", ("int", "unsigned char")),
        ("sum += (Type)(p[i] * 0.37);", ("long", "double")),
        ("sum += (Type)p[i];", ("long", "unsigned char")),
        ("a[i] = b[i] * sizeof(Type);", ("char", "double")),
    )
    loop = f"Type sum = 0;\n{_EACH}\n{body}\nSHOW_CELL(T, sum);"
    kernel = _entry(nest, loop, name="template <class Type> void kernel$(const struct input *in)")
    calls = "\n".join(f"kernel$<{name}>(in);" for name in nest.random.sample(types, 2))
    return Framed(f"{kernel}\n{ENTRY} {{\n{calls}\n}}")


def perfect_nest(nest: Nest) -> Framed:
    """Two loops that may be collapsed, unless the body changes what the inner header reads."""
    nest.element = INTEGERS[1]
    j, width = nest.variable("int", "j", "-1"), nest.variable("int", "width", "n")
    total, last = nest.variable("unsigned", "total", "0"), nest.variable("int", "last", "0")
    for name in (j, width, total, last):
        if nest.chance(0.5):
            nest.show(name, "int")
    inner, j = nest.pick(
        (f"for ({j} = 0; {j} < {width}; {j}++)", j),
        (f"for ({j} = i; {j} <= {width}; {j} += 3)", j),
        (f"for (int k = {width} - 1; k >= 0; k--)", "k"),
    )
    cell = f"a[i * 64 + {j}]"
    value = nest.mix(cell, nest.pick(f"b[{j}]", f"b[i * 64 + {j} + 1]", f"a[i * 64 + {j} + d % 4]"))
    more = nest.pick(
        *("", f"{total} += {cell};", f"{last} = {cell};", f"if ({cell} % 3) continue;"),
        *(f"if (i == 1) {width} = 9;", f"if ({cell} % 5 == 0) {last} = {j};"),
    )
    outer = nest.pick("for (int i = 0; i < 3; i++)", "for (int i = 0; i < in->m; i++)", _EACH)
    return Framed(
        _entry(nest, "n = n % 24;", f"{outer}\n{inner} {{\n{more}\n{cell} = {value};\n}}")
    )


def line_solver(nest: Nest) -> Framed:
    """A global table that the loop and a callee fill by rows and then update, as in an ADI sweep.

    The sizes are separate variables, so for some inputs a row is read that was not filled.
    """
    table = nest.pick(
        "static T band$[16][3];",
        "T band$[16][3];",
        "static T store$[16][3], (*band$)[3] = store$;",
        "static T store$[16][3];\nT (*band$)[3] = store$;",
    )
    columns, rows = "3", "k = 1; k <= inner"
    call = nest.pick("ends$(inner + 1, b[i]);", "edge$(inner, b[i]);")
    if nest.planted():
        columns, rows, call = nest.pick(
            ("2", rows, call),
            (columns, "k = 2; k <= inner", call),
            (columns, "k = 1; k <= inner; k++)\nif (p[i] & 1)\nfor (int o = 0; o < 1", call),
            (columns, rows, f"if (i % 3 == 0)\n{call}"),
            (columns, rows, "through$(ends$, inner + 1, b[i]);"),
        )
    step = "o++" if "o < 1" in rows else "k++"
    helpers = (
        f"{nest.pick('', 'static ')}void ends$(int last, T x) {{\n"
        f"for (int e = 0; e < {columns}; e++)\nband$[0][e] = band$[last][e] = x;\n}}\n"
        "static inline void edge$(int inner, T x) { ends$(inner + 1, x); }\n"
        "static inline void through$(void (*f)(int, T), int last, T x) { f(last, x); }"
    )
    filling = "\n".join(f"band$[k][{e}] = {nest.mix(f'b[i + k + {e}]')};" for e in range(3))
    sweeps = [
        f"for (int k = 0; k < size - {reach}; k++)\nband$[k + {reach}][{nest.pick(0, 1, 2)}] += "
        f"{nest.mix(f'band$[k][{nest.pick(0, 1, 2)}]', f'band$[k + 1][{nest.pick(0, 1, 2)}]')};"
        for reach in nest.random.choices((1, 2), k=nest.pick(1, 2, 4))
    ]
    result = nest.mix("band$[size - 1][2]", f"band$[{nest.pick('0', '1', 'size - 2')}][1]")
    return Framed(
        f"{table}\n{helpers}\n"
        + _entry(
            nest,
            f"int inner = in->m, size = inner + {nest.pick('2', '2', '2 + d % 2', '2 + d % 3')};",
            f"{_EACH} {{\n{call}\nfor (int {rows}; {step}) {{\n{filling}\n}}",
            *sweeps,
            f"a[i] = {result};\n}}",
            "show_cells(band$, 16 * sizeof band$[0]);" * nest.chance(0.7),
        )
    )


def callee_state(nest: Nest) -> Framed:
    """A callee names a variable that each thread must have its own of."""
    if not nest.element.is_ordered:  # clang 22's vectorizer loses a complex variable's last value
        nest.element = DOUBLE
    state, body, statement = nest.pick(
        ("static T held$;", "return held$ - x;",
         "held$ = c[i];\na[i] = use$(b[i]);"),
        ("static T held$;", "T was = held$;\nheld$ = x;\nreturn was;",
         nest.pick("", "held$ = c[i];\n") + "a[i] = use$(b[i]);"),
        ("", "static T pair[2];\npair[0] = x;\n" + nest.pick("pair[1] = x + x;\n", "")
         + "return pair[1] = pair[0] - pair[1];", "a[i] = use$(b[i]);"),
        ("static unsigned held$[8];", "held$[k & 7]++;\nreturn x;", "a[i] = use$(b[i]);"),
    )  # fmt: skip
    statement = statement.replace("use$(", "use$(p[i], ")
    shown = "show_integer(held$[3]);" if "[" in state else "SHOW_CELL(T, held$);" * bool(state)
    return Framed(
        f"{state}\nstatic {nest.pick('', '__attribute__((noinline)) ')}T use$(int k, T x) {{\n"
        f"{body}\n}}\n" + _entry(nest, f"{_EACH} {{\n{statement}\n}}", shown)
    )


def choose_idiom(nest: Nest) -> Callable[[Nest], Framed]:
    shared = (loaded_bound, rewritten_indices, absent_data, error_number, floating_point_state)
    for_cxx = (*[sequence] * 8, *[objects] * 4, two_instances, two_instances)
    return nest.pick(
        *shared,
        *[perfect_nest] * 3,
        shared_counter,
        shared_counter,
        two_names,
        *[line_solver, callee_state] * 2,
        swapped_buffers,
        own_concurrency,
        *for_cxx * nest.cxx,
    )
