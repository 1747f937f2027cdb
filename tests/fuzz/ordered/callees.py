"""Calls that the stages cannot simply inline. Each function adds one to the costly part."""

from tests.fuzz.ordered.nest import DIVISOR, DOUBLE, INDEX, SMALL, UNSIGNED, Nest


def recursion(nest: Nest) -> None:
    name, depth = nest.fresh("recurse") + "$", f"{nest.array(DIVISOR)}[i]"
    cells, place = nest.array(DOUBLE), nest.pick("i", "distance", f"{nest.array(INDEX)}[i]")
    leaf, step, own = "*p", "", "0"
    match nest.variant("recursion", "reads", "global", "libm", "writes a local", "writes", "warns"):
        case "global":
            bias = nest.fresh("bias") + "$"
            nest.outside.append(f"double {bias};")
            nest.before.append(f"{bias} = 0.25;")
            leaf = f"*p + {bias}"
            if nest.chance(0.5):
                nest.effect(f"if (i == distance)\n{bias} = v;")
        case "libm":
            leaf = "fmax(sin(*p), 0)"
        case "writes a local":
            step, own = "own[depth % 4] += *p;", "own"
        case "writes":
            step, own = "own[depth % 4] += 0.001;", nest.array(DOUBLE)
        case "warns":
            step = "if (*p > 0.97)\nwarn(depth);"
    inner = f"{name}(depth - 1, p, own) / 3 + {name}(depth / 2, p + 1, own) / (6 / depth + 2)"
    body = f"{step}\nreturn depth > 0 ? {inner} : {leaf};"
    nest.outside.append(
        f"static double {name}(int depth, const double *p, double *own) {{\n{body}\n}}"
    )
    call = f"{name}({depth} & 3, {cells} + {place}, {own})"
    nest.term(f"double own[4] = {{0}};\n# = {call};\n# += own[i % 4];")
    if nest.chance(0.4):
        nest.kinds.append("recursion: reads what the loop writes")
        nest.effect(f"{cells}[{nest.pick('i', 'i + 1', 'h % 16')}] = v;")


def call_through_pointer(nest: Nest) -> None:
    # The targets are found by type, so each nest has its own.
    arrays = "".join(f", {nest.pick('int', 'long', 'float', 'short')} a{k}" for k in range(5))
    names = [nest.fresh("target") + "$" for _ in range(3)]
    bodies = (
        "return x / 2;",
        "return x / (1 + x * x);",
        nest.pick("return -x;", "warn(1);\nreturn 0;"),
    )
    for name, body in zip(names, bodies, strict=True):
        nest.outside.append(f"static double {name}(double x{arrays}) {{\n{body}\n}}")
    table = nest.fresh("targets") + "$"
    nest.outside.append(f"double (*{table}[])(double{arrays}) = {{{', '.join(names)}}};")
    choice = nest.pick("m % 2", "i % 2", "i == distance ? 2 : i % 2")
    nest.term(f"# = {table}[{choice}]({nest.array(DOUBLE)}[i], 1, 2, 3, 4, 5);")


def variable_array(nest: Nest) -> None:
    length = nest.pick("m + 1", f"({nest.array(SMALL)}[i] & 7) + 1", "i == distance ? 9000 : 3")
    fill = f"for (int k = 0; k < length; k++)\nown[k] = {nest.array(DOUBLE)}[i] / (k + 1);"
    nest.term(f"int length = {length};\ndouble own[length];\n{fill}\n# = own[i % length];")


def strings(nest: Nest) -> None:
    texts = nest.fresh("texts") + "$"
    nest.outside.append(f"char {texts}[4][8];")
    start = r'"ab\0cd\0\0\0" "abc\0\0\0\0\0" "\0a\0\0\0\0\0\0" "Ab\351 9z\0"'
    nest.before.append(f"memcpy({texts}, {start}, sizeof {texts});")
    one, other = f"{texts}[i % 4]", f"{texts}[i / 4 % 4]"
    letter = f"(unsigned char){one}[i % 7]"
    calls = {
        "strlen": f"strlen({one})",
        "strcmp": f"strcmp({one}, {other}) {nest.pick('<', '==', '>=')} 0",
        "strncmp": f"strncmp({one}, {other}, m) {nest.pick('>', '!=')} 0",
        "bcmp": f"memcmp({one}, {other}, m) == 0",
        "memchr": f"memchr({one}, 'c', m) != 0",
        "strchr": f"strchr({one}, {other}[2]) != 0",
        "strcpy": f"strlen(strcpy(own, {one}))",
        "case": f"({nest.pick('toupper', 'tolower')})({letter}) / 99.0",
        "class": f"!(is{nest.pick('alpha', 'digit', 'space', 'upper', 'alnum')})({letter})",
    }
    nest.term(f"char own[8];\n# = {calls[nest.variant('string', *calls)]};")
    if nest.chance(0.3):
        nest.effect(f"if (i % 50 == distance)\n{texts}[h % 4][h % 7] = 'a' + h % 3;")


def seeded_generator(nest: Nest) -> None:
    name = nest.variant("generator", "erand48", "nrand48", "jrand48", "a seed for each")
    if name == "a seed for each":
        nest.term(f"# = rand_r({nest.array(UNSIGNED)} + i) * 0x1p-31;")
        return
    seed = nest.fresh("seed") + "$"
    nest.outside.append(f"unsigned short {seed}[3];")
    nest.before.append(f"{seed}[0] = {seed}[1] = {seed}[2] = in->seed;")
    nest.after.append(f"show_bytes({seed}, sizeof {seed});")
    nest.term(f"# = {name}({seed}){' * 0x1p-31' * (name != 'erand48')};")


CALLEES = (recursion, recursion, call_through_pointer, variable_array, strings, seeded_generator)
