"""Families of numerical loops over grids, with subscripts that are affine in the counters."""

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext

from irgraph.training.mvgnn.generator.kernel import Kernel
from irgraph.training.mvgnn.generator.storage import Array, Counter, Subscript


def _reads(k: Kernel, at: Sequence[Counter], most: int = 3) -> list[str]:
    """Cells of new arrays, each indexed by some of the counters."""
    choices = [k.random.sample(at, k.random.randint(1, min(len(at), 3))) for _ in k.some(1, most)]
    return [k.array(*axes, sliced=k.chance(0.5))[axes] for axes in choices]


def fill(k: Kernel) -> None:
    with k.nest() as at:
        for _ in k.some(1, 4):
            value = k.pick("0", "1", k.formula(*at), f"({at[0]} * {at[-1]} + 1) % {k.n}")
            if k.chance(0.3):
                with k.loop(0, k.pick(2, 3, 4, 6)) as part:
                    k.line(f"{k.array(*at, part)[*at, part]} = {value};")
            else:
                k.line(f"{k.array(*at)[at]} = {value};")


def elementwise(k: Kernel) -> None:
    with k.nest() as at:
        values = _reads(k, at)
        for _ in k.some(1, 5):
            target = k.array(*at)[at]
            with k.block(f"if ({values[0]} > {k.middle})") if k.chance(0.2) else nullcontext():
                if k.chance(0.3):
                    k.accumulate(target, k.pick(*values))
                else:
                    k.assign(target, k.pick(*values), k.pick(target, *values))
            values.append(k.scalar(k.formula(target)) if k.chance(0.5) else target)


def small_blocks(k: Kernel) -> None:
    """Long bodies that work on a small matrix and vector in each cell."""
    width = k.pick(2, 3, 4, 5, 6)
    rank = min(k.rank, 3 - len(k.leading))
    matrix, vector, source = k.grid(rank, width, width), k.grid(rank, width), k.grid(rank, width)
    with k.nest(rank) as at:
        factors = [k.scalar(k.formula(source[*at, part % width])) for part in k.some(1, 4)]
        for _ in k.some(1, 3):
            kind = k.pick("set", "set", "apply", "eliminate", "rotate")
            if kind == "set":
                with k.components(width) as rows, k.components(width) as columns:
                    for row in rows:
                        for column in columns:
                            k.assign(matrix[*at, row, column], k.pick(*factors), source[*at, row])
            elif kind == "apply":
                with k.components(width) as rows, k.components(width) as columns:
                    for row in rows:
                        for column in columns:
                            operands = matrix[*at, row, column], source[*at, column]
                            k.accumulate(vector[*at, row], *operands, operator="-")
            elif kind == "eliminate":
                with k.loop(0, width) as pivot, k.loop(f"{pivot} + 1", width) as row:
                    k.assign(vector[*at, row], vector[*at, row], vector[*at, pivot], factors[0])
            else:
                old = [k.scalar(vector[*at, part]) for part in range(width)]
                for part in range(width):
                    k.assign(vector[*at, part], k.pick(*old), k.pick(*old), k.pick(*factors))


def _smooth(k: Kernel, target: Array, source: Array, width: int) -> None:
    with k.nest(low=k.pick(1, 1, 2)) as at, k.components(width) as parts:
        for part in parts:
            cells = [k.near(at) for _ in k.some(2, 7)]
            moved = [axis for axis in at if any(axis not in cell for cell in cells)]
            k.tag("wavefront" if target is source and k.rank > 1 else "stencil", *moved)
            k.assign(target[*at, part], *(source[*cell, part] for cell in cells))


def flux(k: Kernel) -> None:
    """Stencils on grids with several components."""
    width = k.pick(1, 2, 3, 5)
    grids = [k.grid(None, width) for _ in range(3)]
    for _ in k.some(1, 2):
        _smooth(k, k.pick(*grids[:2]), k.pick(*grids[1:]), width)


def time_steps(k: Kernel) -> None:
    grids = [k.grid() for _ in k.some(2, 3)]
    steps: list[int | str] = [3, 4, k.n]
    with k.loop(0, k.pick(*steps)) as time:
        k.tag("wavefront", time)
        for number, source in enumerate(grids):
            target = grids[(number + 1) % len(grids)]
            with k.nest(low=1) as at:
                if number and k.chance(0.4):
                    k.line(f"{target[at]} = {source[at]};")
                else:
                    k.tag("stencil", *at)
                    cells = [source[k.near(at, axis)] for axis in range(k.rank)]
                    k.assign(target[at], *cells, source[k.near(at)], k.pick(source, target)[at])


def relaxation(k: Kernel) -> None:
    grid = k.grid()
    with k.nest(low=1) as at:
        axes = k.random.sample(range(k.rank), k.random.randint(1, k.rank))
        if len(axes) > 1:
            k.tag("wavefront", *(at[axis] for axis in axes))
        cells = [grid[k.near(at, axis)] for axis in axes for _ in k.some(1, 2)]
        k.assign(grid[at], *cells, *_reads(k, at, 1))


def line_solver(k: Kernel) -> None:
    """Recurrences along one axis, forwards and back, which leave the other axes free."""
    width = k.pick(1, 1, 3, 4, 5)
    axis = k.random.randrange(k.rank)
    grids = [k.grid(None, width) for _ in range(2)]
    for down in k.pick([False], [True], [False, True]):
        with ExitStack() as stack:
            at = [stack.enter_context(k.loop(1, down=down and a == axis)) for a in range(k.rank)]
            here: list[Subscript] = list(at)
            other = list(here)
            other[axis] = f"{at[axis]} {k.pick('+', '-')} 1"
            if k.chance(0.4):
                other[axis] = k.scalar(str(other[axis]), "int")
            factor = k.scalar(k.formula(grids[1][*at, 0])) if k.chance(0.5) else "c"
            for grid in grids[: k.pick(1, 2)]:
                written, read = k.pick((here, other), (here, other), (other, here))
                with k.components(width) as parts:
                    for part in parts:
                        cell = grid[*written, part]
                        k.assign(cell, cell, grid[*read, part], factor)


def contraction(k: Kernel) -> None:
    """Sums of products over some of the axes."""
    with k.nest(min(k.rank, 2)) as at:
        target = k.array(*at)[at]
        total = k.scalar(k.pick("0", target)) if k.chance(0.4) else target
        if total == target and k.chance(0.6):
            k.assign(target, *k.pick([], [target]))
        for _ in k.some(1, 2):
            with k.loop(0, k.pick(None, None, 3, f"{at[0]} + 1")) as inner:
                operands = [k.array(axis, inner)[axis, inner] for axis in at]
                k.accumulate(total, *operands, operator=k.pick("+", "+", "-"))
        if total != target or k.chance(0.3):
            k.assign(target, total)


def projection(k: Kernel) -> None:
    """Accumulates into arrays that lack some of the nest's axes."""
    with k.nest(max(k.rank, 2)) as at:
        for _ in k.some(1, 2):
            axes = k.random.sample(at, k.random.randint(1, len(at) - 1))
            target = k.array(*axes, sliced=k.chance(0.7))[axes]
            if k.chance(0.75):
                k.accumulate(target, *_reads(k, at))
            else:
                k.line(f"{target} = {target} * c + {k.formula(*_reads(k, at))};")


def norms(k: Kernel) -> None:
    totals = [k.state() for _ in k.some(0, 3)]
    width = k.pick(2, 3, 5)
    sums = k.array(width, sliced=False, local=k.chance(0.5))
    with k.nest() as at:
        for total in totals:
            value = k.array(*at)[at]
            if k.chance(0.25):
                with k.block(f"if ({value} > {k.middle})"):
                    k.accumulate(total, operator="+")
            else:
                k.accumulate(total, value, k.pick(value, *_reads(k, at, 1)))
        if not totals or k.chance(0.2):
            with k.loop(0, width) as part:
                error = k.scalar(k.formula(k.array(*at, width)[*at, part]))
                k.accumulate(sums[part], error, error, operator="+")
    for total in totals:
        if k.chance(0.4):
            with k.nest(1) as at:
                k.assign(k.array(*at)[at], total, *_reads(k, at, 1))


def triangles(k: Kernel) -> None:
    """Updates a matrix in place over triangular ranges, with the counters in any role."""
    matrix, vector = k.grid(2), k.grid(1)

    def cell(at: Sequence[Counter], *, inner: bool) -> str:
        axes = [at[-1], k.pick(*at[:-1] or at)] if inner else [k.pick(*at), k.pick(*at)]
        k.random.shuffle(axes)
        return vector[axes[0]] if k.chance(0.2) else matrix[axes]

    def level(at: list[Counter]) -> None:
        outer = k.pick(*at)
        bounds: list[tuple[int | str, str | None]]
        bounds = [(0, str(outer)), (f"{outer} + 1", None), (str(outer), None), (0, None)]
        with k.loop(*k.pick(*bounds)) as counter:
            inside = [*at, counter]
            if len(inside) < 3 and k.chance(0.6):
                level(inside)
                if k.chance(0.5):
                    k.assign(matrix[inside], matrix[inside], cell(inside, inner=False))
                return
            target = matrix[at[0], at[-1]] if k.chance(0.5) else cell(inside, inner=True)
            operands = cell(inside, inner=True), k.pick(cell(inside, inner=True), *_reads(k, at, 1))
            if k.chance(0.7):
                k.accumulate(target, *operands, operator=k.pick("+", "-", "-", "<"))
            else:
                k.assign(target, *operands)

    with k.loop() as first:
        for _ in k.some(1, 2):
            level([first])
        if k.chance(0.5):
            k.assign(k.pick(vector[first], matrix[first, first]), matrix[first, first])


def affine_mix(k: Kernel) -> None:
    """Statements on a few arrays, with shifted, mirrored, fixed and swapped subscripts."""
    grids = [k.grid() for _ in k.some(2, 4)]
    with k.nest(low=k.pick(1, 2)) as at:

        def cell(plain: float) -> str:
            subscripts: list[Subscript] = list(at)
            if not k.chance(plain):
                axis = k.random.randrange(k.rank)
                moved = k.near(at, axis)[axis]
                others = f"{k.n} - {at[axis]}", f"{at[axis]} / 2", 0, k.n, k.pick(*at)
                subscripts[axis] = k.pick(moved, moved, moved, *others)
            return k.pick(*grids)[subscripts]

        for _ in k.some(1, 3):
            k.assign(cell(0.85), *(cell(0.5) for _ in k.some(1, 3)))


def borders(k: Kernel) -> None:
    """Faces of a grid, set from other faces."""
    rank, width = max(k.rank, 2), k.pick(1, 3, 4)
    grid = k.grid(rank, width)
    for _ in k.some(1, 3):
        axis = k.random.randrange(rank)
        faces: list[Subscript] = [0, 1, 2, f"{k.n} - 1", k.n]
        if k.chance(0.4):
            faces[0] = k.given("int", "0")
        with k.nest(rank - 1) as at, k.components(width) as parts:
            k.random.shuffle(faces)
            for part in parts:
                cells = [grid[*at[:axis], face, *at[axis:], part] for face in faces]
                k.assign(cells[0], *cells[1 : k.pick(2, 3, 4)])


def work_arrays(k: Kernel) -> None:
    """Each iteration fills scratch arrays and then reads them, but may leave old cells in."""
    short = k.chance(0.4)
    high = k.pick(3, 4, 6) if short else None
    width = k.pick(1, 1, 2, 4)
    works = [
        k.array(high or k.extent, width, sliced=False, local=k.chance(0.4)) for _ in k.some(1, 3)
    ]
    flaw = k.pick(*[None] * 6, "late", "partial", "kept")
    with k.nest(min(k.rank, 2)) as at:

        def produce() -> None:
            with k.loop(0, high) as cell, ExitStack() as stack:
                value = k.array(*at, cell)[*at, cell]
                if flaw == "partial":
                    stack.enter_context(k.block(f"if ({value} > {k.middle})"))
                for work in works:
                    with k.components(width) as parts:
                        for part in parts:
                            old = [work[cell, part]] if flaw == "kept" else []
                            k.assign(work[cell, part], value, *old)

        if flaw != "late":
            produce()
        if k.chance(0.25):
            with k.loop(1, high) as cell:
                k.assign(works[0][cell, 0], works[0][cell, 0], works[0][f"{cell} - 1", 0])
        with k.loop(1, high) as cell, k.components(width) as parts:
            back = k.chance(0.5)
            if back:
                k.tag("stencil", cell)
            out = k.array(*at, cell, width)
            for part in parts:
                cells = [work[f"{cell} - 1" if back else cell, part] for work in works]
                k.assign(out[*at, cell, part], works[0][cell, part], *cells)
        if flaw == "late":
            produce()


def strides(k: Kernel) -> None:
    """Tiles, coarse and fine grids, and the stages of a butterfly."""
    kind = k.pick("tiles", "coarsen", "refine", "colours", "stages")
    line, other = k.array(4 * k.extent), k.array(4 * k.extent)
    if kind == "tiles":
        width = k.pick(2, 3, 4)
        with k.loop() as tile, k.loop(0, width + k.pick(0, 0, 0, 1) * (width < 4)) as part:
            index = f"{tile} * {width} + {part}"
            k.assign(line[index], line[index], other[k.pick(index, str(part))])
    elif kind == "coarsen":
        with k.loop(1) as at:
            k.tag("stencil", at)
            fine = k.pick(line, other, other)
            k.assign(line[at], *(fine[f"2 * {at} + {shift}"] for shift in (-1, 0, 1)))
    elif kind == "refine":
        with k.loop(1) as at:
            for shift in k.pick((0, 1), (-1, 0), (-1, 0, 1)):
                k.assign(line[f"2 * {at} + {shift}"], line[f"2 * {at} + {shift}"], other[at])
    elif kind == "colours":
        with k.loop(0, 2) as colour, k.loop(f"1 + {colour}", step=k.pick(2, 2, 1)) as at:
            k.tag("stencil", at)
            k.assign(line[at], line[f"{at} - 1"], line[f"{at} + 1"])
    else:
        half, start = k.fresh("i"), k.fresh("i")
        with (
            k.repeat(f"for (int {half} = 1; {half} < 16; {half} *= 2)"),
            k.repeat(f"for (int {start} = 0; {start} < 16; {start} += 2 * {half})"),
            k.loop(0, half) as at,
        ):
            cells = line[f"{start} + {at}"], line[f"{start} + {at} + {half}"]
            old = [k.scalar(cell) for cell in cells]
            for cell in cells:
                k.assign(cell, *old, other[at])


def tables(k: Kernel) -> None:
    """Dynamic programming: each cell is the best of earlier ones."""
    table, cost = k.grid(2), k.grid(2)
    with k.loop(1, down=False) as row, k.loop(1, down=False) as column:
        steps = k.random.sample([(1, 0), (0, 1), (1, 1), (1, -1)], k.pick(1, 2, 3))
        k.tag("wavefront", row, column)
        best = k.scalar(cost[row, column])
        for up, left in steps:
            k.accumulate(best, table[f"{row} - {up}", f"{column} - {left}"], operator=">")
        if k.chance(0.3):
            with k.loop(0, str(row)) as split:
                k.accumulate(best, table[split, column], cost[row, split], operator=">")
        k.line(f"{table[row, column]} = {best};")


def particles(k: Kernel) -> None:
    position, force = k.grid(1, 3), k.grid(1, 3)
    energy = k.state()
    mutual = k.chance(0.4)
    with k.loop() as one:
        with k.loop(f"{one} + 1" if mutual else 0) as other:
            gaps = [k.scalar(f"{position[one, x]} - {position[other, x]}") for x in range(3)]
            pull = k.scalar(k.formula(*gaps))
            with k.components(3) as parts:
                for part in parts:
                    k.accumulate(force[one, part], pull, operator="+")
                    if mutual:
                        k.accumulate(force[other, part], pull, operator="-")
            if k.chance(0.5):
                k.accumulate(energy, pull, operator="+")
        if k.chance(0.35):
            with k.loop(0, 3) as axis:
                k.assign(position[one, axis], position[one, axis], force[one, axis])
