"""Families in which the order of the loops, or the style of a reduction, decides the speed."""

from irgraph.training.ranker.generator.draft import Draft, Sketch, family, held_out, varied


@varied(turns=2)
def plain_products(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n", "m"), d.array("b", "n", "k"), d.array("c", "k", "m")
    loops = [d.loop("i", "n"), d.loop("j", "m"), d.loop("l", "k")]
    d.random.shuffle(loops)
    factors = d.random.choice(("{} * {}", "{} * {}", "3 * {} * {}")).format(
        b["i", "l"], c["l", "j"]
    )
    return Sketch(
        "\n".join([*loops, f"{a['i', 'j']} += {factors};"]), ("n", "m", "k"), reach=d.between(1, 8)
    )


@varied(turns=2)
def grid_steps(d: Draft) -> Sketch:
    a, w, b = (d.array(name, "n", "m") for name in "awb")
    around = [
        a["i - 1", "j"],
        a["i + 1", "j"],
        a["i", "j - 1"],
        a["i", "j + 1"],
        a["i - 1", "j + 1"],
    ]
    mean = " + ".join(d.random.sample(around, d.random.randint(2, 5)))
    source = d.mix(b["i", "j"], b["i", "j - 1"]) if d.random.random() < 0.4 else "1"
    loops = f"{d.loop('i', 'n - 1', 1)}\n{d.loop('j', 'm - 1', 1)}"
    body = f"{loops}\n{a['i', 'j']} = ({mean}) / 8 + {source};"
    if d.random.random() < 0.6:
        body = f"""{loops}
            {w["i", "j"]} = ({mean}) / 8 + {source};
            {loops}
            {a["i", "j"]} = {w["i", "j"]};"""
    steps = f"{d.loop('step', 'k')} {{\n{body}\n}}"
    return Sketch(steps, ("n", "m", "k", 2), {"k": d.between(4, 40)}, reach=d.between(1, 8))


@family
def substitution(d: Draft) -> Sketch:
    d.element = d.random.choice(("double", "float"))
    a, b, c = d.array("a", "n"), d.array("b", "n", "n"), d.array("c", "n")
    body = f"""{d.loop("i", "n")} {{
        {a["i"]} = {c["i"]};
        {d.loop("j", "i")}
        {a["i"]} += {d.random.choice((b["i", "j"], b["j", "i"]))} * {a["j"]};
        {a["i"]} = {a["i"]} / (2 * n);
        }}"""
    return Sketch(body, ("n", "n", 2))


@family
def small_blocks(d: Draft) -> Sketch:
    width = d.between(3, 8)
    a, b = d.array("a", "n", "m", width), d.array("b", "n", "m", width)
    c = d.array("c", width, width)
    body = f"""{d.loop("i", "n", 1)}
        {d.loop("j", "m")}
        {d.loop("p", width)}
        {d.loop("q", width)}
        {a["i", "j", "p"]} += {d.mix(b["i - 1", "j", "q"], c["p", "q"])};"""
    return Sketch(body, ("n", "m", width, width))


@varied(turns=2)
def weighted_bins(d: Draft) -> Sketch:
    d.element = "unsigned"
    bins = 2 ** d.random.randint(4, 21)
    a, b, c = d.array("a", bins), d.array("b", "n"), d.array("c", "n")
    weight = " + ".join(d.mix(b["i"], c["i"]) for _ in range(d.between(1, 8)))
    update = f"{a[b['i'] + f' & {bins - 1}']} += {weight};"
    return Sketch(f"{d.loop('i', 'n')}\n{update}", ("n", 2))


@family
def rare_finds(d: Draft) -> Sketch:
    d.element = "unsigned"
    bins = 2 ** d.random.randint(0, 21)
    a, b, c = d.array("a", bins), d.array("b", "n"), d.array("c", "n")
    body = f"""{d.loop("i", "n")}
        if ({d.mix(b["i"], c["i"])} % {d.between(3, 3000)} == 1)
        {a[c["i"] + f" & {bins - 1}"]}++;"""
    return Sketch(body, ("n", 2))


@family
def row_votes(d: Draft) -> Sketch:
    d.element = "unsigned"
    bins = 2 ** d.random.randint(4, 21)
    a, b, c = d.array("a", bins), d.array("b", "n", "m"), d.array("c", "m")
    body = f"""{d.loop("i", "n")} {{
        unsigned key = 0;
        {d.loop("j", "m")}
        key = key * 31 + {d.mix(b["i", "j"], c["j"])};
        {a[f"key & {bins - 1}"]} += i;
        }}"""
    return Sketch(body, ("n", "m", 2), {"m": d.between(4, 400)})


@held_out
def neighbour_pairs(d: Draft) -> Sketch:
    d.element = "unsigned"
    side = 2 ** d.random.randint(2, 10)
    a, b = d.array("a", side * side), d.array("b", "n", "m")
    above = d.mix(b["i - 1", "j"], b["i", "j"])
    body = f"""{d.loop("i", "n", 1)}
        {d.loop("j", "m")}
        {a[f"{b['i', 'j']} % {side} * {side} + {above} % {side}"]}++;"""
    return Sketch(body, ("n", "m", 2))


@held_out
def alignment_table(d: Draft) -> Sketch:
    a, b, c = d.array("a", "n", "m"), d.array("b", "n"), d.array("c", "m")
    body = f"""{d.loop("i", "n", 1)}
        {d.loop("j", "m", 1)} {{
        {d.element} match = {a["i - 1", "j - 1"]} + {d.mix(b["i"], c["j"])};
        {d.element} gap = {a["i - 1", "j"]} > {a["i", "j - 1"]} ? {a["i - 1", "j"]} : {a["i", "j - 1"]};
        {a["i", "j"]} = match > gap ? match : gap;
        }}"""  # noqa: E501
    return Sketch(body, ("n", "m", 4))


@held_out
def column_likeness(d: Draft) -> Sketch:
    a, b = d.array("a", "m", "m"), d.array("b", "n", "m")
    body = f"""{d.loop("i", "m")}
        {d.loop("j", "i + 1")} {{
        {d.element} sum = 0;
        {d.loop("l", "n")}
        sum += {d.mix(b["l", "i"], b["l", "j"])};
        {a["i", "j"]} = sum;
        {a["j", "i"]} = sum;
        }}"""
    return Sketch(body, ("n", "m", "m"))


@held_out
def two_pass_blur(d: Draft) -> Sketch:
    a, w, b = (d.array(name, "n", "m") for name in "awb")
    body = f"""{d.loop("i", "n")}
        {d.loop("j", "m - 1", 1)}
        {w["i", "j"]} = {d.mix(b["i", "j - 1"], b["i", "j + 1"])};
        {d.loop("j", "m")}
        {d.loop("i", "n - 1", 1)}
        {a["i", "j"]} = {w["i - 1", "j"]} + {w["i", "j"]} + {w["i + 1", "j"]};"""
    return Sketch(body, ("n", "m", 2))


@held_out
def batched_transform(d: Draft) -> Sketch:
    a, b, c = d.array("a", "k", "n"), d.array("b", "k", "m", "n"), d.array("c", "k", "m")
    body = f"""{d.loop("l", "k")}
        {d.loop("i", "n")} {{
        {a["l", "i"]} = 0;
        {d.loop("j", "m")}
        {a["l", "i"]} += {d.mix(b["l", "j", "i"], c["l", "j"])};
        }}"""
    return Sketch(body, ("n", "m", "k"), {"k": d.between(2, 40)})
