"""From a source file and its flags to loop sites, IR and verdicts."""

import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from irgraph._native import Module
from irgraph.facts.loops import Loop
from irgraph.facts.reading import loop_verdicts
from irgraph.facts.sites import Unit, plugin_arguments, read_unit
from irgraph.facts.verdicts import Verdict
from irgraph.invocation.flags import OPENCL, UNOPTIMISED_IR
from irgraph.legality.join import functions_with_sites, join_loops
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError

# Judges functions in parts, perhaps at once, given how many loops each has.
Spread = Callable[[Callable[[list[str]], Sequence[Verdict]], Mapping[str, int]], Sequence[Verdict]]


@dataclass(frozen=True, slots=True)
class Analysis:
    unit: Unit
    module: Module
    loops: tuple[Loop, ...]
    fp_reductions: bool = False


def emit_bitcode(source: Path, flags: Sequence[str]) -> bytes:
    """The IR that the analyses read. Raises IrgraphError with clang's message if there is none."""
    # A name that starts with a dash would be taken for an option.
    name = f"./{source}" if str(source).startswith("-") else str(source)
    command = [str(toolchain.clang()), *flags, *UNOPTIMISED_IR, "-c", "-emit-llvm", name, "-o", "-"]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode or not done.stdout:
        complaint = done.stderr.decode(errors="replace").strip() or "it is not C or C++ source"
        raise IrgraphError(f"cannot compile {source}:\n{complaint}")
    if done.stdout.startswith(b"CPCH"):
        raise IrgraphError(f"{source} is a header; to read it as source, add `-- -x c` or `-x c++`")
    return done.stdout


def emit_kernels(source: Path, flags: Sequence[str], passes: Sequence[str] = ()) -> bytes:
    """The IR of an OpenCL C file's kernels and of what they call, after LLVM's `passes`."""
    # Clang makes each kernel a stub that calls the body under this name. Only bodies are kept.
    command = [
        str(toolchain.llvm_tool("opt")),
        "-internalize-public-api-list=__clang_ocl_kern_imp_*",
        f"-passes={','.join(['internalize', 'globaldce', *passes])}",
    ]
    bitcode = emit_bitcode(source, [*OPENCL, *flags])
    done = subprocess.run(command, input=bitcode, capture_output=True, check=False)
    if done.returncode:
        raise IrgraphError(f"cannot compile {source}:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def judge(
    unit: Unit, bitcode: bytes, *, fp_reductions: bool, parallel_map: Spread | None = None
) -> Analysis:
    """Give each of the unit's loops its verdict."""
    module = Module(bitcode)
    module.keep_math_extensions(unit.math_functions)
    counts = Counter(os.fsdecode(function) for function, *_ in module.loop_starts())
    sizes = {function: counts[function] for function in functions_with_sites(unit, counts)}
    work = partial(loop_verdicts, module, fp_reductions=fp_reductions)
    verdicts = parallel_map(work, sizes) if parallel_map else work(sizes)
    loops = join_loops(unit, verdicts)
    if any(site.promised for site in unit.sites):
        from irgraph.legality.independent_pragma import with_promises

        loops = with_promises(unit, module, loops, fp_reductions=fp_reductions)
    return Analysis(unit, module, loops, fp_reductions)


def analyse(source: Path, flags: Sequence[str], *, fp_reductions: bool = False) -> Analysis:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        sites = Path(folder, "sites.json")
        bitcode = emit_bitcode(source, [*flags, *plugin_arguments(sites)])
        unit = read_unit(sites)
    return judge(unit, bitcode, fp_reductions=fp_reductions)
