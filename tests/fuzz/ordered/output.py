"""Output through stdio and iostream. Each function adds some to the nest."""

from tests.fuzz.ordered.nest import BYTE, UNSIGNED, Nest

_WORD = '(v > 0 ? "up" : "down")'
_FORMATS = {
    "%a": '"%d %a\\n", (int)i, (double)v',
    "%g": '"%.3g %10.6f ", (double)v, (double)x',
    "%Lg": '"%Lg;", (long double)v',
    "%s": f'"%s %c\\n", {_WORD}, 97 + h % 26',
    "*": '"%*u|%-*.*f\\n", m, h % 100, stride, m, (double)v',
}
_INSERTED = {
    "values": ("v", "i << ' ' << v", "h", "(char)(97 + h % 26)", _WORD, "(v > 0)"),
    "manipulators": (
        *("std::setw(m) << v", "std::setprecision(h % 9) << v", "std::hexfloat << v"),
        *("(h & 1 ? std::hex : std::dec) << h", "std::fixed << v << std::setw(stride)"),
        *("std::setfill('*') << std::left << std::setw(9) << h", "std::boolalpha << (v > 0)"),
    ),
    "endl": ("v << std::endl", "h << std::flush"),
}


def stdio(nest: Nest) -> None:
    nest.traits.add("WRITES")
    for _ in range(nest.pick(1, 1, 2)):
        text = _stdio_statement(nest)
        text = nest.inner_loop(text) if nest.chance(0.12) else text
        nest.effect(nest.perhaps_conditional(text))


def _stdio_statement(nest: Nest) -> str:
    stream, setup = nest.pick("stdout", "stderr", "in->file", "in->file"), ""
    formatted = ("printf", "printf", "fprintf", "fprintf", "fprintf")
    plain = ("puts", "fputs", "putchar", "fputc", "fwrite", "fflush")
    match nest.variant("stdio", *formatted, *plain, "local text", "changing text"):
        case "printf":
            call = f"printf({_FORMATS[nest.variant('format', *_FORMATS)]})"
        case "fprintf":
            call = f"fprintf({stream}, {_FORMATS[nest.variant('format', *_FORMATS)]})"
        case "puts":
            call = f"puts({_WORD})"
        case "fputs":
            call = f"fputs({_WORD}, {stream})"
        case "putchar":
            call = "putchar(h & 127)"
        case "fputc":
            call = f"{nest.pick('fputc', 'putc')}(h & 255, {stream})"
        case "fwrite":
            setup = "unsigned pair[2] = {h, (unsigned)i};\n"
            call = f"fwrite(pair, {nest.pick('4, 2', '1, m', 'm, 1')}, {stream})"
        case "fflush":
            setup, call = f"fputc(h & 255, {stream});\n", f"fflush({stream})"
        case "local text":
            setup = "char text[4] = {(char)(97 + h % 26), (char)(h & 64), 33};\n"
            call = nest.pick(f'fprintf({stream}, "<%s>", text)', f"fputs(text, {stream})")
        case _:  # The next iteration overwrites what this one prints.
            text = nest.array(BYTE)
            setup = f"{text}[h % 4] = h >> 2;\n"
            call = nest.pick(
                f'fprintf({stream}, "%.4s", (char *){text})', f"fwrite({text}, 1, 4, {stream})"
            )
    match nest.variant("result", *["unused"] * 5, "summed", "tested"):
        case "summed":
            call = f"{nest.scalar(UNSIGNED, 'written', '0')} += {call}"
        case "tested":
            call = f"if ((int){call} < 0) warn(i)"
    return f"{{\n{setup}{call};\n}}" if setup else f"{call};"


def iostream(nest: Nest) -> None:
    nest.traits.add("WRITES")
    objects = {
        "cout": "std::cout",
        "ostringstream": "text_stream",
        "ofstream": "file_stream",
        "own streambuf": "limited_stream",
    }
    target = objects[nest.variant("stream", "cout", "cout", *objects)]
    throws = nest.chance(0.15)
    if throws:
        nest.kinds.append("stream: throws")
        nest.catches = True
    reference = nest.fresh("out")
    nest.by_address[reference] = "std::ostream"
    nest.before.append(f"std::ostream &{reference} = {target};")
    nest.before.append(f"prepare({reference}, in, {throws:d});")
    nest.after.append(f"show_stream({reference});")
    stream = nest.pick(reference, target)
    match way := nest.variant("iostream", *_INSERTED, *_INSERTED, "members", "state"):
        case "members":
            calls = ("put(h & 127)", "write((const char *)&h, 4)", "precision(h % 9)", "width(m)")
            text = f"{stream}.{nest.pick(*calls)};\n{stream} << v;"
        case "state":
            test = nest.pick(f"!{stream}", f"{stream}.fail()", f"{stream}.width() > 5")
            text = f"{stream} << v << std::setw(h % 7);\nif ({test}) warn(i);"
        case _:
            text = f"{stream} << {nest.pick(*_INSERTED[way])}" + nest.pick(";", " << '\\n';")
    nest.effect(nest.perhaps_conditional(text))


OUTPUT = (stdio,) * 4
CXX_OUTPUT = (iostream,) * 7
