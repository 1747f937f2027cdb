"""Sweeps whose cells read and write their neighbours, and sometimes cells far away.

Row `i` runs over 3..n + 2 and column `j` over 4..end - 1, where `end` is at most 24. So a neighbour
up to three cells away lies in a grid of 46 rows of 32. The text also uses support.h's `in`.
"""

import re
from dataclasses import dataclass, field
from random import Random

from tests.fuzz.campaign import Campaign
from tests.fuzz.comparison import Setting
from tests.fuzz.draft import Draft
from tests.fuzz.programs import Case, Program, finish_text

_MARK = "// the rows"
_CXX_PERIOD = 4
# How each layout is set up, and spells the cell in row {0} and column {1}.
_GRIDS = {
    "declared rows": ("T (*g)[32] = (T (*)[32])in->a;", "g[{0}][{1}]"),
    "stride": ("T *g = (T *)in->a;\nint stride = end + in->m - 2;", "g[({0}) * stride + {1}]"),
    "table": (
        'T *g[46];\n_Pragma("pcc serial")\nfor (int k = 0; k < 46; k++)\n'
        "g[k] = (T *)in->a + (in->m == 1 && k == in->d ? 4 : k) * (in->m ? 32 : 12);",
        "g[{0}][{1}]",
    ),
    "two rows": ("T (*g)[32] = (T (*)[32])in->a;", "g[({0}) % 2][{1}]"),
    "one row": ("T *g = (T *)in->a;", "g[{1}]"),
}


@dataclass(slots=True)
class _Sweep(Draft):
    is_integer: bool
    may_tile: bool  # its nest is perfect, and few cells use a later column of an earlier row
    spelling: str = ""
    kinds: list[str] = field(default_factory=list)

    def variant(self, feature: str, *names: str) -> str:
        self.kinds.append(f"{feature}: {(name := self.pick(*names))}")
        return name

    def cell(self, down: int, column: str) -> str:
        return self.spelling.format(f"i + {down}", column)

    def neighbour(self) -> str:
        down, right = self.pick(-2, -1, -1, -1, 0, 1), self.random.randint(-3, 3)
        return self.cell(down, f"j + {abs(right) * max(down, -1) if self.may_tile else right}")

    def edge(self) -> str:
        return self.pick("3", "4", "7", "end", "end - 1")


def _mixer(sweep: _Sweep) -> str:
    mixed = "x * 31 + (y >> 3)" if sweep.is_integer else "x * 0.43 + y * 0.51"
    kind = sweep.variant("callee", "branch", "loop", "noinline")
    looped = f"for (int k = 0; k < 2; k++)\nx = {mixed};\nreturn x;"
    body = f"return x > y ? {mixed} : y - x / 2;" if kind == "branch" else looped
    attribute = "__attribute__((noinline)) " * (kind == "noinline")
    return f"static {attribute}T mix$(T x, T y) {{\n{body}\n}}"


def _cell_statements(sweep: _Sweep) -> list[str]:
    above = sweep.cell(
        sweep.pick(-1, -1, 1), "j" if sweep.may_tile else sweep.pick("j", "j - 1", "j + 1")
    )
    beside = sweep.cell(0, sweep.pick("j - 1", "j + 1"))
    reads = [sweep.neighbour() for _ in range(sweep.pick(0, 1, 2))]
    if sweep.chance(0.15):
        far = sweep.variant("far column", "28 - j", "end - 1", "4", "j + in->d % 4", "j / 2")
        reads.append(sweep.cell(-1, far))
    if sweep.chance(0.3):
        sweep.before.append("const T *other = (const T *)in->b;")
        reads.append("other[i * 32 + j]")
    lines = [f"T v = mix$({above}, {beside});", *(f"v = mix$(v, {each});" for each in reads)]
    own = f"{sweep.cell(0, 'j')} = v;"
    match sweep.variant("write", *["own"] * 4, "conditional", "scatter", "continue", "break"):
        case "own":
            return [*lines, own]
        case "conditional":
            return [*lines, f"if (v > {sweep.cell(0, 'j')})\n{own}"]
        case "scatter":
            return [*lines, own, f"{sweep.neighbour()} += v;"]
        case jump:
            return [*lines, f"if ((i + j) % 9 == in->m)\n{jump};", own]


def _add_state(sweep: _Sweep, first: list[str], cell: list[str]) -> None:
    states = ("along the row", "count", "best", "scratch", "stale scratch", "last value", "errno")
    match sweep.variant("state", "none", "none", *states):
        case "along the row" if sweep.may_tile:
            sweep.before.append("T left = 0;")
            cell.append(f"if (j == 4)\nleft = i;\n{sweep.cell(0, 'j')} = left = mix$(left, v);")
        case "along the row":
            first.append("T left = i;")
            cell.append(f"{sweep.cell(0, 'j')} = left = mix$(left, v);")
        case "count":
            count = sweep.variable("unsigned", "count", "1")
            cell.append(f"{count} += v > 1;")
            sweep.after.append(f"show_integer({count});")
        case "best":
            sweep.before.append("T best = 0;\nint where = 0;")
            cell.append(f"if (v {sweep.pick('>', '>=')} best) {{\nbest = v;\nwhere = i + j;\n}}")
            sweep.after.append("SHOW_CELL(T, best);\nshow_integer(where);")
        case "errno":
            sweep.before.append("errno = 0;")
            cell.append("if (log((i * 7 + j * 5 + in->d) % 61 - 1.0) > 4.05)")
            cell.append(f"{sweep.cell(0, 'j')} = 1;")
            sweep.after.append("show_integer(errno);")
        case "last value":
            sweep.before.append("T last = 0;")
            cell.append(sweep.pick("last = v;", "if (j == 5)\nlast = v;"))
            sweep.after.append("SHOW_CELL(T, last);")
        case "stale scratch":
            sweep.before.append("T work[3] = {0};")
            cell.append("if (j == 4)\nfor (int k = 0; k < 3; k++)\nwork[k] = v + k;")
            cell.append(f"{sweep.cell(0, 'j')} += work[in->m % 3];")
        case "scratch":
            sweep.after.append(sweep.pick("", "show_cells(work, sizeof work);"))
            sweep.before.append("T work[3] = {0};")
            cell.append("for (int k = 0; k < 3; k++)\nwork[k] = v + k;")
            cell.append(f"{sweep.cell(0, 'j')} = mix$(work[in->m % 3], work[1]);")


def _beside_columns(sweep: _Sweep, where: str) -> str:
    if sweep.may_tile:
        return ""
    match sweep.variant(where, *["none"] * 4, "own edge", "edge above", "conditional", "loop"):
        case "none":
            return ""
        case "own edge":
            return f"{sweep.cell(0, sweep.edge())} = i;"
        case "loop":
            return f"for (int k = 4; k < 6; k++)\n{sweep.cell(0, 'k')} += {sweep.cell(-1, 'k')};"
        case kind:
            test = "if (i % 3 == 1)\n" * (kind == "conditional")
            return f"{test}{sweep.cell(0, sweep.edge())} += {sweep.cell(-1, sweep.edge())};"


def _column_loop(sweep: _Sweep, body: str) -> str:
    headers = {
        "up": "for (int j = 4; j < end; j++)",
        "down": "for (long j = end - 1; j >= 4; j--)",
        "by two": "for (int j = 4 + i % 2; j < end; j += 2)",
        "from the diagonal": "for (int j = i + 1; j < end; j++)",
        "to the diagonal": "for (int j = 4; j < end && j <= i; j++)",
        "ragged": "for (int j = 4; j < 4 + in->p[i] % 20; j++)",
        "skipped": "if (i % 4 != in->m)\nfor (int j = 4; j < end; j++)",
        "while": "int j = 3;\nwhile (++j < end)",
    }
    usual = ["up"] * (12 if sweep.may_tile else 4)
    return f"{headers[sweep.variant('columns', *usual, 'down', *headers)]} {{\n{body}\n}}"


def generate_case(seed: int, number: int, *, cxx: bool, ballast: bool) -> Case:
    random = Random(f"sweep {seed}:{number}")
    sweep = _Sweep(random, cxx, random.random() < 0.5, random.random() < 0.4)
    setup, sweep.spelling = _GRIDS[sweep.variant("grid", "declared rows", "stride", *_GRIDS)]
    first, cell = [_beside_columns(sweep, "before")], _cell_statements(sweep)
    _add_state(sweep, first, cell)
    columns = _column_loop(sweep, "\n".join(["ballast();" * ballast, *cell]))
    rows = sweep.pick(*["int i = 3; i < n + 3; i++"] * 2, "int i = n + 2; i >= 3; i--")
    row = "\n".join([*first, columns, _beside_columns(sweep, "after")])
    nest = f"for ({rows}) {{ {_MARK}\n{row}\n}}"
    if sweep.variant("steps", *["one"] * 5, "several") == "several":
        steps = sweep.pick("16", "in->m")
        nest = f"for (int step = 0; step < {steps}; step++) {{ {_MARK}\n{nest}\n}}"
    start = "void case$(const struct input *in) {\nint n = in->n, end = 24 - in->d % 21;"
    pieces = [*sweep.outside, _mixer(sweep), start, setup, *sweep.before, nest, *sweep.after, "}"]
    text = re.sub(r"\bT\b", "unsigned" if sweep.is_integer else "double", "\n".join(pieces))
    return Case(
        number,
        tuple(sweep.kinds),
        finish_text(number, sweep.kinds, text),
        traits=f"{'CELL_32' if sweep.is_integer else 'CELL_DOUBLE'}, 0",
        is_integer=sweep.is_integer,
        mark=_MARK,
    )


class SweepCampaign(Campaign):
    loops_per_program = 50

    def generate(self, numbers: range, turn: int, setting: Setting) -> Program:
        cxx, ballast = turn % _CXX_PERIOD == 1, setting.has_work_test
        cases = [generate_case(self.seed, number, cxx=cxx, ballast=ballast) for number in numbers]
        return Program(cases, cxx)
