"""Reads whose extent no analysis can know. The loop may also write what they read."""

from tests.fuzz.ordered.cells import fold
from tests.fuzz.ordered.containers import VECTOR, rows
from tests.fuzz.ordered.nest import COUNT, DOUBLE, INDEX, Nest


def _perhaps_written(nest: Nest, statement: str) -> None:
    way = nest.variant("what is read", *["is left"] * 4, "is written", "is rarely written")
    if way != "is left":
        nest.effect(statement if way == "is written" else f"if (i == distance)\n{statement}")


def _owned(nest: Nest, type_name: str, initial: str) -> str:
    name = nest.local(type_name, "data", initial)
    nest.after.append(f"free((void *){name});")
    return name


def unbounded_read(nest: Nest) -> None:
    cells, place = nest.array(DOUBLE), nest.pick("i", "i + 8", "h % 16")
    written = f"{cells}[{place}] = v;"
    ways = ("gather", "two gathers", "offsets", "views", "ragged", "sentinel", "tree", "whole tree")
    match nest.variant("read", *ways):
        case "gather":
            text = f"for (int k = 0; k < m; k++)\n# += {cells}[{nest.array(INDEX, 8)}[i * 8 + k]];"
        case "two gathers":
            text = f"# = {cells}[{nest.array(INDEX)}[{nest.array(INDEX)}[i]]];"
        case "offsets":  # Any count that an append may leave is masked into range.
            start = nest.array(COUNT)
            loop = f"for (int k = {start}[i] & 15; k < ({start}[i + 1] & 15); k++)"
            text = f"{loop}\n# += {cells}[{nest.array(INDEX)}[i + k]];"
        case "views":
            views = _owned(nest, "const double **", f"new_views({cells}, n)")
            text = f"int length = m;\n{fold(f'{views}[i]')}"
        case "ragged":
            slots = nest.local("double **", "slots", "new_slots(n, 1)")
            nest.after.append(f"show_slots({slots}, n);")
            text = f"const double *row = {slots}[{nest.array(INDEX)}[i]];\n"
            text += f"int length = row[0];\n{fold('(row + 1)')}"
            written = f"{slots}[i][1] = v;"
        case "sentinel":
            letters = _owned(nest, "char *", "new_text(n)")
            nest.after.insert(-1, f"show_bytes({letters}, n);")
            text = f"for (const char *next = {letters} + i; *next; next++)\n"
            text += "# = # * 0.5 + *next * 0.01;"
            written = f"{letters}[{nest.pick('i', 'h % n')}] = h % 3 * 50;"
        case "tree":
            tree = _owned(nest, "struct branch *", f"new_tree({cells}, n)")
            step = f"node = node->child[{nest.datum()} > node->key]"
            text = f"for (const struct branch *node = {tree}; node; {step})\n"
            text += "# = # * 0.5 + *node->value;"
            written = nest.pick(written, f"{tree}[i].key = v;", f"{tree}[i].child[h % 2] = 0;")
        case _:
            tree = _owned(nest, "struct branch *", f"new_tree({cells}, n % 16)")
            near, far = "SELF(node->child[a > 0], a)", "SELF(node->child[a <= 0], a)"
            body = f"return node ? *node->value * a + {near} * 0.5 + {far} * 0.25 : 0;"
            walk = nest.exported("double", "const struct branch *node, double a", body)
            text = f"# = {walk}({tree}, {nest.datum()});"
    nest.term(text, 0.3)
    _perhaps_written(nest, written)


def container_read(nest: Nest) -> None:
    index = f"{nest.array(INDEX)}[i]"
    match way := nest.variant("read", "nested vectors", "nested vectors", "map", "unordered_map"):
        case "nested vectors":
            table = rows(nest, "(n)")
            row = f"{VECTOR}(k * 3 % 5 + 1, k * 0.01)"
            nest.before.append(f"for (int k = 0; k < n; k++)\n{table}[k] = {row};")
            text = f"for (double element : {table}[{index}])\n# = # * 0.5 + element;"
            written = nest.pick(f"{table}[i][0] = v;", f"{table}[i].push_back(v);")
        case _:
            table = nest.instance(f"std::{way}<int, double>", "table")
            nest.before.append(f"for (int k = 0; k < n; k += 2)\n{table}[k] = k * 0.01;")
            nest.after.append(f"for (auto &pair : {table})\nshow_real(pair.second);")
            text = f"auto found = {table}.find({index});\n"
            text += f"# = found == {table}.end() ? 0.5 : found->second;"
            written = nest.pick(f"{table}[i] = v;", f"{table}.erase(i + 1);")
    nest.term(text, 0.3)
    _perhaps_written(nest, written)


READS = (unbounded_read,) * 4
CXX_READS = (container_read,) * 3
