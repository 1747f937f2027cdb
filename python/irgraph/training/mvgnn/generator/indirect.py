"""Families of loops that reach memory through index arrays, pointers and calls."""

from irgraph.training.mvgnn.generator.kernel import Kernel


def _indices(k: Kernel) -> str:
    kind = k.pick("distinct", "distinct", "distinct", "colliding", "colliding", "seldom_colliding")
    return k.given("int *", f"{kind}({k.extent})")


def scatters(k: Kernel) -> None:
    index, width = _indices(k), k.pick(1, 1, 3, 8)
    target, source = k.grid(1, width), k.grid(1, width)
    with k.nest(1) as (at,):
        place = k.scalar(f"{index}[{at}]", "int") if k.chance(0.5) else f"{index}[{at}]"
        kind = k.pick("store", "store", "update", "update", "sum", "gather", "in place")
        with k.components(width) as parts:
            for part in parts:
                cell = target[place, part]
                if kind == "store":
                    k.assign(cell, source[at, part])
                elif kind == "update":
                    k.line(f"{cell} = {cell} * c + {k.formula(source[at, part])};")
                elif kind == "sum":
                    k.accumulate(cell, source[at, part], operator="+")
                else:
                    k.assign((source if kind == "gather" else target)[at, part], cell)


def histograms(k: Kernel) -> None:
    bins = k.given("int *", f"calloc({k.extent + 1}, sizeof(int))")
    keys, out = k.given("int *", f"colliding({k.extent})"), k.array(4096, sliced=False)
    with k.loop() as at:
        k.line(k.pick(f"{bins}[{keys}[{at}]]++;", f"{bins}[{keys}[{at}] / 2] += 1;"), "update", "+")
    if k.chance(0.5):
        with k.loop(1) as at:
            k.line(f"{bins}[{at}] = ({bins}[{at}] + {bins}[{at} - 1]) & 255;")
    if k.chance(0.5):
        with k.loop() as at:
            slot = k.scalar(f"{bins}[{keys}[{at}]]++ & 4095", "int")
            k.assign(out[slot], at)


def sparse_rows(k: Kernel) -> None:
    starts = k.given("int *", f"offsets({k.extent})")
    columns = k.given("int *", f"{k.pick('colliding', 'distinct')}({4 * k.extent})")
    values, x, y = (k.array(4 * k.extent) for _ in range(3))
    kind = k.pick("product", "product", "transposed", "solve", "scale", "push")
    with k.nest(1) as (row,):
        total = k.scalar("0")
        with k.loop(f"{starts}[{row}]", f"{starts}[{row} + 1]") as entry:
            column = f"{columns}[{entry}]"
            if kind == "transposed":
                k.accumulate(y[column], values[entry], x[row], operator="+")
            elif kind == "scale":
                k.assign(values[entry], values[entry], x[k.pick(column, str(row))])
            elif kind == "push":
                k.line(f"if ({y[column]} > {y[row]}) {y[column]} = {y[row]} + 1;")
            else:
                k.accumulate(total, values[entry], (y if kind == "solve" else x)[column])
        if kind in ("product", "solve"):
            k.assign(y[row], total)


def aliases(k: Kernel) -> None:
    """Pointer parameters that may overlap, and offsets known only at run time."""
    room = 3 * k.extent
    name, whole = k.fresh("f"), k.given("double *", f"fill_double(malloc({room * 8}), {room})")
    shift = k.given("int", str(k.pick(0, 1, 2, k.extent, k.extent, k.extent)))
    value = k.formula("from[i]")
    if k.chance(0.5):
        k.define(
            f"void {name}(double *to, const double *from, int n, double c) {{\n"
            f"for (int i = 0; i < n; i++) {{\nto[i] = {value};\n}}\n}}"
        )
        k.line(f"{name}({whole} + {shift}, {whole}, {k.n}, c);")
    else:
        with k.nest(1) as (at,):
            cells = [f"{whole}[{at}]", f"{whole}[{at} + {shift}]"]
            k.random.shuffle(cells)
            k.assign(*cells)


def linked_lists(k: Kernel) -> None:
    heads = k.given("struct node **", f"lists({k.extent}, {int(k.chance(0.3))})")
    kind = k.pick("update", "update", "sum", "sum", "reverse", "push")
    with k.nest(1) as (at,):
        node, total = k.scalar(f"{heads}[{at}]", "struct node *"), k.scalar("0", "double")
        if kind == "push":
            head = f"{heads}[{k.pick(str(at), str(at), '0', f'{at} / 2')}]"
            k.line(f"{node} = calloc(1, sizeof *{node});")
            k.line(f"{node}->next = {head};")
            k.line(f"{head} = {node};")
            return
        with k.repeat(f"for (; {node}; {node} = {node}->next)", "ordered"):
            if kind == "sum":
                k.accumulate(total, f"{node}->value")
            elif kind == "update":
                k.line(f"{node}->value = {node}->value * c + {k.formula(f'{node}->key')};")
            else:
                k.line(f"{node}->child[0] = {node}->next;")
        k.assign(k.grid(1)[at], total)


def callees(k: Kernel) -> None:
    """Calls that are pure, that write through their arguments or that keep state."""
    name, width = k.fresh("f"), k.pick(3, 5, 8)
    kind = k.pick("pure", "argument", "argument", "scratch", "scratch", "state", "remembered")
    scratch = f"{name}_scratch"
    body = {
        "pure": f"return {k.formula('x', 'x')};",
        "argument": f"for (int i = 0; i < {width}; i++) {{\nout[i] = {k.formula('x', 'i')};\n}}",
        "scratch": f"for (int i = 0; i < {width}; i++) {{\n{scratch}[i] = x * i;\n}}\n"
        f"x = {k.formula(f'{scratch}[1]', f'{scratch}[2]')};",
        "state": f"{scratch}[0] = {scratch}[0] * 0.5 + x;\nx = {scratch}[0];",
        "remembered": f"double old = {scratch}[1];\n{scratch}[1] = x;\nx -= old;",
    }[kind]
    k.define(f"static double {scratch}[{width}];")
    k.define(f"static double {name}(double x, double *out, double c) {{\n{body}\nreturn x;\n}}")
    with k.nest() as at:
        cell, buffer = k.array(*at)[at], k.fresh("a")
        if k.chance(0.5):
            k.define(f"static double {buffer}[{width}];")
        else:
            k.line(f"double {buffer}[{width}];")
        value = k.scalar(f"{name}({cell}, {buffer}, c)", "double")
        if kind == "argument":
            with k.loop(0, width) as part:
                k.assign(k.array(*at, part)[*at, part], f"{buffer}[{part}]")
        else:
            k.assign(cell, value)


def other_files(k: Kernel) -> None:
    """Calls whose bodies only a profile sees."""
    room = 8 * k.extent
    cells = k.given("double *", f"fill_double(malloc({room * 8}), {room})")
    kind = k.pick("pure", "pure", "rows", "rows", "own seed", "one seed", "event", "copy")
    with k.nest(1 if kind in ("rows", "copy") else None) as at:
        cell = k.array(*at)[at]
        if kind == "pure":
            k.assign(cell, f"blend({cell}, {at[0]})")
        elif kind == "rows":
            k.line(f"scale_cells({cells} + 4 * {at[0]}, {k.pick(4, 4, 4, 6)}, {cell});")
        elif kind == "own seed":
            seed = k.scalar(f"0.01 * {at[0]}", "double")
            with k.loop(0, 3):
                k.assign(cell, cell, f"next_random(&{seed})")
        elif kind == "one seed":
            k.assign(cell, f"next_random({cells})")
        elif kind == "event":
            k.assign(cell, cell)
            k.line(f"count_event({at[-1]});")
        else:
            source = k.pick(f"{4 * k.extent} + 4 * {at[0]}", f"4 * {at[0]} + 4")
            k.line(f"memcpy({cells} + 4 * {at[0]}, {cells} + {source}, 32);")


def allocations(k: Kernel) -> None:
    with k.nest(1) as (at,):
        buffer = k.scalar(f"malloc({k.extent} * sizeof(double))", "double *")
        with k.loop() as cell:
            k.assign(f"{buffer}[{cell}]", at, cell)
        total = k.scalar("0")
        if k.chance(0.6):
            with k.loop() as cell:
                k.accumulate(total, f"{buffer}[{cell}]")
            k.assign(k.grid(1)[at], total)
            k.line(f"free({buffer});")
        else:
            k.line(f"{k.given('double **', f'malloc({8 * k.extent})')}[{at}] = {buffer};")


def seldom_taken(k: Kernel) -> None:
    """A branch that one run may never take, which may hide a dependence."""
    grid, rare = k.grid(), "0.96" if k.real else "8"
    with k.nest(low=1) as at:
        k.assign(grid[at], *([grid[at]] if k.chance(0.5) else at))
        with k.block(f"if ({k.array(at[0])[at[0]]} > {rare})"):
            k.assign(grid[at], k.pick(grid[k.near(at)], grid[at], k.grid()[k.near(at)]))


def _recursive(k: Kernel, parameters: str, lines: list[str]) -> str:
    """Define a function in which `@` is its own name."""
    name = k.fresh("f")
    text = "\n".join([f"static double @({parameters}, double c) {{", *lines, "}"])
    k.define(text.replace("@", name))
    return name


def trees(k: Kernel) -> None:
    order = k.fresh("s")
    k.define(f"static int {order};")
    visit = k.pick(
        f"node->value = {k.formula('node->value')};",
        f"node->value = {k.formula('node->key')};",
        f"node->key = {order}++;",
        "",
    )
    call = k.pick(
        "total += // update +\n@(kid, c);", "@(kid, c);", "if (kid) kid->key = @(kid, c) > 1;"
    )
    walk = k.pick(
        "for (int i = 0; i < 4; i++) { // task\nstruct node *kid = node->child[i];",
        "for (int i = 0; i < 4; i++) { // task\nstruct node *kid = node->child[i];",
        "for (struct node *kid = node->child[0]; kid; kid = kid->next) { // task ordered",
    )
    lines = ["if (!node) return 0;", "double total = 1;", visit, walk, call, "}", "return total;"]
    name = _recursive(k, "struct node *node", lines)
    roots = k.given("struct node *", "tree(3)")
    if k.chance(0.5):
        with k.loop(0, 4) as at:
            k.tag("task", at)
            k.assign(k.array(at)[at], f"{name}({roots}->child[{at}], c)")
    else:
        k.result(f"{name}({roots}, c)")


def divide_and_conquer(k: Kernel) -> None:
    ways = k.pick(2, 3, 4)
    size = ways ** (4 if ways == 2 else 3)
    leaf = k.pick("cells[i]", "cells[i]", "cells[0]")
    step = k.pick("part", "part", "part", "(part - 1)")
    lines = [
        f"int part = size / {ways};",
        f"if (size <= {ways}) {{\nfor (int i = 0; i < size; i++) {{",
        f"cells[i] = {k.formula(leaf)};\n}}\nreturn cells[0];\n}}",
        f"for (int i = 0; i < {ways}; i++) {{ // task\n@(cells + i * {step}, part, c);\n}}",
        "for (int i = 0; i < part; i++) {",
        f"cells[i] = {k.formula('cells[i]', k.pick('cells[i + part]', 'cells[i + 1]'))};\n}}",
        "return cells[0];",
    ]
    name = _recursive(k, "double *cells, int size", lines)
    k.result(
        f"{name}({k.given('double *', f'fill_double(malloc({size * 8}), {size})')}, {size}, c)"
    )


def backtracking(k: Kernel) -> None:
    best, choices = k.fresh("s"), k.pick(3, 4)
    k.define(f"static double {best};")
    own_copy = k.chance(0.5)
    prune = k.pick("", "", f"if (cost > {best} + 4) continue;")
    lines = [
        "if (depth == 3) {",
        k.pick("", f"if (cost > {best}) {best} = cost; // update >"),
        "return path[0] + cost;\n}",
        "double total = 0;",
        f"for (int i = 0; i < {choices}; i++) {{ // task",
        prune,
        "int next[4];\nmemcpy(next, path, sizeof next);" if own_copy else "int *next = path;",
        k.pick("next[depth] = i;", "next[depth] = i;", "next[depth] = next[depth] * 2 % 7 + i;"),
        f"total += // update +\n@(next, depth + 1, {k.formula('cost', 'next[depth]')}, c);\n}}",
        "return total;",
    ]
    name = _recursive(k, "int *path, int depth, double cost", lines)
    k.result(f"{name}({k.given('int *', 'distinct(4)')}, 0, 0, c)")
