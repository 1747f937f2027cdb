"""Builds a file's kernels into a shared library, whose image the file's object then carries."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from irgraph.compiler.session import finish
from irgraph.emit.offload.host import LIBRARY
from irgraph.emit.threads.region import string_literal
from irgraph.invocation.offload_flags import names_gpu
from irgraph.support import toolchain

_FOR_GPU = ("-D__PCC_GPU", "-fopenmp-extensions", "-nogpulib", "-nogpuinc")


def build_library(lines: Sequence[str], flags: Sequence[str], folder: Path) -> str:
    """The library as a definition in C. `flags` name the device. Raises IrgraphError."""
    source, library = folder / "kernels.c", folder / "kernels.so"
    header = toolchain.library("pcc_device.h")
    # Kernels are named after their file's inode, so a lasting file lends its own: builds repeat.
    start = f"#line 1 {string_literal(bytes(header))}"
    source.write_text("\n".join([start, header.read_text(), *lines, ""]))
    libraries = str(toolchain.llvm_prefix() / "lib")
    command = [
        *(str(toolchain.clang()), "-O2", "-w", "-fPIC", "-shared", "-s", "-fopenmp", *flags),
        *("-fno-math-errno", "-fno-strict-overflow", *(_FOR_GPU if names_gpu(flags) else ())),
        *(str(source), "-o", str(library), "-lm", "-Xlinker", "-rpath", "-Xlinker", libraries),
    ]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    finish(process, "the compile for the device")
    image = library.read_bytes()
    return f"static __pcc_kernels {LIBRARY} = {{{string_literal(image)}, {len(image)}}};\n"
