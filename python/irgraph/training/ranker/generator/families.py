"""Families of everyday nests, in which the level and the schedule decide the speed."""

from irgraph.training.ranker.generator.draft import Draft, Sketch, family, held_out


@family
def elementwise(d: Draft) -> Sketch:
    a, b, c = (d.array(name, "n") for name in "abc")
    header = d.random.choice((d.loop("i", "n"), f"for ({d.counter} i = n - 1; i >= 0; i--)"))
    return Sketch(f"{header}\n{d.store(a['i'], d.mix(b['i'], c['i']))}", ("n",))


@family
def record_fields(d: Draft) -> Sketch:
    fields = d.between(2, 32)
    a, b = d.array("a", "n", fields), d.array("b", "n", fields)
    updates = "\n".join(
        d.store(a["i", str(field)], d.mix(b["i", str(field)], b["i", "0"]))
        for field in range(min(fields, d.between(1, 8)))
    )
    return Sketch(f"{d.loop('i', 'n')} {{\n{updates}\n}}", ("n",))


@family
def integer_total(d: Draft) -> Sketch:
    a, b, c = d.array("a", 1), d.array("b", "n"), d.array("c", "n")
    body = f"""unsigned long total = 0;
        {d.loop("i", "n")}
        total {d.random.choice("+^|")}= (unsigned long)({d.mix(b["i"], c["i"])} * 64);
        {a["0"]} = total % 251;"""
    return Sketch(body, ("n",))


@family
def largest(d: Draft) -> Sketch:
    a, b, c = d.array("a", 2), d.array("b", "n"), d.array("c", "n")
    body = f"""{d.element} best = 0;
        long place = 0;
        {d.loop("i", "n")} {{
        {d.element} value = {d.mix(b["i"], c["i"])};
        if (value > best) {{ best = value; {d.random.choice(("place = i;", ""))} }}
        }}
        {a["0"]} = best;
        {a["1"]} = place % 251;"""
    return Sketch(body, ("n",))


@family
def histogram(d: Draft) -> Sketch:
    d.element = "unsigned"
    bins = 2 ** d.random.randint(3, 16)
    a, b, c = d.array("a", bins), d.array("b", "n"), d.array("c", "n")
    bin_of = f"{d.mix(b['i'], c['i'])} & {bins - 1}"
    return Sketch(f"{d.loop('i', 'n')}\n{a[bin_of]}++;", ("n", 2))


@family
def rare_work(d: Draft) -> Sketch:
    a, b, c = (d.array(name, "n") for name in "abc")
    test = d.random.choice((f"{b['i']} > {c['i']}", "i % 8 == 0", "i < n / 3"))
    body = f"""{d.loop("i", "n")}
        if ({test}) {a["i"]} = {d.mix(b["i"], c["i"])} + {d.mix(c["i"], b["i"])};"""
    return Sketch(body, ("n",))


@family
def gather(d: Draft) -> Sketch:
    a, b, c, order = (d.array(name, "n") for name in (*"abc", "order"))
    return Sketch(f"{d.loop('i', 'n')}\n{d.store(a['i'], d.mix(b[order['i']], c['i']))}", ("n", 2))


@family
def scatter(d: Draft) -> Sketch:
    a, b, c, order = (d.array(name, "n") for name in (*"abc", "order"))
    value = " + ".join(d.mix(b["i"], c["i"]) for _ in range(d.between(1, 4)))
    return Sketch(f"{d.loop('i', 'n')}\n{d.store(a[order['i']], value)}", ("n", 2))


@family
def scattered_rows(d: Draft) -> Sketch:
    a, b, order = d.array("a", "n", "m"), d.array("b", "n", "m"), d.array("order", "n")
    body = f"""{d.loop("i", "n")}
        {d.loop("j", "m")}
        {d.store(a[order["i"], "j"], d.mix(b["i", "j"], b["i", "0"]))}"""
    return Sketch(body, ("n", "m"))


@family
def grid(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n", "m"), d.array("b", "n", "m"), d.array("c", "m")
    body = f"""{d.loop("i", "n")}
        {d.loop("j", "m")}
        {d.store(a["i", "j"], d.mix(b["i", "j"], c["j"]))}"""
    return Sketch(body, ("n", "m"))


@family
def volume(d: Draft) -> Sketch:
    a, b = d.array("a", "n", "m", "k"), d.array("b", "n", "m", "k")
    value = f"{d.mix(b['i', 'j', 'l'], b['i - 1', 'j', 'l'])} + {b['i', 'j - 1', 'l']}"
    body = f"""{d.loop("i", "n", 1)}
        {d.loop("j", "m", 1)}
        {d.loop("l", "k")}
        {d.store(a["i", "j", "l"], value)}"""
    return Sketch(body, ("n", "m", "k"))


@family
def column_totals(d: Draft) -> Sketch:
    a, b, c = d.array("a", "m"), d.array("b", "n", "m"), d.array("c", "n")
    loops = [d.loop("j", "m"), d.loop("i", "n")]
    d.random.shuffle(loops)
    body = "\n".join([*loops, f"{a['j']} += {d.mix(b['i', 'j'], c['i'])};"])
    return Sketch(body, ("n", "m"))


@family
def row_totals(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n"), d.array("b", "n", "m"), d.array("c", "m")
    body = f"""{d.loop("i", "n")} {{
        {d.element} sum = 0;
        {d.loop("j", "m")}
        sum += {d.mix(b["i", "j"], c["j"])};
        {a["i"]} = sum;
        }}"""
    return Sketch(body, ("n", "m", 2))


@family
def row_pairs(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n", "m"), d.array("b", "n", "k"), d.array("c", "m", "k")
    inner = [d.loop("j", "m"), d.loop("l", "k")]
    d.random.shuffle(inner)
    update = f"{a['i', 'j']} += {d.mix(b['i', 'l'], c['j', 'l'])};"
    return Sketch("\n".join([d.loop("i", "n"), *inner, update]), ("n", "m", "k", 2))


@family
def several_passes(d: Draft) -> Sketch:
    a, w, b = (d.array(name, "n", "m") for name in "awb")
    body = f"""{d.loop("i", "n")} {{
        {d.loop("j", "m")}
        {w["i", "j"]} = {d.mix(b["i", "j"], b["i", "0"])};
        {d.loop("l", "k")}
        {d.loop("j", "m")}
        {a["i", "j"]} = {a["i", "j"]} / 2 + {w["i", "j"]} * l;
        }}"""
    return Sketch(body, ("n", "m", "k"))


@family
def triangle(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n", "n"), d.array("b", "n"), d.array("c", "n")
    body = f"""{d.loop("i", "n")}
        {d.random.choice((d.loop("j", "i"), d.loop("j", "n", "i")))}
        {d.store(a["i", "j"], d.mix(b["i"], c["j"]))}"""
    return Sketch(body, ("n", "n"))


@family
def later_rows(d: Draft) -> Sketch:
    a, b = d.array("a", "n"), d.array("b", "n", "m")
    body = f"""{d.loop("i", "n")} {{
        {d.element} sum = 0;
        {d.random.choice((d.loop("j", "i"), d.loop("j", "n", "i + 1")))}
        {d.loop("l", "m")}
        sum += {d.mix(b["i", "l"], b["j", "l"])};
        {a["i"]} = sum;
        }}"""
    return Sketch(body, ("n", "n", "m"))


@family
def ragged_rows(d: Draft) -> Sketch:
    d.storage = d.random.choice(("pointer", "restrict"))
    for name in "abc":
        d.array(name, "n", "m")
    d.array("starts", "n")
    target = d.random.choice(("a[i]", "a[p]"))
    body = f"""{d.loop("i", "n")}
        {d.loop("p", "starts[i + 1]", "starts[i]")}
        {target} += {d.mix("b[p]", "c[i]")};"""
    return Sketch(body, ("n", "m"), {"m": d.between(4, 400)})


@family
def until_settled(d: Draft) -> Sketch:
    d.element = d.random.choice(("double", "float"))
    a, b = d.array("a", "n"), d.array("b", "n")
    start = d.random.choice((b["i"], f"{b['i']} * i / n", f"{b['i']} * (n - i) / n"))
    body = f"""{d.loop("i", "n")} {{
        {d.element} rest = {start} * m, sum = 0;
        while (rest > 1) {{ sum += {d.mix(b["i"], "(1 / rest)")}; rest -= {b["i"]}; }}
        {a["i"]} = sum;
        }}"""
    return Sketch(body, ("n", "m", 2), {"m": d.between(4, 300)})


@family
def few_planes(d: Draft) -> Sketch:
    a, b, c = d.array("a", "k", "n"), d.array("b", "k", "n"), d.array("c", "k")
    body = f"""{d.loop("l", "k")}
        {d.loop("i", "n")}
        {d.store(a["l", "i"], d.mix(b["l", "i"], c["l"]))}"""
    return Sketch(body, ("n", "k"), {"k": d.between(2, 9)})


@family
def interleaved_lanes(d: Draft) -> Sketch:
    a, b = d.array("a", "n", "k"), d.array("b", "n", "k")
    loops = [d.loop("l", "k"), d.loop("i", "n")]
    d.random.shuffle(loops)
    update = d.store(a["i", "l"], d.mix(b["i", "l"], b["i", "0"]))
    return Sketch("\n".join([*loops, update]), ("n", "k"), {"k": d.between(2, 16)})


@family
def few_accumulators(d: Draft) -> Sketch:
    a, b, c = d.array("a", "k"), d.array("b", "k", "n"), d.array("c", "n")
    body = f"""{d.loop("l", "k")}
        {d.loop("i", "n")}
        {a["l"]} += {d.mix(b["l", "i"], c["i"])};"""
    return Sketch(body, ("n", "k", 2), {"k": d.between(2, 32)})


@family
def time_steps(d: Draft) -> Sketch:
    a, w, b = (d.array(name, "n") for name in "awb")
    body = f"""{d.loop("step", "k")} {{
        {d.loop("i", "n", 2)}
        {w["i"]} = {a["i - 2"]} / 4 + {a["i"]} / 4 + {d.mix(b["i"], b["i - 1"])};
        {d.loop("i", "n")}
        {a["i"]} = {w["i"]};
        }}"""
    return Sketch(body, ("n", "k", 2), {"k": d.between(2, 12)})


@family
def running_rows(d: Draft) -> Sketch:
    a, b = d.array("a", "n", "m"), d.array("b", "n", "m")
    loops = [d.loop("i", "n", 1), d.loop("j", "m")]
    d.random.shuffle(loops)
    update = f"{a['i', 'j']} = {a['i - 1', 'j']} / 2 + {d.mix(b['i', 'j'], b['i - 1', 'j'])};"
    return Sketch("\n".join([*loops, update]), ("n", "m"))


@family
def shrinking_block(d: Draft) -> Sketch:
    a, b = d.array("a", "n", "m"), d.array("b", "n", "m")
    body = f"""{d.loop("l", "k")}
        {d.loop("i", "n", "l + 1")}
        {d.loop("j", "m", "l")}
        {a["i", "j"]} = {a["l", "j"]} / 2 + {d.mix(b["i", "j"], b["l", "j"])};"""
    return Sketch(body, ("n", "m", "k"), {"k": d.between(2, 4)})


@family
def scratch_row(d: Draft) -> Sketch:
    a, b, w = d.array("a", "n", "m"), d.array("b", "n", "m"), d.array("w", "m")
    body = f"""{d.loop("i", "n")} {{
        {d.loop("j", "m")}
        {w["j"]} = {d.mix(b["i", "j"], b["i", "0"])};
        {d.loop("j", "m")}
        {a["i", "j"]} = {w["j"]} + {w["m - 1 - j"]};
        }}"""
    return Sketch(body, ("n", "m", 2))


@family
def loop_in_callee(d: Draft) -> Sketch:
    a, b = d.array("a", "n"), d.array("b", "n")
    series = d.helper(
        f"{d.element} x, long terms",
        f"""{d.element} sum = 0;
        {d.loop("t", "terms")}
        sum = sum / 2 + {d.mix("x", f"({d.element})(t % 3 + 1)")};
        return sum;""",
    )
    terms = d.random.choice(("m", "m", "2L * m * i / n"))
    body = f"{d.loop('i', 'n')}\n{a['i']} = {series}({b['i']}, {terms});"
    return Sketch(body, ("n", "m", 3), {"m": d.between(4, 500)})


@family
def row_pointers(d: Draft) -> Sketch:
    d.storage = d.random.choice(("pointer", "shaped"))
    d.array("a", "n", "m")
    d.array("rows", "n")
    b = d.array("b", "n", "m")
    body = f"""{d.loop("i", "n")}
        {d.loop("j", "m")}
        {d.store("rows[i][j]", d.mix(b["i", "j"], b["i", "0"]))}"""
    return Sketch(body, ("n", "m"))


@family
def long_formula(d: Draft) -> Sketch:
    a, b, c = (d.array(name, "n", "m") for name in "abc")
    values = [b["i", "j"], c["i", "j"], b["i - 1", "j"], c["i", "j - 1"]]
    steps = []
    for number in range(d.between(4, 24)):
        value = d.mix(values[-1], d.random.choice(values[:4]))
        steps.append(f"{d.element} t{number} = {value};")
        values.append(f"(t{number} < 2 ? t{number} : {values[number % 4]})")
    lines = [d.loop("i", "n", 1), d.loop("j", "m", 1) + " {", *steps]
    return Sketch("\n".join([*lines, d.store(a["i", "j"], values[-1]), "}"]), ("n", "m", 2))


@held_out
def window_filter(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n", "m"), d.array("b", "n", "m"), d.array("c", "k", "k")
    body = f"""{d.loop("i", "n - k")}
        {d.loop("j", "m - k")} {{
        {d.element} sum = 0;
        {d.loop("y", "k")}
        {d.loop("x", "k")}
        sum += {d.mix(b["i + y", "j + x"], c["y", "x"])};
        {a["i", "j"]} = sum;
        }}"""
    return Sketch(body, ("n", "m", "k", "k"), {"k": d.between(2, 5)})


@held_out
def nearest_centre(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n"), d.array("b", "n"), d.array("c", "k")
    body = f"""{d.loop("i", "n")} {{
        {d.element} least = 255;
        int which = 0;
        {d.loop("l", "k")} {{
        {d.element} gap = {d.mix(b["i"], c["l"])};
        if (gap < least) {{ least = gap; which = l; }}
        }}
        {a["i"]} = which;
        }}"""
    return Sketch(body, ("n", "k", 2), {"k": d.between(3, 200)})


@held_out
def lagged_products(d: Draft) -> Sketch:
    a, b = d.array("a", "n"), d.array("b", "n")
    body = f"""{d.loop("lag", "n")}
        {d.loop("i", "n - lag")}
        {a["lag"]} += {d.mix(b["i"], b["i + lag"])};"""
    return Sketch(body, ("n", "n"))


@held_out
def neighbours(d: Draft) -> Sketch:
    d.storage = d.random.choice(("pointer", "restrict"))
    for name in ("a", "b", "order"):
        d.array(name, "n", "m")
    d.array("starts", "n")
    body = f"""{d.loop("v", "n")} {{
        {d.element} best = 0;
        {d.loop("e", "starts[v + 1]", "starts[v]")} {{
        {d.element} offer = {d.mix("b[order[e]]", "b[v]")};
        best = offer > best ? offer : best;
        }}
        a[v] = best;
        }}"""
    return Sketch(body, ("n", "m", 2), {"m": d.between(3, 100)})


@held_out
def common_divisors(d: Draft) -> Sketch:
    a = d.array("a", "n", "m")
    body = f"""{d.loop("i", "n")}
        {d.loop("j", "m")} {{
        unsigned x = i * {d.between(3, 9999)}u + 1, y = j + 1;
        while (y) {{ unsigned rest = x % y; x = y; y = rest; }}
        {a["i", "j"]} = x;
        }}"""
    return Sketch(body, ("n", "m", 60))


@held_out
def colour_channels(d: Draft) -> Sketch:
    a, b = d.array("a", "n", "m", "k"), d.array("b", "n", "m", "k")
    body = f"""{d.loop("l", "k")}
        {d.loop("i", "n")}
        {d.loop("j", "m", 1)}
        {d.store(a["i", "j", "l"], d.mix(b["i", "j", "l"], b["i", "j - 1", "l"]))}"""
    return Sketch(body, ("n", "m", "k"), {"k": d.between(2, 4)})


@held_out
def count_pairs(d: Draft) -> Sketch:
    a, b, c = d.array("a", 1), d.array("b", "n"), d.array("c", "n")
    body = f"""long count = 0;
        {d.loop("i", "n")}
        {d.loop("j", d.random.choice(("n", "i")))}
        count += {d.mix(b["i"], c["j"])} > {b["j"]};
        {a["0"]} = count % 251;"""
    return Sketch(body, ("n", "n"))


@held_out
def turn_over(d: Draft) -> Sketch:
    a, b = d.array("a", "m", "n"), d.array("b", "n", "m")
    body = f"""{d.loop("i", "n")}
        {d.loop("j", "m")}
        {a["j", "i"]} = {d.mix(b["i", "j"], b["i", "m - 1 - j"])};"""
    return Sketch(body, ("n", "m", 2))


@held_out
def best_of_two(d: Draft) -> Sketch:
    a, b = d.array("a", "k", "n"), d.array("b", "n")
    body = f"""{d.loop("l", "k", 1)}
        {d.loop("i", "n", "l")} {{
        {d.element} taken = {a["l - 1", "i - l"]} + {d.mix(b["i"], b["l"])};
        {a["l", "i"]} = taken > {a["l - 1", "i"]} ? taken : {a["l - 1", "i"]};
        }}"""
    return Sketch(body, ("n", "k", 2), {"k": d.between(2, 8)})


@held_out
def unpack_pairs(d: Draft) -> Sketch:
    a, w, b = d.array("a", "n"), d.array("w", "n"), d.array("b", "n", 2)
    order = d.array("order", "n")
    body = f"""{d.loop("i", "n")} {{
        {a["i"]} = {d.mix(b["i", "0"], b["i", "1"])};
        {w[d.random.choice(("i", order["i"]))]} = {d.mix(b["i", "1"], b["i", "0"])};
        }}"""
    return Sketch(body, ("n", 2))
