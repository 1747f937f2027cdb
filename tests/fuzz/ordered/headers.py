"""Loops that give `i` every value in 0..n - 1. All but the algorithms allow `continue`."""

import re

from tests.fuzz.ordered.nest import BOUND, DOUBLE, LIST, ORDER, Nest

MARK = "// the nest"  # ends the line of the loop that is counted


_JUMP = re.compile(r"\b(break|continue|goto|return)\b")
# A call, with BODY for the statements, and what the function object ends with.
_ALGORITHMS = {
    "for_each": ("std::for_each(FIRST, LAST, [&](int i) BODY)", ""),
    "for_each_n": ("std::for_each_n(FIRST, n, [&](int i) BODY)", ""),
    "transform": ("std::transform(FIRST, LAST, OUT, [&](int i) BODY)", "return v;"),
    "generate": ("std::generate(OUT, OUT + n, [&, at = FIRST]() mutable BODY)", "return v;"),
    "count_if": ("show_integer(std::count_if(FIRST, LAST, [&](int i) BODY))", "return v > 0;"),
    "copy_if": (
        "show_integer(std::copy_if(FIRST, LAST, OUT, [&](int i) BODY) - OUT)",
        "return v > 0;",
    ),
    "find_if": (
        "show_integer(std::find_if(FIRST, LAST, [&](int i) BODY) - FIRST)",
        "return v > 0.7 + in->limit;",
    ),
    "all_of": ("show_integer(std::all_of(FIRST, LAST, [&](int i) BODY))", "return v < 0.999;"),
    "accumulate": (
        "show_extended(std::accumulate(FIRST, LAST, 0.5, [&](double so_far, int i) BODY))",
        "return so_far + v * v;",
    ),
    "transform_reduce": (
        "show_extended(std::transform_reduce(FIRST, LAST, 0.5, std::plus<>(), [&](int i) BODY))",
        "return v;",
    ),
    "min_element": (
        "show_integer(std::min_element(FIRST, LAST, [&](int i, int best) BODY) - FIRST)",
        "return v < sin(best * 0.7) * cos(best * 1.3) * tanh(best + 1.0) - 0.5;",
    ),
}


def _call_algorithm(nest: Nest, body: str) -> str:
    # `min_element` passes over its first element, at which the loop may have to stop.
    names = [name for name in _ALGORITHMS if name != "min_element" or "STOPS" not in nest.traits]
    name = nest.variant("algorithm", *names)
    (call, end), order = _ALGORITHMS[name], nest.array(ORDER)
    call = call.replace("FIRST", order).replace("LAST", f"{order} + n")
    if "OUT" in call:
        call = call.replace("OUT", nest.array(DOUBLE))
    start = "int i = *at++;" if name == "generate" else ""
    return call.replace("BODY", f"{{ {MARK}\n{start}\n{body}\n{end}\n}}") + ";"


def wrap_in_loop(nest: Nest, body: str) -> str:
    if nest.cxx and not nest.only_counts and not _JUMP.search(body) and nest.chance(0.3):
        return _call_algorithm(nest, body)
    by_data = ("pointer", "list", "list", "bound in memory", *["range-for"] * 3 * nest.cxx)
    form = nest.variant("loop", *["for"] * 5, "while", "do", *by_data * (not nest.only_counts))
    down = form != "bound in memory" and nest.chance(0.25)
    if down:
        nest.traits.add("DOWN")
        nest.kinds.append("loop: down")
    lead, start, end = "", "", "}"
    match form:
        case "for" if down:
            header = nest.pick("for (int i = n - 1; i >= 0; i--)", "for (long i = n; i--;)")
        case "for":
            counter = nest.pick("int", "int", "long", "unsigned", "size_t")
            bound = nest.pick("i < n", "i < n", "i != n", "i < in->n", "i + 1 <= n")
            header = f"for ({counter} i = 0; {bound}; i++)"
        case "while":
            nest.before.append(f"int i = {'n' if down else '-1'};")
            nest.after.append("show_integer(i);")
            header = "while (i-- > 0)" if down else "while (++i < n)"
        case "do":
            nest.before.append(f"int i = {'n - 1' if down else '0'};")
            nest.after.append("show_integer(i);")
            lead, header = "if (n > 0)\n", "do"
            end = f"}} while ({'--i >= 0' if down else '++i < n'});"
        case "pointer":
            order, start = nest.array(ORDER), "int i = *at;"
            header = f"for (const int *at = {order}; at != {order} + n; at++)"
        case "list":
            start = "int i = at->i;"
            header = f"for (struct node *at = {nest.array(LIST)}; at; at = at->next)"
            if nest.variant("nodes", "read", "written") == "written":
                body += "\nat->visits += v > 0;"
        case "range-for":
            order = nest.array(ORDER)
            header = f"for (int i : Order{{{order}, {order} + n}})"
        case _:  # The stores may change the bound.
            header = f"for (int i = 0; i < *{nest.array(BOUND, 0)}; i++)"
            body += f"\n{nest.array(BOUND)}[i] = v > 0 ? n : n / 2;"
    return f"{lead}{header} {{ {MARK}\n{start}\n{body}\n{end}"
