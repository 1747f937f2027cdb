"""Writes threaded copies of source files, which clang then reads under the originals' names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import assert_never

from irgraph.emit.c.storage import Symbols
from irgraph.emit.c.text import Edit, Printed, edited, string_literal, tried_first
from irgraph.emit.threads.region import threaded_loop
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit, load_arguments
from irgraph.invocation.flags import pass_plugin_argument
from irgraph.plan.plans import Choice, Offloaded, Ordered, Pipelined, Plan, Reordered, Threads
from irgraph.support import toolchain


def _print(
    unit: Unit,
    loop: Loop,
    plan: Plan,
    symbols: Symbols,
    inside: Sequence[Edit],
    spares: Sequence[Edit],
) -> Printed:
    """The last two have the edits of the plans in a threaded loop's body."""
    match plan:
        case Ordered():
            raise AssertionError("passes/Ordered applies it, to the IR")
        case Pipelined():
            from irgraph.emit.pipelines import pipelined_loop

            return pipelined_loop(unit, plan, symbols)
        case Threads():
            return threaded_loop(unit, loop, plan, symbols, inside, spares)
        case Reordered():
            return tried_first(unit, plan.sites, plan.code, "pcc_nest.h")
        case Offloaded():
            return tried_first(unit, plan.sites[:1], plan.code, "pcc_offload.h")
    assert_never(plan)


def write_overlay(unit: Unit, choices: Sequence[Choice], folder: Path) -> list[str]:
    """Fill `folder`, and return the clang arguments that compile the unit with its plans."""
    folder, symbols = folder.absolute(), Symbols()
    folder.mkdir(exist_ok=True)
    by_site: dict[int, list[Printed]] = {choice.loop.site.id: [] for choice in choices}
    edits: dict[str, list[Edit]] = {}
    inside: dict[int, list[Edit]] = {}
    spares: dict[int, list[Edit]] = {}
    # A threaded loop copies its body, so the plans in there are printed first, and edit the copies.
    for choice in sorted(choices, key=_inside_first):
        site = choice.loop.site
        around = _threaded_around(choice, choices)
        for plan in (plan for plan in choice.without(Ordered).plans if plan.changes_code):
            within = inside.get(site.id, ()), spares.get(site.id, ())
            own = _print(unit, choice.loop, plan, symbols, *within)
            by_site[site.id].append(own)
            if around is None:
                edits.setdefault(site.file, []).extend(own.edits)
            else:
                into = spares if isinstance(plan, Threads) else inside
                into.setdefault(around, []).extend(own.edits)
    printed = [each for own in by_site.values() for each in own]
    front = [each.declarations for each in printed]
    for symbol, alias in symbols.aliases.items():
        label = string_literal(os.fsencode(symbol))
        front.append(f"extern __pcc_byte {alias}[] __asm__({label});\n")
    front += [*dict.fromkeys(it.shared for it in printed), *(it.definitions for it in printed)]
    (folder / "sites.h").write_text("".join(front))

    copies: dict[Path, Path] = {}
    for number, (name, changes) in enumerate(edits.items()):
        file, copy = unit.files[name], folder / f"{number}{Path(name).suffix}"
        copy.write_bytes(edited(file.text, changes))
        os.utime(copy, (file.modified, file.modified))  # for __TIMESTAMP__
        copies |= {Path(each).absolute(): copy for each in file.names}
    (folder / "overlay.yaml").write_bytes(_file_system(copies))

    # Clang's driver would drop some of these for preprocessed input, and link for others.
    frontend = ["-ivfsoverlay", str(folder / "overlay.yaml"), "-fopenmp"]
    frontend += [] if unit.openmp_macro else ["-U_OPENMP"]
    # That pass takes time, and finds nothing to do in our regions.
    frontend += [] if unit.openmp_pragmas else ["-mllvm", "-openmp-opt-disable"]
    headers = sorted({each.header for each in printed})
    plugin = ["regions", *([] if unit.openmp_pragmas else ["dormant"])]
    for header in (*map(toolchain.library, headers), folder / "sites.h"):
        frontend += ["-include", str(header)]
        plugin.append(f"first={header}")
    return [
        *(part for word in frontend for part in ("-Xclang", word)),
        *load_arguments(*plugin),
        pass_plugin_argument(),
        # The plain compile has given the user's warnings; `-w` also outranks `-Werror`.
        "-w",
    ]


def _inside_first(choice: Choice) -> tuple[int, int]:
    site = choice.loop.site.id
    if choice.decision != "nested":
        return 2, site
    return (1, -site) if choice.find(Threads) else (0, site)


def _threaded_around(choice: Choice, choices: Sequence[Choice]) -> int | None:
    """The site of the nearest loop around this one that has a plan for threads."""
    while choice.decision == "nested" and choice.loop.site.parent is not None:
        choice = choices[choice.loop.site.parent]
        if choice.find(Threads):
            return choice.loop.site.id
    return None


def _file_system(copies: dict[Path, Path]) -> bytes:
    """Clang's description of a virtual file system. With it, a copy keeps its original's name."""
    roots = b",\n".join(
        b'{"type": "file", "name": %s, "external-contents": %s}' % (_quoted(name), _quoted(copy))
        for name, copy in copies.items()
    )
    return b'{"version": 0, "use-external-names": false, "roots": [\n%s]}\n' % roots


def _quoted(path: Path) -> bytes:
    # YAML's escapes name code points, so bytes above ASCII must stand as they are.
    escaped = (
        b"\\x%02x" % byte if byte < ord(" ") or byte in b'"\\\x7f' else bytes([byte])
        for byte in os.fsencode(path)
    )
    return b'"%s"' % b"".join(escaped)
