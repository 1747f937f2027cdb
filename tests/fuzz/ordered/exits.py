"""Cold paths. Each function adds one to the nest."""

from tests.fuzz.ordered.nest import FLAG, MARK, UNSIGNED, Nest

AFTER = "@after@"  # stands for the statements that follow the loop
LABEL = "done"


def _trigger(nest: Nest, marks: str, *, sure: bool) -> tuple[str, str]:
    """A statement, and a test to follow it. If `sure`, that holds just where `marks` has one."""
    ways = ("cheap", "costly", "costly", "sum")
    match nest.variant("decided by", *ways, *["costly limit", "sum limit"] * (not sure)):
        case "cheap" if marks == MARK and nest.chance(0.4):
            return "", "i == stop"
        case "cheap":
            return "", f"{nest.array(marks)}[i] > 0"
        case "costly":
            return "", f"v + {nest.array(marks)}[i] > 5"
        case "costly limit":
            return "", "v > 0.2 + in->limit"
        case way:
            total = nest.scalar(nest.real_kind(), "sum", "0")
    if way == "sum":
        return f"{total} += v;\n", f"{total} + {nest.array(marks)}[i] * 1e6 > 5e6"
    return f"{total} += v * v;\n", f"{total} > in->limit * n / 4"


def leave(nest: Nest, *, sure: bool = False) -> None:
    sure = sure or nest.chance(0.6)
    step, test = _trigger(nest, MARK, sure=sure)
    # Ending a trial is a `longjmp`, which must skip no destructor.
    abrupt = ("throw", "throw", "throw", "at") if nest.cxx else ("exit", "abort", "assert")
    match way := nest.variant("exit", "break", "break", "return", "goto", *abrupt):
        case "break" | "goto":
            found = f"{nest.scalar(UNSIGNED, 'found', '0')} = i;\n" if nest.chance(0.6) else ""
            text = f"if ({test}) {{\n{found}{'break' if way == 'break' else f'goto {LABEL}'};\n}}"
        case "return":
            text = f"if ({test}) {{\n{AFTER}\nreturn {nest.pick('i', 'h', '-2')};\n}}"
        case _:
            text = nest.perhaps_called(_abrupt_exit(nest, way, test), 0.4)
    nest.effects.append(step + text)
    if sure:
        nest.traits.add("STOPS")
        nest.stopping = step + text


def _abrupt_exit(nest: Nest, way: str, test: str) -> str:
    nest.catches |= nest.cxx
    match way:
        case "assert":
            return f"assert(!({test}));"
        case "abort":
            return f"if ({test})\nabort();"
        case "exit":
            nest.traits.add("WRITES")
            message = 'fprintf(stderr, "%d: %a\\n", (int)i, (double)v);'
            return f"if ({test}) {{\n{message}\nexit(h % 9);\n}}"
        case "at":
            table = nest.instance("std::vector<double>", "table", "(8)")
            nest.after.append(f"show_sequence({table});")
            return f"{table}.at(({test}) * 8 + h % 8) += v;"
    thrown = nest.pick("(int)i", "(long)h", 'std::runtime_error(v > 0 ? "up" : "down")')
    text = f"if ({test})\nthrow {thrown};"
    if nest.variant("destructor", "none", "in the iteration") == "none":
        return text
    return f"{{\nScope scope = {{{nest.scalar(UNSIGNED, 'ended', '0')}}};\n{text}\n}}"


def skip(nest: Nest) -> None:
    nest.skips.append(f"if ({nest.condition()})\ncontinue;")


def warning(nest: Nest) -> None:
    step, test = _trigger(nest, FLAG, sure=True)
    match nest.variant("warning", "goes on", "goes on", "before the costly part", "skips"):
        case "goes on":
            nest.effect(f"{step}if ({test})\nwarn(i);")
        case "skips":
            nest.skips.append(f"{step}if ({test}) {{\nwarn(i);\ncontinue;\n}}")
        case _:
            nest.early.append(f"if ({nest.array(FLAG)}[i])\nwarn(i);")


COLD_PATHS = (*[leave] * 5, warning, warning)
