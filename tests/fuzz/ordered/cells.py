"""Statements over `length` doubles, which many features share."""

from tests.fuzz.ordered.nest import SMALL, Nest


def short_length(nest: Nest) -> str:
    """1 to 8."""
    return nest.pick("m + 1", "(int)(i % 5) + 1", "(int)(i * 5 % 8) + 1", "4")


def any_length(nest: Nest) -> str:
    """At least 1. Some are too long for a small arena, or for glibc's bins."""
    match nest.variant("length", *["short"] * 5, "by data", "by data", "rarely long"):
        case "short":
            return short_length(nest)
        case "by data":  # Past the stop, it is up to a million.
            return f"({nest.array(SMALL)}[i] & 0xfffff) + 1"
    return f"i == distance ? {nest.pick(600, 9000, 20000)} : 3"


def each(statement: str) -> str:
    return f"for (int k = 0; k < length; k++)\n{statement}"


def fill(cells: str, seed: str) -> str:
    return each(f"{cells}[k] = {seed} / (k + 0.75);")


def fold(cells: str, total: str = "#") -> str:
    return each(f"{total} = {total} * 0.5 + {cells}[length - 1 - k];")


def allocate(count: str) -> str:
    return f"(double *)malloc(({count}) * sizeof(double))"
