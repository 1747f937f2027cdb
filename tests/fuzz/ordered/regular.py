"""Loops whose iterations all take one path: rows and columns, changed through scratch space."""

from tests.fuzz.ordered.effects import table
from tests.fuzz.ordered.nest import SMALL, Nest


def _subscript(nest: Nest) -> str:
    """Of the cell `k` of iteration `i`, within 8 cells for each iteration and 16 more."""
    shapes = ("row", "row", "column", "column", "column by a table", "clamped", "wrapped", "block")
    match nest.variant("regular cells", *shapes):
        case "row":
            row = nest.pick("i", "(unsigned)i", "(n - 1 - i)")
            return f"{row} * {nest.pick(8, 'm', 'stride')} + k"
        case "column":
            row = nest.pick("k", "k", "(k ^ 1)", "(m - 1 - k)")
            return f"{row} * {nest.pick('n', 'n', 'distance')} + {nest.pick('i', '(n - 1 - i)')}"
        case "column by a table":
            return f"{nest.array(SMALL)}[k] * n + i"
        case "clamped":
            return f"(i {nest.pick('<', '>')} distance ? i : distance) * 8 + k"
        case "wrapped":
            return "k * n + (i < distance ? i + n - distance : i - distance)"
    return f"k / 2 * {nest.pick('2 * n', '2 * n', 'n', '2 * distance')} + 2 * i + k % 2"


def _each(statement: str) -> str:
    return f"for (int k = 0; k < m; k++) {{\n{statement}\n}}"


def _through_scratch(nest: Nest, source: str, target: str) -> str:
    cells, spare = table(nest, nest.real), table(nest, nest.real)
    fill = f"{cells}[k] = {source};"
    match nest.variant("regular scratch", *["filled"] * 5, "stale", "summed", "from some on"):
        case "stale":
            fill = f"if (k != stride)\n{fill}"
        case "summed":
            fill += f"\n{cells}[7] = {cells}[7] / 2 + {cells}[k];"
        case "from some on":
            fill = f"if (i >= distance)\n{fill}"
    mix = f"{spare}[k] = {cells}[k] * {nest.constant()} - {cells}[(k * 3 + 1) % m] / 3;"
    return "\n".join(map(_each, (fill, mix, f"{target} = {spare}[m - 1 - k];")))


def transform(nest: Nest) -> str:
    """The whole body, since any other feature would make the loop irregular."""
    nest.kinds.append("transform")
    nest.only_counts = True
    given, written = nest.array(nest.real, 8), nest.array(nest.real, 8)
    read = _subscript(nest)
    match nest.variant("regular target", "apart", "in place", "in place", "either", "shifted"):
        case "in place":
            written = nest.local("T *", "same", f"in->seed % 16 ? {given} : {written}")
        case "either":
            written = nest.local("T *", "either", f"{given} + (in->seed % 2 ? 0 : stride)")
        case "shifted":
            written = f"({given} + {nest.pick(1, 8)})"
    source = f"{given}[{read}]"
    target = f"{written}[{read if nest.chance(0.8) else _subscript(nest)}]"
    work = _through_scratch(nest, source, target)
    if nest.chance(0.25):
        work = _each(f"{target} = {source} / ({nest.constant()} + {source} * {source});")
    if nest.chance(0.2):
        test = nest.pick("i != distance", "i < stop", "(unsigned)(i - distance) > 2")
        work = f"if ({test}) {{\n{work}\n}}"
    rare = nest.pick("i == stop", "i == stop", "stride == 5 && m == 3", "2 * i == n")
    steps = [
        nest.perhaps_called(work),
        f"if ({rare})\n{nest.pick('warn(i);', '{ warn(i); break; }')}",
    ]
    return "\n".join(nest.random.sample(steps, 2))
