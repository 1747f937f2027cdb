"""Callees whose meaning the linker decides. Each function adds one to the costly part."""

from tests.fuzz.ordered.nest import NOINLINE, Nest


def formula(nest: Nest, value: str = "a") -> str:
    """Its rounding depends on whether the file fuses multiplications and additions."""
    return f"({value} * {nest.constant()} + {nest.constant()}) / ({value} * {value} + 0.7)"


def _two_files(nest: Nest) -> list[int]:
    return nest.random.sample(range(nest.other_files + 1), 2)


def other_file(nest: Nest) -> None:
    datum, file = nest.datum(), nest.random.randint(1, nest.other_files)
    ways = ("chain", "chain", "global", "constant table", "struct", "counter", "rare state")
    match way := nest.variant("other file", *ways):
        case "chain":
            body = f"return {formula(nest)};"
            for _ in range(nest.pick(0, 1, 2)):
                body = f"return {nest.exported('double', 'double a', body)}({formula(nest)});"
        case "global":
            scale = nest.fresh("scale") + "$"
            nest.shared(f"double {scale}", "0.5")
            nest.before.append(f"{scale} = in->limit;\nwatch(&{scale}, sizeof {scale});")
            body = f"return {formula(nest)} * {scale};"
            if nest.chance(0.3):
                nest.effect(f"if (i == distance)\n{scale} = v;")
        case "constant table":
            values = ", ".join(nest.constant() for _ in range(3))
            body = f"static const double table[] = {{{values}}};\n"
            body += f"return {formula(nest)} * table[(a > 0) + (a > 1)];"
        case "struct":
            pair = f"struct {nest.fresh('values')}$"
            nest.declarations.append(f"{pair} {{ double at[{nest.pick(2, 5)}]; }};")
            turn = f"given.at[1] += {formula(nest, 'given.at[0]')};\nreturn given;"
            turned = nest.exported(pair, f"{pair} given", turn)
            body = f"{pair} given = {{{{a, 0.5}}}};\nreturn {turned}(given).at[1] + given.at[1];"
        case _:
            calls = nest.fresh("calls") + "$"
            nest.place(f"static unsigned {calls};", file)
            nest.after.append(
                f"show_integer({nest.exported('unsigned', '', f'return {calls};', file)}());"
            )
            step = f"{calls} += 1;" if way == "counter" else f"if (a > 1.9)\n{calls} += 1;"
            body = f"{step}\nreturn {formula(nest)}{nest.pick('', f' + {calls} % 3')};"
    nest.term(f"# = {nest.exported('double', 'double a', body, file)}({datum});")


def rival_names(nest: Nest) -> None:
    """Two files define one name."""
    name, files = nest.fresh("twin") + "$", _two_files(nest)
    start = f"double {name}(double a)"
    ways = ("weak, overridden", "weak, overridden", "both weak", "static", "static data", "inline")
    match way := nest.variant("rivals", *ways):
        case "inline":  # In C++ the linker keeps one copy, with its own file's rounding.
            keyword = "inline" if nest.cxx else "static inline"
            nest.declarations.append(f"{NOINLINE}{keyword} {start} {{\nreturn {formula(nest)};\n}}")
        case "static":
            for file in files:
                nest.place(f"static {NOINLINE}{start} {{\nreturn {formula(nest)};\n}}", file)
        case "static data":
            for file in files:
                nest.place(f"static double {name}[2] = {{0.1, {nest.constant()}}};", file)
                setter = nest.exported(
                    "void", "double a", f"{name}[0] = a * {nest.constant()};", file
                )
                nest.before.append(f"{setter}(in->limit);")
        case _:
            nest.declarations.append(f"{start};")
            for file, is_weak in zip(files, (True, way == "both weak"), strict=True):
                weak = "__attribute__((weak)) " * is_weak
                nest.place(f"{weak}{start} {{\nreturn {formula(nest)};\n}}", file)
    use = f"return {name}[a > 0] * a;" if way == "static data" else f"return {name}(a) * 0.5;"
    one, other = (nest.exported("double", "double a", use, file) for file in files)
    nest.term(f"# = {one}({nest.datum()}) + {other}(i * 0.01);")


FILES = (*[other_file] * 3, rival_names, rival_names)
