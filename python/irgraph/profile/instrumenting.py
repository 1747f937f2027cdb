"""The clang arguments that build a program which profiles itself."""

from collections.abc import Iterable
from pathlib import Path

from irgraph.support import toolchain


def compile_arguments(directory: Path, precompiled: Iterable[str] = ()) -> list[str]:
    """The pass must see the IR that the analyses will: see `invocation.flags.UNOPTIMISED_IR`."""
    for_compiler = [
        "-disable-lifetime-markers",
        "-fdebug-prefix-map=/=/",  # the last map wins, and the pass must find the headers
        "-fexperimental-assignment-tracking=disabled",
        f"-fpass-plugin={toolchain.pass_plugin()}",
        *("-mllvm", f"-pcc-profile-dir={directory.absolute()}"),
        *(word for header in precompiled for word in ("-mllvm", f"-pcc-profile-pch={header}")),
    ]
    return [
        *("-g", "-gcolumn-info", "-fno-discard-value-names", "-fdebug-macro"),
        *(part for word in for_compiler for part in ("-Xclang", word)),
    ]


def link_arguments(*, static: bool = False) -> list[str]:
    """These go at the end of a link line."""
    if static:
        return [str(toolchain.library("libpcc-profiler-static.a")), "-lpthread"]
    library = toolchain.library("libpcc-profiler.so")
    return [str(library), "-Xlinker", "-rpath", "-Xlinker", str(library.parent)]
