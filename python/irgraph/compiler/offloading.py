"""Prints the nests that `-fml-offload` chose, and compiles their kernels for the device."""

import hashlib
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import islpy as isl

from irgraph.compiler.source import finish
from irgraph.emit.c.text import string_literal
from irgraph.emit.offload.host import LIBRARY, OffloadPrinter
from irgraph.facts.sites import Unit
from irgraph.invocation.jobs import Job
from irgraph.invocation.offload_flags import names_gpu, split_device_flags
from irgraph.invocation.options import Options
from irgraph.legality.offload.flags import kernel_flags
from irgraph.plan.plans import Offloaded
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError

_FOR_GPU = ("-D__PCC_GPU", "-fopenmp-extensions", "-nogpulib", "-nogpuinc")


def build_offloadings(
    unit: Unit, plans: Sequence[Offloaded], options: Options, job: Job, folder: Path
) -> list[Offloaded]:
    """The plans with their `maps`, and with `code` if `options` name a device.

    Where the kernels cannot be built, each plan has an `obstacle` instead. One that isl cannot
    print within its budget is dropped.
    """
    printers = []
    for plan in plans:
        with suppress(isl.Error):
            printers.append(OffloadPrinter(plan, unit))
    flags = split_device_flags(options.clang_arguments)[1]
    if not (printers and flags and options.parallelize):
        return [each.plan for each in printers]
    try:
        return _with_code(printers, [*flags, *kernel_flags(unit, job)], folder)
    except IrgraphError as error:
        return [replace(each.plan, obstacle=str(error)) for each in printers]


def _with_code(
    printers: Sequence[OffloadPrinter], flags: Sequence[str], folder: Path
) -> list[Offloaded]:
    printed, kernels = [], []
    for printer in printers:
        with suppress(isl.Error):
            # The libraries of all files share one scope, so only equal code may share a name.
            text = "\n".join([*printer.device(""), *flags])
            entry = f"__pcc_kernels_{hashlib.sha256(os.fsencode(text)).hexdigest()[:16]}"
            code = printer.host(entry)
            kernels += printer.device(entry)
            printed.append((printer.plan, code))
    library = _build_library(kernels, flags, folder) if printed else ""
    return [replace(plan, code=code._replace(shared=library)) for plan, code in printed]


def _build_library(lines: Sequence[str], flags: Sequence[str], folder: Path) -> str:
    """The kernels as a shared library, defined in C for the object to carry.

    `flags` name the device. Raises IrgraphError.
    """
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
