"""State that earlier iterations hand to the costly part. Each function adds some to the nest."""

from collections.abc import Callable

from tests.fuzz.ordered.nest import DIVISOR, FLAG, UNSIGNED, WORD, Nest

_LIBRARY_DRAWS = {
    "rand": "rand() / (RAND_MAX + 1.0)",
    "random": "random() * 0x1p-31",
    "drand48": "drand48()",
    "lrand48": "lrand48() * 0x1p-31",
    "mrand48": "(unsigned)mrand48() * 0x1p-32",
}
_DISTRIBUTIONS = {
    "uniform_real": "uniform_real_distribution<double>",
    "uniform_int": "uniform_int_distribution<int>",
    "normal": "normal_distribution<double>",
    "exponential": "exponential_distribution<double>",
    "bernoulli": "bernoulli_distribution",
}


def own_generator(nest: Nest) -> None:
    match nest.variant("generator", "congruential", "congruential", "xorshift", "table"):
        case "congruential":
            state = nest.scalar(WORD, "state", "in->seed")
            step = f"{state} = {state} * 6364136223846793005ul + 1;"
            value = f"({state} >> 40) * 0x1p-24"
        case "xorshift":
            state = nest.scalar(UNSIGNED, "state", "in->seed")
            step = f"{state} ^= {state} << 13;\n{state} ^= {state} >> 17;\n{state} ^= {state} << 5;"
            value = f"{state} * 0x1p-32"
        case _:
            table, place = nest.array(WORD), nest.scalar(UNSIGNED, "place", "0")
            step = f"{place}++;\n{table}[{place} % 16] += {table}[({place} + 5) % 16] * 69069 + 1;"
            value = f"({table}[{place} % 16] >> 40) * 0x1p-24"
    _draw(nest, lambda drawn: f"{step}\n{drawn} = {value};")


def library_generator(nest: Nest) -> None:
    name = nest.variant("generator", "rand", "drand48", *_LIBRARY_DRAWS, "rand_r")
    value = _LIBRARY_DRAWS.get(name)
    value = value or f"rand_r(&{nest.scalar(UNSIGNED, 'state', 'in->seed')}) * 0x1p-31"
    _draw(nest, lambda drawn: f"{drawn} = {value};")


def engine(nest: Nest) -> None:
    kind = nest.variant("engine", "minstd_rand", "mt19937", "mt19937", "mt19937_64")
    source = nest.instance(f"std::{kind}", "engine", "(in->seed)")
    name = nest.variant("distribution", *_DISTRIBUTIONS)
    limits = "(0, 2)" if name == "uniform_int" else ""
    shape = nest.instance(f"std::{_DISTRIBUTIONS[name]}", "shape", limits)
    nest.after.append(f"show_real({shape}({source}));\nshow_integer({source}());")
    _draw(nest, lambda drawn: f"{drawn} = {shape}({source});")


def _draw(nest: Nest, assign: Callable[[str], str]) -> None:
    drawn = nest.temporary("double", "drawn")
    text = nest.perhaps_called(assign(drawn), 0.4)
    ways = ("one", "one", "one", "rejection", "by data", "conditional", "by the costly value")
    match nest.variant("draws", *ways):
        case "rejection":
            text = f"do {{\n{text}\n}} while ({drawn} > 0.6);"
        case "by data":
            total = nest.temporary("double", "total")
            count = f"{nest.array(DIVISOR)}[i]"
            text, drawn = (
                f"for (int k = 0; k < {count}; k++) {{\n{text}\n{total} += {drawn};\n}}",
                total,
            )
        case "conditional":
            text = f"if (!{nest.array(FLAG)}[i]) {{\n{text}\n}}"
        case "by the costly value":
            nest.effects.append(f"if (v > 0) {{\n{text}\n}}")
    nest.early.append(text)
    nest.terms.append(drawn)


def running_offset(nest: Nest) -> None:
    offset = nest.variable(nest.pick("int", "long", "unsigned"), "offset", "0")
    nest.after.append(f"show_integer({offset});")
    start, cells = nest.temporary("long", "start"), nest.array(nest.real, 3)
    nest.early.append(f"{start} = {offset};\n{offset} += {nest.array(DIVISOR)}[i];")
    if nest.variant("offset", "read", "written") == "read":
        nest.terms.append(f"{cells}[{start}]")
    else:
        nest.effects.append(f"for (long k = {start}; k < {offset}; k++)\n{cells}[k] = v;")


def running_time(nest: Nest) -> None:
    time = nest.scalar(nest.real_kind(), "time", "0")
    step = f"{time} += {nest.constant(0.01, 0.1)};"
    nest.pick(nest.early, nest.effects).append(step)
    nest.terms.append(time)


HEADS = (*[own_generator] * 3, *[library_generator] * 2, running_offset, running_time)
CXX_HEADS = (engine,) * 3
