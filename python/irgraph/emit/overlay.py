"""Writes threaded copies of source files, which clang then reads under the originals' names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from irgraph.emit.c.parts import LOOKUP_BARRIER
from irgraph.emit.c.storage import Symbols
from irgraph.emit.c.text import Insertions
from irgraph.emit.nests.insertion import around_nest
from irgraph.emit.threads.region import site_declaration, string_literal, threaded_loop
from irgraph.facts.sites import Site, SourceFile, Unit, load_arguments
from irgraph.invocation.flags import pass_plugin_argument
from irgraph.plan.plans import TARGET, Choice
from irgraph.support import toolchain

if TYPE_CHECKING:
    from irgraph.legality.offload.plans import Offloading


def write_overlay(unit: Unit, choices: Sequence[Choice], folder: Path) -> list[str]:
    """Fill `folder`, and return the clang arguments that compile the unit with its plans."""
    folder = folder.absolute()
    symbols = Symbols()
    edits: dict[str, list[tuple[int, int, bytes]]] = {}
    declarations, kernels, library = [], [], ""
    in_threaded_loop: dict[int, list[tuple[int, bytes]]] = {}
    for choice in choices:
        site = choice.loop.site
        if (offloading := choice.offloading) and offloading.code:
            library = offloading.code.library
            kernels.append(offloading.code.definitions)
            edits.setdefault(site.file, []).extend(
                (at, at, text) for at, text in _around_offloaded(unit, offloading)
            )
        if choice.restructuring and choice.restructuring.code:
            kernels.append(choice.restructuring.code.definitions)
            insertions = around_nest(unit, choice.restructuring)
            if choice.decision == "nested":
                in_threaded_loop.setdefault(_threaded_around(site, choices), []).extend(insertions)
            else:
                edits.setdefault(site.file, []).extend((at, at, text) for at, text in insertions)
    for choice in choices:
        site = choice.loop.site
        if choice.plan and site.layout:
            inside = in_threaded_loop.get(site.id, ())
            text = threaded_loop(unit, choice.loop, choice.plan, symbols, inside)
            edit = site.layout.begin, site.layout.parts["after"].begin, text
            edits.setdefault(site.file, []).append(edit)
            declarations.append(site_declaration(site))
            if site.layout.range == "free":
                declarations.append(LOOKUP_BARRIER)
    for symbol, alias in symbols.aliases.items():
        label = string_literal(os.fsencode(symbol))
        declarations.append(f"extern __pcc_byte {alias}[] __asm__({label});\n")
    (folder / "sites.h").write_text("".join([*declarations, library, *kernels]))

    copies: dict[Path, Path] = {}
    for number, (name, changes) in enumerate(edits.items()):
        copy = folder / f"{number}{Path(name).suffix}"
        _write_copy(unit.files[name], changes, copy)
        copies |= {Path(each).absolute(): copy for each in unit.files[name].names}
    (folder / "overlay.yaml").write_bytes(_file_system(copies))

    # Clang's driver would drop some of these for preprocessed input, and link for others.
    frontend = ["-ivfsoverlay", str(folder / "overlay.yaml"), "-fopenmp"]
    frontend += [] if unit.openmp_macro else ["-U_OPENMP"]
    # That pass takes time, and finds nothing to do in our regions.
    frontend += [] if unit.openmp_pragmas else ["-mllvm", "-openmp-opt-disable"]
    runtime = "pcc_offload.h" if library else "pcc_nest.h" if kernels else "pcc_region.h"
    plugin = ["regions", *([] if unit.openmp_pragmas else ["dormant"])]
    for header in (toolchain.library(runtime), folder / "sites.h"):
        frontend += ["-include", str(header)]
        plugin.append(f"first={header}")
    return [
        *(part for word in frontend for part in ("-Xclang", word)),
        *load_arguments(*plugin),
        pass_plugin_argument(),
        # The plain compile has given the user's warnings; `-w` also outranks `-Werror`.
        "-w",
    ]


def _around_offloaded(unit: Unit, plan: "Offloading") -> Insertions:
    """Its call stands where a restructured nest's would, with all other plans as the `else`."""
    from irgraph.legality.nests.schedules import Code, Restructuring

    assert plan.code
    code = Code(plan.code.definitions, plan.code.call)
    return around_nest(
        unit, Restructuring(TARGET, plan.nest, (), (), sites=plan.sites[:1], code=code)
    )


def _threaded_around(site: Site, choices: Sequence[Choice]) -> int:
    assert site.parent is not None
    outer = choices[site.parent]
    return site.parent if outer.plan else _threaded_around(outer.loop.site, choices)


def _write_copy(file: SourceFile, edits: Sequence[tuple[int, int, bytes]], copy: Path) -> None:
    pieces, done = [], 0
    for begin, end, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [file.text[done:begin], text]
        done = end
    copy.write_bytes(b"".join([*pieces, file.text[done:]]))
    os.utime(copy, (file.modified, file.modified))  # for __TIMESTAMP__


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
