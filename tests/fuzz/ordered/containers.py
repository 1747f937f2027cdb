"""The C++ library's containers. Each function adds some to the nest."""

from tests.fuzz.ordered.cells import any_length, each, fill, fold, short_length
from tests.fuzz.ordered.nest import FLAG, INDEX, Nest

VECTOR = "std::vector<double>"
ROWS = f"std::vector<{VECTOR}>"
_KEY = "(int)((i + k * 7) % 11)"
_SUM = "for (double element : own)\n# = # * 0.5 + element;"
_SUM_PAIRS = "for (auto &pair : own)\n# = # * 0.5 + pair.first * pair.second;"


def _local_containers(nest: Nest, datum: str) -> dict[str, tuple[str, ...]]:
    """The statements of each."""
    pushed = each(f"own.push_back({datum} / (k + 1));")
    mapped = (each(f"own[{_KEY}] += {datum};"), "own.erase(3);", _SUM_PAIRS)
    sized = (f"{VECTOR} own(length);", fill("own", datum))
    letters = (
        "std::string own;",
        each(f'own += {datum} > k ? "a long word " : "b";'),
        nest.pick("own += own;", "own.insert(1, std::to_string(i));", "own = own.substr(1) + 'b';"),
        "# = own.size() * 0.1 + own.find('b') % 7;",
    )
    return {
        "vector": (*sized, fold("own")),
        "vector, pushed": (f"{VECTOR} own;", pushed, _SUM),
        "vector, copied": (
            *sized,
            f"{VECTOR} copy = own;",
            "copy.resize(length + 2);",
            fold("copy"),
        ),
        "vector, sorted": (*sized, "std::sort(own.begin(), own.end());", fold("own")),
        "vector, nested": (
            f"{ROWS} own(2, {VECTOR}(length));",
            fill("own[i % 2]", datum),
            fold("own[1]"),
        ),
        "string": letters,
        "map": ("std::map<int, double> own;", *mapped),
        "unordered_map": ("std::unordered_map<int, double> own;", *mapped),
        "set": ("std::set<int> own;", each(f"own.insert({_KEY} + ({datum} > 0));"), _SUM),
        "list": (
            "std::list<double> own;",
            pushed,
            nest.pick("own.reverse();", "own.pop_front();"),
            _SUM,
        ),
        "deque": ("std::deque<double> own;", pushed, "own.push_front(0.5);", _SUM),
        "unique_ptr": (
            "auto own = std::make_unique<double[]>(length);",
            fill("own", datum),
            fold("own"),
        ),
        "shared_ptr": (
            f"auto own = std::make_shared<double>({datum}), copy = own;",
            "# = *copy * own.use_count() + length;",
        ),
        "function": (
            f"double taken[4] = {{{datum}, 0.5, 0.25}};",
            "std::function<double(int)> own = [taken](int k) { return taken[k % 4]; };",
            each("# = # * 0.5 + own(k);"),
        ),
    }


def local_container(nest: Nest) -> None:
    datum = nest.datum()
    texts = _local_containers(nest, datum)
    way = nest.variant(
        "container", *texts, "vector", "vector, pushed", "string", "held", "returned"
    )
    if way in texts:
        length = any_length(nest) if way in ("vector", "vector, pushed") else short_length(nest)
        nest.term("\n".join([f"int length = {length};", *texts[way]]), 0.25)
    elif way == "returned":
        body = f"{VECTOR} own(length);\n{fill('own', 'a')}\nreturn own;"
        made = nest.exported(VECTOR, "int length, double a", body)
        nest.term(f"{VECTOR} own = {made}({any_length(nest)}, {datum});\n{_SUM}")
    else:  # It lives through the iteration's effects and exits.
        name = nest.fresh("held")
        nest.early.append(f"{VECTOR} {name}(m + 8);")
        nest.by_address[name] = VECTOR
        nest.term(f"int length = m + 8;\n{fill(name, datum)}\n{fold(name)}", 0.25)
        nest.effect(f"{nest.array(nest.real)}[i] += {name}[h % 8] * v;")


def rows(nest: Nest, arguments: str, type_name: str = ROWS) -> str:
    name = nest.instance(type_name, "rows", arguments)
    nest.after.append(f"show_rows({name});")
    return name


def kept_container(nest: Nest) -> None:
    """What the iteration builds outlives it."""
    built = f"{VECTOR} own(length);\n{fill('own', 'v')}\n"
    in_slots = {
        "moved": built + "@ = std::move(own);",
        "copied": built + "@ = own;",
        "swapped": built + "@.swap(own);",
        "push_back": each("@.push_back(v / (k + 1));"),
        "resize": f"@.resize(length);\n{fill('@', 'v')}",
    }
    others = ("appended", "best", "string", "unique_ptr", "shared map", "shared list")
    match way := nest.variant("kept container", *in_slots, *in_slots, *others):
        case "appended":
            text = built + nest.perhaps_conditional(
                f"{rows(nest, '')}.push_back(std::move(own));", 0.5
            )
        case "best":
            best = nest.instance(VECTOR, "kept", "(1, -2.0)")
            nest.after.append(f"show_sequence({best});")
            text = f"{built}if (own[0] > {best}[0])\n{best} = {nest.pick('own', 'std::move(own)')};"
        case "string":
            texts = rows(nest, "(n, std::string(3 * m, 'z'))", "std::vector<std::string>")
            text = f"{texts}[i] {nest.pick('=', '+=')} std::string(4 * length, 'a' + h % 26);"
        case "unique_ptr":
            slots = nest.instance("std::vector<std::unique_ptr<double>>", "slots", "(n)")
            nest.before.append(f"if (n)\n{slots}[n / 2] = std::make_unique<double>(0.5);")
            nest.after.append(f"for (auto &slot : {slots})\nshow_real(slot ? *slot : 9);")
            text = f"{slots}[i] = std::make_unique<double>(v * length);"
        case "shared map":
            table = nest.instance("std::map<int, double>", "table")
            shown = "show_real(pair.first + pair.second);"
            nest.after.append(f"for (auto &pair : {table})\n{shown}")
            text = f"{table}[h % 23] += v;\n{table}.erase(length);"
        case "shared list":
            queue = nest.instance("std::list<double>", "queue", "(n, 0.25)")
            nest.after.append(f"for (double element : {queue})\nshow_real(element);")
            nest.term(f"# = {queue}.front();\n{queue}.pop_front();")
            text = f"if (length > 2)\n{queue}.push_back(v);"
        case _:
            slots = rows(nest, nest.pick("(n)", f"(n, {VECTOR}(m, 0.5))"))
            scatters = nest.variant("slot", "own", "own", "own", "scattered") == "scattered"
            place = f"{nest.array(INDEX)}[i]" if scatters else "i"
            text = in_slots[way].replace("@", f"{slots}[{place}]")
    length = short_length(nest) if nest.chance(0.6) else "h % 6 + 1"
    nest.effect(f"{{\nint length = {length};\n{text}\n}}")


def failed_container(nest: Nest) -> None:
    way = nest.variant("throws", "bad_alloc", "length_error", "new[]", "reserve", "string")
    power = 62 if way == "length_error" else nest.pick(58, 58, 63)
    count = f"{nest.array(FLAG)}[i] ? (size_t)1 << {power} : length"
    start, end = f"{VECTOR} own({count});", ""
    match way:
        case "bad_alloc":
            start = start.replace("<< 63", "<< 50")
        case "new[]":
            start, end = f"double *own = new double[{count}];", "delete[] own;"
        case "reserve":  # The exception passes a live vector.
            start = f"{VECTOR} own(length);\nown.reserve({count});"
        case "string":
            start = (
                f"{VECTOR} own(length);\nstd::string text({count}, 'a');\n# = text.find('b') % 7;"
            )
    use = f"{fill('own', nest.datum())}\n{fold('own')}"
    text = f"int length = {short_length(nest)} + m;\n{start}\n{use}\n{end}"
    if nest.variant("caught", "in the iteration", "around the loop") == "in the iteration":
        text = f"try {{\n{text}\n}} catch (const std::exception &thrown) {{\n"
        text += "# = strlen(thrown.what());\n}"
    else:
        nest.catches = True
    nest.term(text, 0.25)


CONTAINERS = (*[local_container] * 7, *[kept_container] * 5, failed_container, failed_container)
