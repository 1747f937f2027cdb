"""Ways to write a loop whose counter `i` stays within 0..n."""

from collections.abc import Callable

from tests.fuzz.nest import Nest

Wrapper = Callable[[str], str]

_SIGNED = ("int", "int", "int", "int", "long", "short", "ptrdiff_t")
_UNSIGNED = ("unsigned", "size_t", "size_t", "unsigned char")
_JUMPS = ("break", "continue", "return")


def choose_header(nest: Nest) -> Wrapper:
    """Return what puts the loop around a body. Call it before the body is made."""
    rare = (_while, _wrapping, _pointer, _unusual, *[_converted] * nest.cxx)
    return nest.pick(*[_upward] * 16, *[_downward] * 6, *rare * 2, _jumping)(nest)


def _block(header: str, first: str = "", last: str = "") -> Wrapper:
    return lambda body: "\n".join(filter(None, [f"{header} {{", first, body, last, "}"]))


def _counter(nest: Nest, types: tuple[str, ...]) -> tuple[str, str]:
    """Return the counter's type, and how the initialiser names it."""
    type_name = nest.pick(*types)
    nest.size_type = type_name if type_name in ("long", "unsigned", "size_t") else "int"
    nest.negative_n = type_name in _SIGNED
    if nest.chance(0.7):
        return type_name, f"{type_name} i"
    nest.before.append(f"{type_name} i = 7;")
    if nest.chance(0.7):
        nest.show("i", type_name)
    return type_name, "i"


def _upward(nest: Nest) -> Wrapper:
    _, counter = _counter(nest, _SIGNED + _UNSIGNED)
    step = nest.pick(*["i++"] * 6, "++i", "i += 2", "i = i + 3", "i += m + 1")
    start = nest.pick("0", "0", "0", "0", "1", "2", "m")
    test = nest.pick(*["i < n"] * 6, "i <= n", "n > i", "i + 1 < n", "i < n / 2", "i < n && i < 30")
    if (start, step) == ("0", "i++") and nest.chance(0.2):
        test, nest.negative_n = "i != n", False
    return _block(f"for ({counter} = {start}; {test}; {step})")


def _downward(nest: Nest) -> Wrapper:
    type_name, counter = _counter(nest, _SIGNED + _UNSIGNED)
    forms = ["n; i > 0; i--", "n; i-- > 0;", "n; i > m; --i", "n; i >= 2; i -= 2"]
    if type_name in _SIGNED:
        forms += ["n - 1; i >= 0; i--", "n - 1; i >= 0; --i", "n; i > -1; i -= m + 1"]
    else:
        forms += ["n - 1; i < n; i--"]  # ends by wrapping
    return _block(f"for ({counter} = {nest.pick(*forms)})")


def _while(nest: Nest) -> Wrapper:
    nest.can_continue = False
    nest.before.append("int i;")
    nest.show("i", "int")
    return nest.pick(
        _block("i = 0;\nwhile (i < n)", last="i++;"),
        _block("i = n;\nwhile (i--)"),
        _block("for (i = 0; i < n;)", last="i += 2;"),
        lambda body: f"i = 0;\ndo {{\n{body}\n}} while (++i < n);",
    )


def _wrapping(nest: Nest) -> Wrapper:
    """The real counter passes, or comes up to, the end of its type."""
    type_name, start, goes_on = nest.pick(
        ("unsigned char", "240", "!="),
        ("unsigned short", "65530", "!="),
        ("unsigned", "0xfffffff0u", "!="),
        ("unsigned", "0xffffffe0u", "<"),
        ("unsigned", "0x7ffffff0u", "<"),
        ("size_t", "(size_t)-9", "!="),
        ("int", "2147483607", "<"),
        ("long", "(-9223372036854775807L - 1)", "<"),
    )
    header = f"for ({type_name} at = {start}; at {goes_on} ({type_name})({start} + n); at++)"
    return _block(header, f"int i = ({type_name})(at - {start});")


def _pointer(nest: Nest) -> Wrapper:
    test = f"at {nest.pick('<', '!=')} &b[0] + n"
    return _block(f"for (const T *at = &b[0]; {test}; at++)", "long i = at - &b[0];")


def _converted(nest: Nest) -> Wrapper:
    """The condition is an object, whose conversion may be what advances it."""
    conversion = nest.pick("explicit operator bool()", "operator bool()", "operator int()")
    test, header = nest.pick(
        ("left-- > 0", "while (cursor)"),
        ("left-- > 0", "for (; cursor;)"),
        ("left > 0", "for (; cursor; cursor.left--)"),
    )
    nest.outside.append(f"struct Cursor$ {{\nint left;\n{conversion} {{ return {test}; }}\n}};")
    nest.before.append("Cursor$ cursor{(int)n};")
    nest.show("cursor.left", "int")
    return _block(header, "int i = cursor.left;")


def _jumping(nest: Nest) -> Wrapper:
    """A statement expression in the header leaves the loop, or the one around it."""
    header = nest.pick(
        *(f"int i = ({{ if (pass == m) {jump}; 0; }}); i < n; i++" for jump in _JUMPS),
        "int i = 0; i < ({ if (pass == m) return; n; }); i++",
        "int i = 0; i < n; i += ({ if (i == d) return; 1; })",
    )
    inner, outer = _block(f"for ({header})"), "for (int pass = 0; pass < 3; pass++)"
    return lambda body: _block(outer, last="show_integer(pass);")(inner(body))


def _unusual(nest: Nest) -> Wrapper:
    match nest.pick("fraction", "macro", "skips", "shrinks", "doubles", "pair", "hint"):
        case "fraction":
            return _block("for (int i = 0; i < n * 0.7; i++)")
        case "macro":
            nest.outside.append("#define EACH$(v, end) for (int v = 0; v < (end); v++)")
            return _block("EACH$(i, n)")
        case "skips":
            return _block("for (int i = 0; i < n; i++)", last="i += p[i] & 1;")
        case "shrinks":
            return _block("for (int i = 0, end = n; i < end; i++)", last="end -= p[i] & 1;")
        case "doubles":
            return _block("for (int i = 1; i < n; i *= 2)")
        case "pair":
            return _block("for (int i = 0, back = n; i < back; i++, back--)")
        case _:
            return _block("#pragma clang loop unroll(disable)\nfor (int i = 0; i < n; i++)")
