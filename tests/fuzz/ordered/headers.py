"""Loops that give `i` every value in 0..n - 1, and allow `continue`."""

from tests.fuzz.ordered.nest import BOUND, LIST, ORDER, Nest

MARK = "// the nest"  # ends the line of the loop that is counted


def wrap_in_loop(nest: Nest, body: str) -> str:
    forms = (*["for"] * 5, "while", "do", "pointer", "list", "list", "bound in memory")
    form = nest.variant("loop", *forms, *["range-for"] * 3 * nest.cxx)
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
