"""From a source file and its flags to loop sites, IR and verdicts."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irgraph.facts.loops import Loop
from irgraph.facts.reading import read_verdicts
from irgraph.facts.sites import Unit, plugin_arguments, read_unit
from irgraph.invocation.flags import OPENCL, UNOPTIMISED_IR
from irgraph.legality.join import functions_with_sites, join_loops
from irgraph.support import cache, toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.immutable import immutable
from irgraph.support.running import run_tool

if TYPE_CHECKING:
    from irgraph._native import Module


@dataclass(frozen=True)
class Facts:
    """What clang says of a source.

    `judged` has the records of passes/Legality on every loop that could be rewritten, if the plugin
    has judged those already. Likewise `surveyed` has all that the ordered analysis must be asked.
    """

    unit: Unit
    bitcode: bytes
    judged: list[dict[str, Any]] | None = None
    surveyed: list[dict[str, Any]] | None = None

    @cached_property
    def module(self) -> Module:
        from irgraph._native import Module

        module = Module(self.bitcode)
        module.keep_math_extensions(self.unit.math_functions)
        return module


@immutable
class Analysis:
    unit: Unit
    module: Module
    loops: tuple[Loop, ...]
    fp_reductions: bool = False
    bitcode: bytes = b""


def emit_bitcode(source: Path, flags: Sequence[str]) -> bytes:
    """The IR that the analyses read. Raises IrgraphError with clang's message if there is none."""
    # A name that starts with a dash would be taken for an option.
    name = f"./{source}" if str(source).startswith("-") else str(source)
    command = [str(toolchain.clang()), *flags, *UNOPTIMISED_IR, "-c", "-emit-llvm", name, "-o", "-"]
    done = run_tool(command, f"cannot compile {source}")
    if not done.stdout:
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
    return run_tool(command, f"cannot compile {source}", input=bitcode).stdout


def judge_loops(facts: Facts, *, fp_reductions: bool) -> tuple[Loop, ...]:
    """Give each of the unit's loops its verdict."""
    loops = join_loops(facts.unit, read_verdicts(_records(facts, fp_reductions=fp_reductions)))
    if any(site.promised for site in facts.unit.sites):
        from irgraph.legality.independent_pragma import with_promises

        return with_promises(facts.unit, facts.module, loops, fp_reductions=fp_reductions)
    return loops


def _records(facts: Facts, *, fp_reductions: bool) -> list[dict[str, Any]]:
    """No function is judged twice: not by the plugin and us, nor by a build and `explain`."""
    settings = json.dumps([fp_reductions, sorted(facts.unit.math_functions)]).encode()
    key = cache.key_of(b"verdicts", settings, facts.bitcode)
    records = facts.judged
    if records is None:
        records = json.loads(cache.load(key) or b"[]")
        done = {record["function"] for record in records}
        holders = (os.fsdecode(function) for function, *_ in facts.module.loop_starts())
        left = [name for name in functions_with_sites(facts.unit, holders) if name not in done]
        if not left:
            return list(records)
        records += facts.module.loop_verdicts(left, fp_reductions=fp_reductions)
    cache.store(key, json.dumps(records).encode())
    return list(records)


def analyse(source: Path, flags: Sequence[str], *, fp_reductions: bool = False) -> Analysis:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        sites = Path(folder, "sites.json")
        bitcode = emit_bitcode(source, [*flags, *plugin_arguments(sites)])
        facts = Facts(read_unit(sites), bitcode)
    loops = judge_loops(facts, fp_reductions=fp_reductions)
    return Analysis(facts.unit, facts.module, loops, fp_reductions, bitcode)
