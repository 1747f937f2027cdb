"""What must not fool a loop that runs ahead. Each function adds one to the nest."""

from tests.fuzz.ordered.nest import (
    ARGUMENT,
    DIVISOR,
    GUARDED,
    INDEX,
    POINTER,
    RESULT,
    SMALL,
    UNSIGNED,
    Nest,
)

_RAISING = ("sqrt(#)", "log(#)", "exp(#)", "acos(#)", "pow(#, -1.5)", "1 / #", "# * #")


def poison(nest: Nest) -> None:
    """Past the stop, the iteration would crash or hang."""
    result = nest.temporary("double", "risky")
    faults = ("guard page", "guard page, written", "null pointer", "zero divisor")
    wild = ("wild read", "wild write", "endless loop", "long loop", "deep recursion")
    match nest.variant("poison", *faults, *wild):
        case "guard page":
            text = f"{result} = {nest.array(GUARDED)}[i];"
        case "guard page, written":
            text = f"{result} = {nest.array(GUARDED)}[i] = i * 0.01;"
        case "null pointer":
            text = f"{result} = *{nest.array(POINTER)}[i];"
        case "zero divisor":
            text = f"{result} = (i + 7) {nest.pick('/', '%')} {nest.array(DIVISOR)}[i];"
        case "wild read":
            text = f"double own[8] = {{1, 2, i * 0.1}};\n{result} = own[{nest.array(SMALL)}[i]];"
        case "wild write":
            text = (
                f"double own[8] = {{0}};\nown[{nest.array(SMALL)}[i]] = 1;\n{result} = own[i % 8];"
            )
        case "endless loop":
            steps = f"k < 4; k += {nest.array(DIVISOR)}[i]"
            text = f"for (int k = 0; {steps})\n{result} = {result} / 2 + k;"
        case "long loop":
            trips = f"k != (unsigned long){nest.array(SMALL)}[i]"
            text = f"for (unsigned long k = 0; {trips}; k++)\n{result} = {result} / 2 + 1;"
        case _:
            name = nest.fresh("descend") + "$"
            body = f"return depth ? 1 / (2 + {name}(depth - 1)) : 0;"
            nest.outside.append(f"static double {name}(unsigned depth) {{\n{body}\n}}")
            text = f"{result} = {name}({nest.array(SMALL)}[i]);"
    nest.early.append(nest.perhaps_called(f"{{\n{text}\n}}"))
    nest.terms.append(result)


def errors(nest: Nest) -> None:
    """The result is stored at once, so that the operation is neither dead nor speculated."""
    nest.traits.add("RAISES")
    for _ in range(nest.pick(1, 1, 2)):
        operation = nest.pick(*_RAISING).replace("#", f"{nest.array(ARGUMENT)}[i]")
        text = f"{nest.array(RESULT)}[i] = {operation};"
        match nest.variant("errno", *["left"] * 4, "read", "cleared"):
            case "read":
                text += f"\n{nest.array(UNSIGNED)}[i] = errno;"
            case "cleared":
                text = f"errno = 0;\n{text}"
        nest.pick(nest.early, nest.effects).append(nest.perhaps_called(text))


def dependence(nest: Nest) -> None:
    """The costly part reads what an earlier one may have computed."""
    cells = nest.array(nest.real, 2)
    match nest.variant("dependence", "distance", "distance", "gather", "scatter", "rare", "sum"):
        case "distance":
            read, written = nest.pick(("i", "i + distance"), ("i + distance", "i"))
        case "gather":
            read, written = f"{nest.array(INDEX)}[i]", "i"
        case "scatter":
            read, written = "i", f"{nest.array(INDEX)}[i]"
        case "rare":
            read, written = "i == distance ? i / 2 : i + n", "i"
        case _:
            read, written = "distance", "h % 16"
    nest.terms.append(f"{cells}[{read}]")
    nest.effect(f"{cells}[{written}] {nest.pick('=', '+=')} v;")
