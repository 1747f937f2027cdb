"""Prints estimates of trip counts and work, taking each counter at the middle of its range."""

from collections.abc import Iterable

from irgraph.emit.affine.names import outer_name
from irgraph.legality.nests.model import Statement


def trips(statement: Statement, outer: int = 0) -> list[str]:
    """Of its loops from depth `outer` down."""
    middles = {name: outer_name(depth) for depth, name in enumerate(statement.counters[:outer])}
    found = []
    for name, level in list(zip(statement.counters, statement.levels, strict=True))[outer:]:
        found.append(f"(({(level.high - level.low).render(middles)}) / {abs(level.step)} + 1)")
        middles[name] = f"(((__pcc_i64){(level.high + level.low).render(middles)}) / 2)"
    return found


def work(statements: Iterable[Statement], outer: int = 0) -> str:
    terms = []
    for statement in statements:
        cycles = str(statement.cycles)
        for count in trips(statement, outer):
            cycles = f"__pcc_times({cycles}, {count})"
        terms.append(cycles)
    return f"({' + '.join(terms)})"
