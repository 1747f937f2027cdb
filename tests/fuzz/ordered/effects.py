"""Effects on memory. Each function adds one to the nest."""

from tests.fuzz.ordered.nest import (
    BYTE,
    COUNT,
    DOUBLE,
    FLOAT,
    INDEX,
    INTEGERS,
    MEMBERS,
    REALS,
    RECORD,
    TYPES,
    UNSIGNED,
    Nest,
)

# A count starts at n at most, and may be shared by every append of the loop.
_APPENDED_WIDTH = 6


def real_sum(nest: Nest) -> None:
    kind = nest.real_kind()
    nest.kinds.append(f"sum: {TYPES[kind]}")
    total, inner = nest.scalar(kind, "sum", "in->limit"), nest.chance(0.25)
    # The factor is exact, since what clang folds ignores the rounding mode.
    term = "v * (k + 0.5f)" if inner else nest.value(kind)
    match nest.variant("sum", "add", "add", "add", "subtract", "product", "damped", "scaled"):
        case "add":
            update = nest.pick(f"{total} += {term};", f"{total} = {term} + {total};")
        case "subtract":
            update = nest.pick(f"{total} -= {term};", f"{total} = {term} - {total};")
        case "product":
            update = f"{total} *= 1 + v * {nest.constant(0.001, 0.002)};"
        case "damped":
            update = f"{total} = {total} * {nest.constant()} + {term};"
        case _:  # The scale may be the sum itself.
            update = f"{total} += v * {nest.constant(0.001, 0.002)} * *{nest.array(kind, 0)};"
    update = nest.perhaps_conditional(update)
    nest.effect(nest.inner_loop(update) if inner else update)


def running_sum(nest: Nest) -> None:
    kind = nest.real_kind()
    total = nest.scalar(kind, "sum", "0")
    nest.effect(f"{total} += {nest.value(kind)};\n{nest.array(kind)}[i] = {total};")


def checksum(nest: Nest) -> None:
    total = nest.scalar(nest.pick(*INTEGERS), "hash", "1")
    nest.effect(nest.perhaps_conditional(f"{total} = {total} * 31u + h;"))


def scatter(nest: Nest) -> None:
    kind = nest.any_kind()
    nest.kinds.append(f"scatter: {TYPES[kind]}")
    place = nest.variant("scatter", "index", "index", "histogram", "element", "record", "store")
    if place == "record":
        kind = nest.pick(*MEMBERS)
        cell = f"{nest.array(RECORD)}[{nest.array(INDEX)}[i]].{MEMBERS[kind]}"
    elif place == "histogram":
        cell = f"{table(nest, kind)}[h % {nest.pick(3, 8)}]"
    elif place == "element":
        cell = f"{nest.array(kind)}[{nest.array(INDEX, 8)}[i * stride + k]]"
    else:
        cell = f"{nest.array(kind)}[{nest.array(INDEX)}[i]]"
    operator = "=" if place == "store" else nest.pick("+=", "+=", "-=")
    if kind in INTEGERS and place != "store":  # Sums of integers need no order.
        operator = nest.pick("+=", f"= {cell} * 3u +", f"= {cell} * 3u +")
    update = nest.perhaps_conditional(f"{cell} {operator} {nest.value(kind)};")
    nest.effect(nest.inner_loop(update) if place == "element" else update)


def pair_forces(nest: Nest) -> None:
    force, other = nest.array(nest.real), f"{nest.array(INDEX, 8)}[i * stride + k]"
    place = nest.array(nest.real)
    pull = f"int j = {other};\nT gap = {place}[i] - {place}[j], pull = v * gap / (1 + gap * gap);"
    if nest.chance(0.5):
        nest.effect(nest.inner_loop(f"{pull}\n{force}[i] += pull;\n{force}[j] -= pull;"))
    else:
        loop = nest.inner_loop(f"{pull}\nown += pull;\n{force}[j] -= pull;")
        nest.effect(f"{{\nT own = 0;\n{loop}\n{force}[i] += own;\n}}")


def append(nest: Nest) -> None:
    count = nest.scalar(COUNT, "count", "0")
    match nest.variant("append", "cell", "cell", "record", "index"):
        case "cell":
            kind = nest.any_kind()
            text = f"{nest.array(kind, _APPENDED_WIDTH)}[{count}++] = {nest.value(kind)};"
        case "record":
            records = nest.array(RECORD, _APPENDED_WIDTH)
            text = f"{records}[{count}].x = v;\n{records}[{count}].key = h;\n{count}++;"
        case _:  # The array may hold the count.
            text = f"{nest.array(COUNT, _APPENDED_WIDTH)}[{count}] = v > 0 ? i : 0;\n{count}++;"
    nest.effect(nest.perhaps_conditional(text, 0.75))


def counting_sort(nest: Nest) -> None:
    kind = nest.any_kind()
    key = "h % 8" if nest.chance(0.5) else f"{nest.array(INDEX)}[i]"
    cell = f"{nest.array(kind, _APPENDED_WIDTH)}[{nest.array(COUNT)}[{key}]++]"
    nest.effect(f"{cell} = {nest.value(kind)};")


def push_back(nest: Nest) -> None:
    way = nest.variant("push_back", "push_back", "push_back", "emplace_back", "string")
    kind = BYTE if way == "string" else nest.pick(DOUBLE, FLOAT, UNSIGNED)
    type_name = f"std::vector<{'Entry' if way == 'emplace_back' else TYPES[kind]}>"
    sequence = nest.instance("std::string" if way == "string" else type_name, "results")
    if nest.chance(0.3):
        nest.before.append(f"{sequence}.reserve(distance);")
    nest.after.append(f"show_sequence({sequence});")
    call = "emplace_back(v, i)" if way == "emplace_back" else f"push_back({nest.value(kind)})"
    text = nest.perhaps_conditional(f"{sequence}.{call};", 0.6)
    nest.effect(nest.inner_loop(text) if nest.chance(0.15) else text)


def extremum(nest: Nest) -> None:
    kind = nest.pick(nest.real, nest.real, UNSIGNED)
    best, value = nest.scalar(kind, "best", "0"), "v" if kind in REALS else "h % 5"
    test = f"{value} {nest.pick('<', '<=', '>', '>=')} {best}"
    match nest.variant("extremum", "select", "with its place", *["libm"] * (kind in REALS)):
        case "select":
            nest.effect(f"{best} = {test} ? {value} : {best};")
        case "libm":
            nest.effect(f"{best} = {nest.pick('fmin', 'fmax')}({best}, v);")
        case _:
            where = nest.scalar(UNSIGNED, "where", "0")
            nest.effect(f"if ({test}) {{\n{best} = {value};\n{where} = i;\n}}")


def record_holder(nest: Nest) -> None:
    """As in `std::min_element`, each test works out the best one's key again."""
    best = nest.scalar(nest.real_kind(), "best", "0")
    key = f"sin({best} * 0.7) * cos({best} * 1.3) * tanh({best} + 1.0) {nest.pick('-', '+')} 0.5"
    nest.effect(f"if (v < {key})\n{best} = {nest.pick('i', 'v', 'v * 3')};")


def store(nest: Nest) -> None:
    kind = nest.any_kind()
    match nest.variant("store", "dense", "dense", "strided", "reversed", "record", "last value"):
        case "dense":
            cell = f"{nest.array(kind)}[i]"
        case "strided":
            cell = f"{nest.array(kind, 2)}[2 * i{nest.pick('', ' + 1')}]"
        case "reversed":
            cell = f"{nest.array(kind)}[n - i]"
        case "record":
            kind = nest.pick(*MEMBERS)
            cell = f"{nest.array(RECORD)}[i].{MEMBERS[kind]}"
        case _:
            cell = nest.scalar(kind, "last", "0")
    nest.effect(nest.perhaps_conditional(f"{cell} = {nest.value(kind)};"))


def update_in_place(nest: Nest) -> None:
    if nest.chance(0.3):
        records = nest.array(RECORD)
        cell = f"{records}[i].x"
        nest.terms.append(f"{records}[i].y")
    else:
        cell = f"{nest.array(nest.real_kind())}[i]"
    nest.terms.append(cell)
    nest.effect(nest.perhaps_conditional(f"{cell} = {cell} * {nest.constant()} + v;"))


def row(nest: Nest) -> None:
    """Rows overlap under some strides."""
    _write_and_read_back(nest, f"({nest.array(nest.real_kind(), 8)} + i * stride)")


def scratch(nest: Nest) -> None:
    _write_and_read_back(nest, table(nest, nest.real_kind()))


def _write_and_read_back(nest: Nest, cells: str) -> None:
    total, seen = nest.temporary("T", "total"), f"{nest.array(nest.real)}[i]"
    written = f"{cells}[k] = {seen} / (1 + k + {seen} * {seen});"
    match nest.variant("read back", "all", "all", "all", "updated", "stale"):
        case "updated":
            written = written.replace(" = ", " += ")
        case "stale":
            written = f"if ((i + k) % 5) {written}"
    read = f"{total} = {total} / 2 + {cells}[m - 1 - k];"
    loops = (f"for (int k = 0; k < m; k++)\n{body}" for body in (written, read))
    nest.early.append(nest.perhaps_called("\n".join(loops)))
    nest.terms.append(total)


def table(nest: Nest, kind: str) -> str:
    """At least 8 cells that outlive the loop."""
    name, type_name = nest.fresh("table"), TYPES[kind]
    match nest.variant("table", "pointer", *["local", "global"] * (type_name != "long double")):
        case "local":
            nest.before.append(f"{type_name} {name}[8] = {{0}};")
            nest.after.append(f"show_bytes({name}, sizeof {name});")
            nest.by_value[name] = f"{type_name} *"
            return name
        case "global":
            nest.outside.append(f"static {type_name} {name}$[8];")
            nest.before.append(f"watch({name}$, sizeof {name}$);")
            return f"{name}$"
    return nest.array(kind)


ORDERED = (*[real_sum] * 4, *[scatter] * 3, append, append, counting_sort, pair_forces)
ORDERED += (running_sum, checksum, record_holder)
CXX_ORDERED = (push_back,) * 5
# Other kinds of plan can thread these, so they only join loops that need an order.
UNORDERED = (store, store, store, extremum, update_in_place, update_in_place, row, scratch)
