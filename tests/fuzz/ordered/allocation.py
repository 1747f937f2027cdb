"""Blocks from `malloc` and `new`. Each function adds some to the nest."""

from tests.fuzz.ordered.cells import allocate, any_length, each, fill, fold, short_length
from tests.fuzz.ordered.nest import FLAG, INDEX, UNSIGNED, Nest

_NEW_LINK = "(struct link *)malloc(sizeof(struct link))"


def local_block(nest: Nest) -> None:
    """It is freed in the iteration that allocates it."""
    datum = nest.datum()
    start, use, end = f"double *own = {allocate('length')};", fill("own", datum), "free(own);"
    ways = ("malloc", "malloc", "calloc", "realloc", "realloc, growing", "aligned", "two", "list")
    match nest.variant("block", *ways, "rows", "from a callee", *["new", "new[]"] * 2 * nest.cxx):
        case "calloc":
            start = "double *own = (double *)calloc(length, sizeof(double));"
            use = f"own[i % length] += {datum};"
        case "realloc":  # It grows or shrinks.
            use += "\nint kept = length < 3 ? length : 3;\nlength = i % 2 ? length + 5 : kept;"
            use += "\nown = (double *)realloc(own, length * sizeof(double));"
            use += "\nfor (int k = kept; k < length; k++)\nown[k] = own[k - 1] * 0.5;"
        case "realloc, growing":
            start = "double *own = 0;\nlength = length % 40 + 1;"
            grow = "own = (double *)realloc(own, (k + 1) * sizeof(double));"
            use = f"for (int k = 0; k < length; k++) {{\n{grow}\nown[k] = {datum} - k;\n}}"
        case "aligned":
            start = "double *own = (double *)aligned_alloc(64, (length + 7) / 8 * 64);"
            use += "\n# = (size_t)own % 64;"
        case "two":
            start = f"double *first = {allocate('length')};\n{start}"
            use = f"{fill('first', datum)}\n{each('own[k] = first[length - 1 - k] * 0.5;')}"
            use += "\nfree(first);"
        case "list":
            push = f"struct link *first = {_NEW_LINK};\nfirst->next = list;\n"
            push += f"first->value = {datum} / (k + 1);\nlist = first;"
            pop = (
                "struct link *next = list->next;\nown[k] = list->value;\nfree(list);\nlist = next;"
            )
            loops = (f"for (int k = 0; k < length; k++) {{\n{body}\n}}" for body in (push, pop))
            use = "\n".join(["struct link *list = 0;", *loops])
        case "rows":
            start = f"double **rows = (double **)malloc(2 * sizeof *rows);\n{start}"
            use = f"rows[i % 2] = own;\nrows[1 - i % 2] = {allocate('length')};\n"
            use += f"{fill('rows[0]', datum)}\n{each('rows[1][k] = rows[0][k] * 0.5;')}"
            end = "free(rows[0]);\nfree(rows[1]);\nfree(rows);"
        case "from a callee":
            made = f"{start}\n{fill('own', 'a')}\nreturn own;"
            maker = nest.exported("double *", "int length, double a", made)
            start = f"double *own = {maker}(length, {datum});"
            use, end = "", f"{nest.exported('void', 'double *own', end)}(own);"
        case "new":
            start = f"struct link *first = new struct link{{0, {datum}}};\n{start}"
            use = fill(
                "own",
                nest.exported("double", "struct link *a", "return a->value * 0.5;") + "(first)",
            )
            end += "\ndelete first;"
        case "new[]":
            start, end = f"double *own = new double[length]{nest.pick('', '()')};", "delete[] own;"
    nest.term("\n".join([f"int length = {any_length(nest)};", start, use, fold("own"), end]), 0.25)


def held_block(nest: Nest) -> None:
    """It lives through the iteration's effects and exits."""
    name = nest.fresh("held")
    nest.early.append(f"__attribute__((cleanup(release))) double *{name} = {allocate('m + 8')};")
    nest.by_value[name] = "double *"
    nest.term(f"int length = m + 8;\n{fill(name, nest.datum())}\n{fold(name)}", 0.25)
    nest.effect(f"{nest.array(nest.real)}[{nest.pick('i', 'h % 16')}] += {name}[h % 8] * v;")


def kept_block(nest: Nest) -> None:
    """It outlives its iteration. Its first cell is the number of the others."""
    made = f"int length = {any_length(nest) if nest.chance(0.6) else 'h % 6 + 1'};\n"
    start = f"double *own = {allocate('length + 1')};"
    ways = ("slot", "slot", "slot, or freed", "slot, by realloc", "scattered slot", "list", "best")
    way = nest.variant("kept", *ways)
    if way == "list":
        head = _list(nest, "0")
        keep = f"struct link *first = {_NEW_LINK};\nfirst->next = {head};\n"
        keep += f"first->value = own[length];\n{head} = first;\nfree(own);"
    elif way == "best":
        best = _block(nest)
        keep = f"if (own[1] > {best}[1]) {{\nfree({best});\n{best} = own;\n}} else\nfree(own);"
    else:
        place = f"{nest.array(INDEX)}[i]" if way == "scattered slot" else "i"
        slot = f"{_slots(nest, is_full=False)}[{place}]"
        keep = f"free({slot});\n{slot} = own;"
        if way == "slot, or freed":
            keep = f"if ({nest.condition()}) {{\n{keep}\n}} else\nfree(own);"
        elif way == "slot, by realloc":
            start = f"double *own = (double *)realloc({slot}, (length + 1) * sizeof(double));"
            keep = f"{slot} = own;"
    nest.effect(f"{{\n{made}{start}\nown[0] = length;\n{fill('(own + 1)', 'v')}\n{keep}\n}}")


def freed_block(nest: Nest) -> None:
    """The iteration reads a block that is older than itself, and frees it."""
    match way := nest.variant("freed", "slot", "slot", "scattered slot", "list", "the last one's"):
        case "list":
            head = _list(nest, "n")
            text = f"struct link *first = {head};\n{head} = first->next;\n"
            text += "# = first->value;\nfree(first);"
        case "the last one's":
            last = _block(nest)
            text = f"double *own = {allocate('2')};\nown[0] = 1;\nown[1] = {nest.datum()};\n"
            text += f"# = {last}[1];\nfree({last});\n{last} = own;"
        case _:
            place = "i" if way == "slot" else f"{nest.array(INDEX)}[i]"
            slot = f"{_slots(nest, is_full=True)}[{place}]"
            text = f"if ({slot}) {{\nint length = {slot}[0];\n{fold(f'({slot} + 1)')}\n}}\n"
            text += f"free({slot});\n{slot} = 0;"
    nest.term(text, 0.25)


def failed_allocation(nest: Nest) -> None:
    count = f"{nest.array(FLAG)}[i] ? (size_t)1 << {nest.pick(50, 58)} : length"
    undo, end = "", "free(own);"
    match nest.variant("fails", "malloc", "malloc", "calloc", "realloc", *["nothrow"] * nest.cxx):
        case "malloc":
            start = f"double *own = {allocate(count)};"
        case "calloc":  # The product may overflow.
            start = f"double *own = (double *)calloc({count}, {nest.pick(8, 128)});"
        case "realloc":
            start = f"double *old = {allocate('1')};\n*old = 0.25;\n"
            start += f"double *own = (double *)realloc(old, ({count}) * sizeof(double));"
            undo = "# = *old;\nfree(old);\n"
        case _:
            start, end = f"double *own = new (std::nothrow) double[{count}];", "delete[] own;"
    way = nest.variant("on failure", "goes on", "goes on", "reads errno", "warns", "leaves")
    if way == "reads errno":
        undo += f"{nest.array(UNSIGNED)}[i] = errno;"
    else:
        undo += {"goes on": "# += 0.5;", "warns": "warn(i);", "leaves": "break;"}[way]
    use = f"{fill('own', nest.datum())}\n{fold('own')}\n{end}"
    text = f"int length = {short_length(nest)} + m;\n{start}\n"
    text += f"if (!own) {{\n{undo}\n}} else {{\n{use}\n}}"
    nest.term(text, 0.25 * (way != "leaves"))


def _slots(nest: Nest, *, is_full: bool) -> str:
    slots = nest.local("double **", "slots", f"new_slots(n, {is_full:d})")
    nest.after.append(f"show_slots({slots}, n);")
    return slots


def _carried(nest: Nest, type_name: str, initial: str, show: str) -> str:
    name = nest.variable(type_name, "kept", initial)
    if "$" not in name:
        nest.by_address[name] = type_name
    nest.after.append(f"{show}({name});")
    return name


def _block(nest: Nest) -> str:
    return _carried(nest, "block_pointer", "new_block()", "show_block")


def _list(nest: Nest, count: str) -> str:
    return _carried(nest, "link_pointer", f"new_list({count})", "show_list")


ALLOCATION = (
    *[local_block] * 3,
    held_block,
    kept_block,
    kept_block,
    freed_block,
    failed_allocation,
)
