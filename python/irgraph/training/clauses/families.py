"""Short loops in which the use of scalars settles the clauses, each with flawed twins.

MV-GNN's families, which are mostly about arrays, are drawn beside these.
"""

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext

from irgraph.training.mvgnn.generator.kernel import Kernel
from irgraph.training.mvgnn.generator.programs import FAMILIES, Family
from irgraph.training.mvgnn.generator.storage import Counter


def _settings(k: Kernel) -> list[str]:
    """Numbers that the loop only reads."""
    sources = ["c", k.middle, k.grid(1)[0], f"{k.n} + 1"]
    return [k.scalar(k.pick(*sources)) for _ in k.some(0, k.pick(0, 1, 3))]


def _values(k: Kernel, at: Sequence[Counter], settings: Sequence[str]) -> list[str]:
    """Cells and temporaries to compute with."""
    values = [k.array(*at)[at] for _ in k.some(1, 2)]
    if k.chance(0.15):
        index = k.scalar(k.pick(f"{k.n} - {at[-1]}", f"{at[-1]} + 1", f"{at[0]} / 2"), "int")
        values.append(k.grid(1)[index])
    for _ in k.some(0, k.pick(0, 0, 1, 3)):
        values.append(k.scalar(_mix(k, [*values, str(at[-1])], settings)))
    return values


def _mix(k: Kernel, values: Sequence[str], settings: Sequence[str]) -> str:
    operands = [k.pick(*values) for _ in k.some(1, k.pick(1, 2, 3))]
    operands += [each for each in settings if k.chance(0.6)]
    return operands[0] if len(operands) == 1 and k.chance(0.6) else k.formula(*operands)


def _update(k: Kernel, total: str, value: str) -> None:
    """Only the accumulator is on an `update` line."""
    form = k.pick("usual", "usual", "usual", "bare", "bare", "chain", "mirrored", "count", "bits")
    operator = k.pick("+", "+", "+", "+", "*")
    if form == "usual":
        k.accumulate(total, value)
    elif form == "count":
        with k.block(f"if ({value} {k.pick('>', '<', '!=')} {k.middle})"):
            k.line(k.pick(f"{total}++;", f"{total} += 1;", f"++{total};"), "update", "+")
    elif form == "mirrored":
        k.line(f"{total} =", "update", operator)
        k.line(f"{value} {operator}")
        k.line(f"{total};", "update", operator)
    else:
        if form == "bits" and not k.real:
            operator = k.pick("|", "&", "^")
        spelling = k.pick(f"{total} {operator}=", f"{total} = {total} {operator}")
        k.line(spelling, "update", operator)
        k.line(f"{value} {operator} {k.formula()};" if form == "chain" else f"{value};")


def _body(k: Kernel, *, sums: int, lasts: int) -> None:
    settings = _settings(k)
    totals = [k.scalar(k.pick("0", "0", "1")) for _ in range(sums)]
    kept = [k.scalar("0", k.pick(None, "int")) for _ in range(lasts)]
    flaw = k.pick(*[None] * 14, "early", "seen", "shifted")
    with k.loops(k.pick(1, 1, 1, k.rank), int(flaw == "shifted" or k.chance(0.2))) as at:
        values, out = _values(k, at, settings), k.array(*at)
        for last in kept:
            if flaw == "early":
                k.assign(k.array(*at)[at], last)
            k.line(f"{last} = {_mix(k, [*values, *map(str, at), str(at[-1])], settings)};")
            values += [last] * k.pick(0, 2)
        for total in totals:
            with k.block(f"if ({values[0]} > {k.middle})") if k.chance(0.15) else nullcontext():
                _update(k, total, _mix(k, values, settings))
        if flaw == "shifted":
            k.assign(out[at], out[k.near(at)], *settings)
        elif flaw == "seen" and totals:
            k.assign(out[at], totals[0])
        elif not (totals or kept) or k.chance(0.35):
            k.line(f"{out[at]} = {_mix(k, [*values, out[at], str(at[0])], settings)};")
    for result in (*totals, *(last for last in kept if k.chance(0.8))):
        k.result(result)


def maps(k: Kernel) -> None:
    _body(k, sums=0, lasts=0)


def sums(k: Kernel) -> None:
    _body(k, sums=k.pick(1, 1, 1, 2, 3), lasts=0)


def last_values(k: Kernel) -> None:
    _body(k, sums=k.pick(0, 0, 0, 1), lasts=k.pick(1, 1, 1, 2))


def shifts(k: Kernel) -> None:
    """One statement, which reads a neighbour in its own array or in another."""
    settings, grid = _settings(k), k.grid()
    with k.loops(k.rank, k.pick(1, 1, 2)) as at:
        cells = [grid[at], k.pick(grid, grid, k.grid())[k.near(at)]]
        k.random.shuffle(cells)
        spelling = k.pick("=", "=", "+=")
        k.line(f"{cells[0]} {spelling} {k.formula(cells[1], *settings[:1])};")


def row_sums(k: Kernel) -> None:
    """A scalar is reduced by an inner loop, and private to the outer one or reduced by it too."""
    settings = _settings(k)
    total, whole = k.scalar("0"), k.scalar("0") if k.chance(0.3) else None
    is_reset = k.chance(0.7)
    with k.loop() as row:
        if is_reset:
            k.line(f"{total} = {k.pick('0', '0', k.grid(1)[row])};")
        with k.loop(0, k.pick(None, None, 4, f"{row} + 1")) as column:
            _update(k, total, _mix(k, _values(k, [row, column], settings), settings))
        if whole:
            _update(k, whole, total)
        elif is_reset or k.chance(0.3):
            k.assign(k.grid(1)[row], total)
    if whole or not is_reset or k.chance(0.15):
        k.result(whole or total)


def tiles(k: Kernel) -> None:
    """A grid in blocks, whose inner counters start at the outer ones."""
    settings, side, rank = _settings(k), k.pick(2, 3, 4), k.pick(1, 2, 2)
    grid, is_flawed = k.grid(rank), k.chance(0.2)
    with ExitStack() as stack:
        low = int(is_flawed or k.chance(0.15))
        starts = [stack.enter_context(k.loop(low, down=False, step=side)) for _ in range(rank)]
        at = [stack.enter_context(k.loop(str(x), f"{x} + {side}", down=False)) for x in starts]
        read = grid[[*at[:-1], f"{at[-1]} - 1"]] if is_flawed else k.pick(grid, k.grid(rank))[at]
        k.line(f"{grid[at]} = {_mix(k, [read], settings)};")


def offsets(k: Kernel) -> None:
    """A parameter or a global that only a subscript or an inner loop's bound reads."""
    number, form = k.given("int", "2"), k.pick("row", "shift", "bound")
    total = k.scalar("0") if k.chance(0.3) else None
    with ExitStack() as stack:
        at = [stack.enter_context(k.loop())]
        if form == "bound":
            bounds: list[tuple[int | str, str | None]] = [(number, None), (0, f"{number} + 2")]
            at.append(stack.enter_context(k.loop(*k.pick(*bounds))))
        subscripts: dict[str, Sequence[Counter | str]] = {
            "row": [number, *at],
            "shift": [f"{at[0]} + {number}"],
            "bound": at,
        }
        cells = subscripts[form]
        value = k.grid(len(cells))[cells]
        if total:
            _update(k, total, value)
        else:
            k.line(f"{k.array(*at)[at]} {k.pick('=', '+=')} {_mix(k, [value], [])};")
    if total:
        k.result(total)


def long_bodies(k: Kernel) -> None:
    """More statements than the text view reads. A flawed one sweeps its own output."""
    settings, width = _settings(k), k.pick(3, 4, 6, 8)
    total, is_flawed = k.scalar("0") if k.chance(0.15) else None, k.chance(0.25)
    with k.loops(k.rank, 1) as at:
        out, near = k.array(*at, width), k.near(at)
        source = out if is_flawed else k.array(*at, width)
        values = [source[[*cell, part]] for cell in (at, near) for part in range(width)]
        for _ in k.some(0, k.pick(0, 3, 8)):
            values.append(k.scalar(_mix(k, values, settings)))
        for part in range(width):
            cell = out[[*at, part]]
            k.assign(cell, *k.random.sample([cell, *values], 3), _mix(k, values, settings))
        if total:
            _update(k, total, out[[*at, 0]])
    if total:
        k.result(total)


# With how often each is drawn.
WEIGHTS: dict[Family, int] = {
    **FAMILIES, maps: 14, sums: 34, last_values: 40, shifts: 14, row_sums: 12,
    tiles: 4, offsets: 10, long_bodies: 12,
}  # fmt: skip
