"""Calls of the C library on an iteration's own data. Each function adds one to the costly part."""

from tests.fuzz.ordered.cells import each, short_length
from tests.fuzz.ordered.nest import BYTE, RECORD, UNSIGNED, Nest

_STRINGS = {
    "strcat": "strlen(strcat(strcpy(other, own), own))",
    "strncat": "strlen(strncat(strcpy(other, own), own, m))",
    "strncpy": "strncpy(other, own, 30)[i % 30]",
    "stpcpy": "stpcpy(other, own) - other",
    "strnlen": "strnlen(own, m)",
    "strrchr": "strrchr(own, ' ') - own",
    "strstr": 'strstr(own, "1 ") != 0',
    "strspn": 'strspn(own, "-012")',
    "strcspn": 'strcspn(own, "5.")',
    "strpbrk": 'strpbrk(own, "7 ") - own',
    "strcasecmp": 'strcasecmp(own, "12 A") > 0',
    "memcmp": 'memcmp(own, "12 0", 3) > 0',
    "memmove": "((char *)memmove(own + 1, own, m % 4))[0]",
    "strtod": "strtod(own, &end);\n# += strtod(end, 0)",
    "strtod, out of range": 'strtod(i == distance ? "1e-999" : own, 0)',
    "strtol": "strtol(own, &end, 8);\n# += end - own",
    "strtol, out of range": 'strtol(i == distance ? "99999999999999999999" : own, 0, 10) % 9',
    "atoi": "atoi(own)",
    "strtok_r": 'strlen(strtok_r(own, " .", &end));\n# += strlen(end)',
    "strdup": "strlen(end = strdup(own));\nfree(end)",
}
_LIBM = {
    **{
        name: f"{name}(a)" for name in ("erf", "cbrt", "expm1", "asinh", "j0", "nearbyint", "lrint")
    },
    **{name: f"{name}(a, 0.3)" for name in ("hypot", "atan2", "fmod", "remainder", "nextafter")},
    "tgamma": "tgamma(a + 2)",
    "lgamma": "lgamma(a * 0.4 - 0.5 + i % 2)",  # It sets `signgam`.
    "frexp": "frexp(a, &whole);\n# += whole",
    "remquo": "remquo(a, 0.3, &whole);\n# += whole",
    "modf": "modf(a * 3, &a);\n# += a",
}


def _comparator(nest: Nest) -> str:
    body = "unsigned one = ((const struct record *)a)->key % 4;\n"
    body += "unsigned other = ((const struct record *)b)->key % 4;"
    if nest.variant("comparator", "pure", "pure", "pure", "counting") == "counting":
        calls = nest.fresh("calls") + "$"
        nest.shared(f"unsigned {calls}")
        nest.before.append(f"{calls} = 0;\nwatch(&{calls}, sizeof {calls});")
        body += f"\n{calls} += 1;"
    body += "\nreturn (one > other) - (one < other);"
    return nest.exported("int", "const void *a, const void *b", body)


def sorting(nest: Nest) -> None:
    """Keys tie, so the result depends on the library's very algorithm."""
    compare, length = _comparator(nest), short_length(nest)
    filled = f"own[k].x = {nest.datum()} / (k + 1), own[k].y = k, "
    filled += "own[k].key = (i + k) * 2654435761u >> 9;"
    start = f"struct record own[8];\n{each(filled)}"
    way = nest.variant("qsort", "a local", "a local", "its slot", "over 1 KB", "bsearch")
    if way == "its slot":
        start = f"struct record *own = {nest.array(RECORD, 8)} + 8 * i;"
    elif way == "over 1 KB":  # glibc then allocates.
        start, length = start.replace("own[8]", "own[70]"), "i % 16 ? 5 : 70"
    use = each("# = # * 0.5 + own[k].x;")
    if way == "bsearch":
        found = f"(struct record *)bsearch(&sought, own, length, sizeof *own, {compare})"
        use = f"struct record sought = {{0, 0, (unsigned)i}}, *found = {found};\n"
        use += "# = found ? found->x : 0.5;"
    nest.term(
        f"int length = {length};\n{start}\nqsort(own, length, sizeof *own, {compare});\n{use}", 0.2
    )


def formatting(nest: Nest) -> None:
    start, size = "char own[24];", nest.pick("24", "24", "m + 1")
    match nest.variant("snprintf into", "a local", "a local", "its slot", "scratch"):
        case "its slot":
            start, size = f"char *own = (char *){nest.array(BYTE, 8)} + 8 * i;", "8"
        case "scratch":
            start, size = f"char *own = (char *){nest.array(BYTE)};", "16"
    datum = nest.datum()
    arguments = nest.pick(
        f'"%d:%.3f", (int)i, {datum}', f'"%a", {datum}', f'"%*g|%s", m, {datum}, i % 2 ? "odd" : ""'
    )
    read = "for (int k = 0; own[k]; k++)\n# = # * 0.5 + own[k] * 0.01;"
    nest.term(f"{start}\n# = snprintf(own, {size}, {arguments});\n{read}", 0.25)


def string_function(nest: Nest) -> None:
    start = 'char own[16] = "12 0.75 ab", other[40], *end;\n'
    start += (
        f"own[0] = '0' + i % 10;\nown[1] = {nest.datum()} > 0 ? '1' : '7';\nown[i % 4 + 6] = 0;"
    )
    nest.term(f"{start}\n# = {_STRINGS[nest.variant('string', *_STRINGS)]};", 0.25)


def libm_function(nest: Nest) -> None:
    name = nest.variant("libm", *_LIBM)
    if name == "lgamma":
        nest.before.append("signgam = 0;")
        nest.after.append("show_integer(signgam);")
    nest.term(f"int whole;\ndouble a = sin({nest.datum()});\n# = {_LIBM[name]};", 0.25)


def private_generator(nest: Nest) -> None:
    draw = nest.exported("double", "unsigned *seed", "return rand_r(seed) * 0x1p-31 - 0.5;")
    start = f"unsigned own = {nest.array(UNSIGNED)}[i];\nint length = {short_length(nest)};"
    nest.term(f"{start}\n{each(f'# += {draw}(&own);')}", 0.25)


LIBRARIES = (sorting, formatting, string_function, libm_function, private_generator)
