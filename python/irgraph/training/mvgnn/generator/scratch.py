"""Families whose work arrays only a profile can show to be private, each with a flawed twin."""

from irgraph.training.mvgnn.generator.kernel import Kernel


def _buffer(k: Kernel, cells: int) -> str:
    """A global, local or allocated array of doubles, filled."""
    name, kind = k.fresh("a"), k.pick("global", "global", "heap", "local")
    if kind == "heap":
        return k.given("double *", f"fill_double(malloc({8 * cells}), {cells})")
    if kind == "global":
        k.define(f"static double {name}[{cells}];")
    else:
        k.line(f"double {name}[{cells}];")
    k.line(f"fill_double({name}, {cells});")
    return name


def stacks(k: Kernel) -> None:
    """Filled to a length that depends on the data."""
    works = [_buffer(k, k.extent + 1) for _ in k.some(1, 3)]
    flawed = k.chance(0.25)
    with k.loop() as at:
        length, total = k.scalar("0", "int"), k.scalar("0", "double")
        with k.loop() as cell:
            value = k.array(at, cell)[at, cell]
            with k.block(f"if ({value} > {k.middle})"):
                for work in works:
                    k.assign(f"{work}[{length}]", value)
                k.line(f"{length}++;")
        if flawed:
            k.line(f"{length}++;")
        if k.chance(0.5):
            with k.repeat(f"while ({length}--)", "ordered"):
                k.assign(total, total, *(f"{work}[{length}]" for work in works))
        else:
            with k.loop(0, length) as cell:
                k.accumulate(total, *(f"{work}[{cell}]" for work in works))
        k.assign(k.array(at)[at], total)


def lookups(k: Kernel) -> None:
    """Tables that each iteration builds, and reads at computed places; in short or long bodies."""
    width = k.pick(4, 8, 12)
    works = [_buffer(k, width) for _ in k.some(1, k.pick(1, 2, 6))]
    filled = width - 2 if k.chance(0.25) else width
    bounds: list[int | str] = [filled, k.given("int", str(filled))]
    bound = k.pick(*bounds)
    keys = k.given("int *", f"distinct({k.extent})")
    with k.loop() as at:
        value = k.scalar(k.array(at)[at], "double")
        if filled < width:
            k.line(f"if ({at} % 3 == 1) {works[0]}[{width - 1}] = {value};")
        for work in works:
            with k.loop(0, bound) as cell:
                k.assign(f"{work}[{cell}]", value, cell)
            with k.loop(0, width) as cell:
                place = k.pick(
                    f"({keys}[{at}] + {cell}) % {width}",
                    f"({at} * 5 + {cell}) % {width}",
                    f"{cell} * {k.given('int', '1')}",
                )
                k.accumulate(value, f"{work}[{place}]", operator="+")
        k.assign(k.array(at)[at], value)


def double_buffers(k: Kernel) -> None:
    """Callees pass data from one buffer to another and back, with strides that are arguments."""
    first, second = _buffer(k, 16), _buffer(k, 16)
    step, rounds = k.fresh("f"), k.fresh("f")
    check = 'if (size < 1) {\nprintf("bad size\\n");\nexit(1);\n}' if k.chance(0.5) else ""
    value = k.formula("from[row * width + i]", "from[i]")
    stop = k.pick("", "if (i == stages - 1) break;")
    k.define(
        f"static void {step}(int size, int width, double *from, double *to, double c) {{\n"
        "for (int row = 0; row < size / width; row++) {\nfor (int i = 0; i < width; i++) {\n"
        f"to[i * (size / width) + row] = {value};\n}}\n}}\n}}"
    )
    k.define(
        f"static void {rounds}(int size, int stages, double *one, double *other, double c) {{\n"
        f"{check}\nfor (int i = 0; i < stages; i += 2) {{{' // ordered' if stop else ''}\n"
        f"{step}(size, 1 << i, one, other, c);\n{stop}\n"
        f"{step}(size, 2 << i, other, one, c);\n}}\n}}"
    )
    size = k.given("int", "16")
    loaded = f"{size} - 3" if k.chance(0.25) else size
    with k.loops(min(k.rank, 2)) as at:
        data = k.array(*at, 16)
        with k.loop(0, loaded) as cell:
            k.line(f"{first}[{cell}] = {data[*at, cell]};")
        k.line(f"{rounds}({size}, {k.pick(2, 3, 4)}, {first}, {second}, c);")
        with k.loop(0, size) as cell:
            k.line(f"{data[*at, cell]} = {k.pick(first, second)}[{cell}];")


def static_buffers(k: Kernel) -> None:
    """A callee's own array, which another function reads, perhaps by recursion."""
    reader, worker, width = k.fresh("f"), k.fresh("f"), k.pick(4, 8)
    reading = k.pick(
        f"return size == 1 ? cells[0] : {reader}(cells, size / 2)"
        f" + {reader}(cells + size / 2, size / 2);",
        f"return size ? cells[size - 1] + 0.5 * {reader}(cells, size - 1) : 0;",
        "double total = 0;\nfor (int i = 0; i < size; i++) {\ntotal += // update +\n"
        "cells[i * 3 % size];\n}\nreturn total;",
    )
    old = ["cells[i]"] if k.chance(0.25) else []
    k.define(f"static double {reader}(const double *cells, int size) {{\n{reading}\n}}")
    k.define(
        f"static double {worker}(double x, int size, double c) {{\nstatic double cells[{width}];\n"
        f"for (int i = 0; i < size; i++) {{\ncells[i] = {k.formula('x', 'i', *old)};\n}}\n"
        f"return {reader}(cells, size);\n}}"
    )
    with k.nest(min(k.rank, 2)) as at:
        k.assign(k.array(*at)[at], f"{worker}({k.array(*at)[at]}, {width}, c)")
