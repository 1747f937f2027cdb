"""Graphs straight from source and IR files."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from irgraph._native import Module
from irgraph.facts.verdicts import Position
from irgraph.graphs.enrich import with_evidence
from irgraph.graphs.peg import Peg, loop_peg, module_peg
from irgraph.graphs.perfograph import PerfoGraph, loop_graph, loop_starts, module_graph
from irgraph.legality.judging import emit_bitcode, emit_kernels
from irgraph.support.errors import IrgraphError


def file_graph(path: Path, flags: Sequence[str] = (), *, line: int | None = None) -> PerfoGraph:
    """Return the labelled graph of a source or IR file, or of the first loop on `line`.

    Source is C, C++ or OpenCL C. For IR, `line` counts in the source that it was compiled from.
    """
    module = _read_module(path, flags)
    if line is None:
        return module_graph(module, labels=True)
    return loop_graph(module, *_loop_on(line, module, path), labels=True)


def file_peg(
    path: Path, flags: Sequence[str] = (), *, line: int | None = None, profile: Path | None = None
) -> Peg:
    """Likewise its PEG, with what the runs in the folder `profile` saw.

    Whatever part of the profile cannot be used is left out, with a warning.
    """
    module = _read_module(path, flags)
    peg = module_peg(module) if line is None else loop_peg(module, *_loop_on(line, module, path))
    if profile is None:
        return peg

    from irgraph.profile.reading import read_profile

    runs = read_profile(profile, module)
    for note in runs.notes:
        warnings.warn(note, stacklevel=2)
    return with_evidence(peg, runs.loops.values())


def kernel_module(path: Path, flags: Sequence[str] = (), passes: Sequence[str] = ()) -> Module:
    """Return the kernels of an OpenCL C file and what they call, after LLVM's `passes`."""
    module = Module(emit_kernels(path, flags, passes))
    if not module_graph(module).node_kind.size:
        raise IrgraphError(f"{path} defines no kernel")
    return module


def _loop_on(line: int, module: Module, path: Path) -> tuple[str, Position]:
    main_file = Path(os.fsdecode(module.source_name())).name
    starts = [start for start in loop_starts(module) if Path(start[1].file).name == main_file]
    if not starts:
        needs = "debug information (-g)" if _is_ir(path) else "a function that clang emits"
        raise IrgraphError(f"{path} has no loop with {needs}")
    on_line = [(function, position) for function, position in starts if position.line == line]
    if not on_line:
        lines = ", ".join(map(str, sorted({position.line for _, position in starts})))
        raise IrgraphError(f"no loop of {path} starts on line {line}; loops start on {lines}")
    return min(on_line, key=lambda start: start[1].column)


def _is_ir(path: Path) -> bool:
    return path.suffix in (".ll", ".bc")


def _read_module(path: Path, flags: Sequence[str]) -> Module:
    if path.suffix == ".cl":
        return kernel_module(path, flags)
    if _is_ir(path) and flags:
        raise IrgraphError(f"{path} is compiled already, so it takes no compiler flags")
    try:
        return Module(path.read_bytes() if _is_ir(path) else emit_bitcode(path, flags))
    except ValueError as error:
        raise IrgraphError(f"{path} is not valid LLVM IR: {error}") from error
