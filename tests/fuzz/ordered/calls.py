"""Large callees and indirect calls. Each function adds one to the costly part."""

from tests.fuzz.ordered.files import formula
from tests.fuzz.ordered.nest import DOUBLE, FLAG, SMALL, Nest

_PARAMETERS = "double *out, double a, int depth"


def _long_body(nest: Nest, statements: int) -> str:
    """Writes `out[0..3]` before it reads them. Each step is a mean, so that nothing grows."""
    lines = ["double b = 0.5;", *(f"out[{k}] = a * {nest.constant()};" for k in range(4))]
    for _ in range(statements):
        cell, (one, other) = f"out[{nest.pick(0, 1, 2, 3)}]", nest.random.sample("ab", 2)
        target, source = nest.pick((one, cell), (one, other), (cell, one))
        weight = nest.constant(0.1, 0.5)
        step = f"{target} = {target} * 0.5 {nest.pick('+', '-')} {source} * {weight} + 0.01;"
        lines.append(f"if (a > b)\n{step}" if nest.chance(0.06) else step)
    return "\n".join(lines)


def large_callee(nest: Nest) -> None:
    size = nest.variant("instructions", *["hundreds"] * 11, "thousands")
    statements, levels = nest.pick(40, 60) if size == "hundreds" else 400, nest.pick(1, 2, 3)
    nest.kinds.append(f"levels: {levels}")
    inner = ""
    for level in range(levels):
        if level == 0 and nest.chance(0.3):
            nest.kinds.append("large callee: recursive")
            inner = "if (depth)\nb += SELF(out, a * 0.5, depth - 1) * 0.5;"
        body = f"{_long_body(nest, statements // levels)}\n{inner}\nreturn a + b;"
        name = nest.exported("double", _PARAMETERS, body)
        inner = nest.pick(
            f"b += {name}(out, a, depth) * 0.5;",
            f"double own[4];\nb += {name}(own, a, depth) * own[depth];",
        )
    start = ""
    match nest.variant("large callee writes", "a local", "a local", "its slot", "a row", "scratch"):
        case "a local":
            start, out = "double own[4];\n", "own"
        case "its slot":
            out = f"({nest.array(DOUBLE, 4)} + 4 * i)"
        case "a row":  # Rows overlap under some strides.
            out = f"({nest.array(DOUBLE, 8)} + i * stride)"
        case _:
            out = nest.array(DOUBLE)
    nest.term(f"{start}# = {name}({out}, sin({nest.datum()}), i % 3);\n# += {out}[i % 4];")


def escaping_local(nest: Nest) -> None:
    """The address of a local is stored."""
    datum = nest.datum()
    match nest.variant("local's address", "in a struct", "in a table", "down a recursion"):
        case "in a struct":
            view = f"struct {nest.fresh('view')}$"
            nest.declarations.append(f"{view} {{ double *cells; int count; }};")
            body = f"for (int k = 0; k < to->count; k++)\nto->cells[k] += {formula(nest)} + k;"
            call = nest.exported("void", f"{view} *to, double a", body)
            text = f"double own[8] = {{0}};\n{view} view = {{own, m}};\n"
            text += f"{call}(&view, {datum});\n# = own[i % 8];"
        case "in a table":
            text = f"double one = {datum}, other = 0.5, *both[2] = {{&one, &other}};\n"
            text += "for (int k = 0; k < m; k++)\n"
            text += "*both[(i + k) % 2] += *both[k % 2] * 0.1;\n# = one - other;"
        case _:
            body = "struct link own = {outer, outer->value * 0.5};\n"
            body += "if (depth)\nSELF(&own, depth - 1);\n"
            body += "for (; outer; outer = outer->next)\nouter->value += own.value * 0.1;"
            call = nest.exported("void", "struct link *outer, unsigned depth", body)
            text = f"struct link own = {{0, {datum}}};\n"
            text += f"{call}(&own, {nest.array(SMALL)}[i]);\n# = own.value;"
    nest.term(text, 0.2)


def _stateful_body(nest: Nest) -> str:
    state = nest.fresh("state") + "$"
    nest.shared(f"double {state}")
    nest.before.append(f"{state} = 0;\nwatch(&{state}, sizeof {state});")
    return f"{state} = {state} * 0.5 + {formula(nest)};\nreturn {nest.pick(state, 'a * 0.5')};"


def _choice(nest: Nest, count: int) -> str:
    """The last of the targets may be chosen rarely."""
    usual = f"{nest.pick('i', 'i', 'm')} % {count - 1}"
    return nest.pick(usual, f"i % {count}", f"{nest.array(FLAG)}[i] ? {count - 1} : {usual}")


def indirect_call(nest: Nest) -> None:
    last = nest.variant("last target", "pure", "pure", "stateful", "stateful", "unknown", "libm")
    # Unless it is padded, a target has the type of many in other nests.
    is_padded = last not in ("unknown", "libm") and nest.chance(0.7)
    padding = [nest.pick("int", "long", "float", "short", "double") for _ in range(4 * is_padded)]
    parameters = ", ".join(["double a", *(f"{one} a{k}" for k, one in enumerate(padding))])
    count = nest.pick(2, 2, 3, 3, 3, 10)
    bodies = [f"return {formula(nest)};" for _ in range(count - (last != "pure"))]
    bodies += [_stateful_body(nest)] if last == "stateful" else []
    targets = [nest.exported("double", parameters, body) for body in bodies]
    targets += {"unknown": ["unknown_target"], "libm": ["(double (*)(double))sin"]}.get(last, [])
    pointer, table = nest.fresh("pointer") + "$", nest.fresh("targets") + "$"
    nest.declarations.append(f"typedef double (*{pointer})({parameters});")
    way = nest.variant("pointer", "table", "constant table", "invariant", "returned", "changed")
    constant = "const " * (way == "constant table")
    nest.shared(f"{constant}{pointer} {table}[{count}]", f"{{{', '.join(targets)}}}")
    match way:
        case "invariant":
            callee = nest.local(pointer, "chosen", f"{table}[in->seed % {count}]")
        case "returned":
            getter = nest.exported(pointer, "int choice", f"return {table}[choice];")
            callee = f"{getter}({_choice(nest, count)})"
        case "changed":
            callee = nest.fresh("chosen") + "$"
            nest.shared(f"{pointer} {callee}")
            nest.before.append(f"{callee} = {table}[0];")
            nest.effect(f"if (i == distance)\n{callee} = {table}[h % {count}];")
        case _:
            callee = f"{table}[{_choice(nest, count)}]"
    nest.term(f"# = {callee}({nest.datum()}{', 1' * len(padding)});", 0.15)


def method_call(nest: Nest) -> None:
    base, *derived = (nest.fresh("Shape") + "$" for _ in range(3))
    method = "double of(double a)"
    nest.declarations.append(
        f"struct {base} {{\ndouble size = 0.5;\nvirtual {method};\ndouble plain(double a);\n}};"
    )
    nest.place(
        f"double {base}::plain(double a) {{\nreturn size + {formula(nest)};\n}}", nest.file()
    )
    for name in (base, *derived):
        body = f"return size * {formula(nest)};"
        if name == derived[-1] and nest.variant("last method", "pure", "stateful") == "stateful":
            body = f"size = size * 0.5 + {formula(nest)};\nreturn size;"
        if name != base:
            is_second = nest.chance(0.3)  # A call through the second base goes through a thunk.
            bases = f"Mixin, {base}" if is_second else base
            nest.declarations.append(f"struct {name} : {bases} {{\n{method} override;\n}};")
        nest.place(f"double {name}::of(double a) {{\n{body}\n}}", nest.file())
    objects = [nest.instance(name, "shape") for name in (base, *derived)]
    nest.after += [f"show_real({one}.size);" for one in objects]
    table = nest.fresh("shapes")
    nest.before.append(f"{base} *{table}[] = {{&{', &'.join(objects)}}};")
    chosen, datum = f"{table}[{_choice(nest, 3)}]", nest.datum()
    match nest.variant("method", "virtual", "virtual", "pointer to member", "std::function"):
        case "virtual":
            nest.term(f"# = {chosen}->of({datum});")
        case "pointer to member":
            members = nest.fresh("members") + "$"
            nest.shared(
                f"double ({base}::*{members}[2])(double)", f"{{&{base}::of, &{base}::plain}}"
            )
            nest.term(f"# = ({chosen}->*{members}[{nest.pick('i', 'm')} % 2])({datum});")
        case _:
            functions = nest.fresh("functions")
            plain = nest.exported("double", "double a", f"return {formula(nest)};")
            closure = f"[&](double a) {{ return {table}[m % 3]->of(a); }}"
            counting = "[calls = 0](double a) mutable { return a / ++calls; }"
            nest.before.append(
                f"std::function<double(double)> {functions}[] = {{{plain}, {closure}, {counting}}};"
            )
            nest.term(f"# = {functions}[{_choice(nest, 3)}]({datum});")


CALLS = (large_callee, large_callee, escaping_local, *[indirect_call] * 3)
CXX_CALLS = (method_call,) * 5
