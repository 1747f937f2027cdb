"""Work arrays that iterations share. Their last contents are shown."""

from tests.fuzz.ordered.cells import each, fill, fold, short_length
from tests.fuzz.ordered.containers import VECTOR
from tests.fuzz.ordered.nest import DOUBLE, Nest

_PARAMETERS = "int length, double a"


def _work(nest: Nest, cells: str) -> str:
    """A function's body. In the traps, it reads what an earlier call left in the 8 cells."""
    written, total = fill(cells, "a"), "0"
    traps = ("read first", "rarely read first", "partly filled", "with gaps", "accumulated")
    match nest.variant("scratch", *["filled"] * 7, "cleared", "by a callee", "by a callee", *traps):
        case "cleared":
            written = f"memset(&{cells}[0], 0, 8 * sizeof(double));\n{cells}[a > 0] += a;"
        case "by a callee":
            filler = nest.exported("void", f"double *to, {_PARAMETERS}", fill("to", "a"))
            written = f"{filler}(&{cells}[0], length, a);"
        case "read first":
            total = f"{cells}[0]"
        case "rarely read first":
            total = f"a > 1.9 ? {cells}[0] : 0"
        case "partly filled":
            written += f"\ntotal = {cells}[3];"
        case "with gaps":
            written = each(f"if (a < 1.5 || k % 2)\n{cells}[k] = a / (k + 0.75);")
        case "accumulated":
            written = each(f"{cells}[k] = {cells}[k] * 0.5 + a;")
    return f"double total = {total};\n{written}\n{fold(cells, 'total')}\nreturn total;"


def _call(nest: Nest, start: str) -> None:
    call = f"# += {start}{short_length(nest)}, {nest.datum()});"
    nest.term(nest.pick(call, call, f"if (i % 7 != 3)\n{call}", f"{call}\n{call}"))


def shared_scratch(nest: Nest) -> None:
    cells, file = nest.fresh("work") + "$", nest.file()
    ways = ("context", "context's pointer", "global", "file's static", "callee's static", "grown")
    match way := nest.variant("scratch lies in", *ways):
        case "global":
            nest.shared(f"double {cells}[8]")
            nest.before.append(f"watch({cells}, sizeof {cells});")
            _call(nest, f"{nest.exported('double', _PARAMETERS, _work(nest, cells))}(")
        case "file's static":
            nest.place(f"static {nest.pick('', '', '__thread ')}double {cells}[8];", file)
            show = nest.exported("void", "", f"show_bytes({cells}, sizeof {cells});", file)
            nest.after.append(f"{show}();")
            _call(nest, f"{nest.exported('double', _PARAMETERS, _work(nest, cells), file)}(")
        case "callee's static":  # A call with no length shows the cells.
            start = "static double work[8];\nif (!length)\nshow_bytes(work, sizeof work);\n"
            name = nest.exported("double", _PARAMETERS, start + _work(nest, "work"))
            nest.after.append(f"{name}(0, 0);")
            _call(nest, f"{name}(")
        case _:
            _in_context(nest, way)


def _in_context(nest: Nest, way: str) -> None:
    context, name = f"struct {nest.fresh('context')}$", nest.fresh("context")
    member, initial, start = "double *work", "{0}", ""
    if way == "context":
        member = "double work[8]"
        nest.after.append(f"show_bytes({name}.work, sizeof {name}.work);")
    elif way == "context's pointer":
        initial = f"{{0, {nest.array(DOUBLE)}}}"
    else:
        grow = "to->work = (double *)realloc(to->work, (length + 8) * sizeof(double));"
        clear = "memset(to->work, 0, (length + 8) * sizeof(double));"
        start = f"if (length > to->used) {{\n{grow}\n{clear}\nto->used = length;\n}}\n"
        nest.after.append(f"show_bytes({name}.work, {name}.used * 8);\nfree({name}.work);")
    if way != "grown":
        start = "to->used = length;\n"
    nest.declarations.append(f"{context} {{ int used; {member}; }};")
    nest.before.append(f"{context} {name} = {initial};")
    nest.after.append(f"show_integer({name}.used);")
    body = start + _work(nest, "to->work")
    _call(nest, f"{nest.exported('double', f'{context} *to, {_PARAMETERS}', body)}(&{name}, ")


def member_scratch(nest: Nest) -> None:
    solver, member = nest.fresh("Solver") + "$", f"{VECTOR} work"
    way = nest.variant(
        "member", "array", "vector", "refilled", "refilled", "assigned", "stale size"
    )
    refill = f"work.clear();\n{each('work.push_back(a / (k + 0.75));')}\n{fold('work', 'total')}"
    match way:
        case "array":
            member, body = "double work[8] = {}", _work(nest, "work")
        case "vector":
            body = f"work.resize(8);\n{_work(nest, 'work')}"
        case "assigned":
            body = f"work.assign(length + 7, 0.5);\n{_work(nest, 'work')}"
        case _:
            total = "work.size()" if way == "stale size" else "0"
            body = f"double total = {total};\n{refill}\nreturn total;"
    nest.declarations.append(f"struct {solver} {{\n{member};\ndouble step({_PARAMETERS});\n}};")
    nest.place(f"double {solver}::step({_PARAMETERS}) {{\n{body}\n}}", nest.file())
    name = nest.instance(solver, "solver")
    show = f"show_bytes({name}.work, sizeof {name}.work);"
    nest.after.append(show if way == "array" else f"show_sequence({name}.work);")
    _call(nest, f"{name}.step(")


def refilled_vector(nest: Nest) -> None:
    work = nest.instance(VECTOR, "work")
    if nest.chance(0.4):
        nest.before.append(f"{work}.reserve({nest.pick(4, 8)});")
    nest.after.append(f"show_sequence({work});")
    clear = f"{work}.clear();"
    if nest.variant("cleared", "always", "always", "always", "mostly") == "mostly":
        clear = f"if (i != distance)\n{clear}"
    pushed = each(f"{work}.push_back({nest.datum()} / (k + 0.75));")
    nest.term(f"int length = {short_length(nest)};\n{clear}\n{pushed}\n{fold(work)}", 0.25)


SCRATCH = (shared_scratch,) * 4
CXX_SCRATCH = (*[member_scratch] * 3, refilled_vector, refilled_vector)
