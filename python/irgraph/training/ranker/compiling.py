"""Analyses, compiles and links the programs that are timed."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from irgraph.driver.linking import link_arguments
from irgraph.emit.overlay import write_overlay
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.invocation.flags import LONE_NESTS, load_arguments
from irgraph.legality.judging import Analysis, analyse
from irgraph.plan.plans import Choice
from irgraph.support import toolchain
from irgraph.support.running import run_tool

HARNESS = Path(__file__).with_name("harness")

# Otherwise where a loop happens to land changes its speed by more than most plans do.
_ALIGNED = ("-falign-functions=64", "-falign-loops=64")
_STEERED = ("__pcc_book", "__pcc_rival_runs", "__pcc_machine_is_busy", "__pcc_open")


def clang(arguments: Sequence[str | Path], *, cxx: bool = False) -> None:
    run_tool([toolchain.clang(cxx), "-w", *arguments], "cannot build a program to time")


def compile_plans(
    unit: Unit, choices: Sequence[Choice], source: Path, flags: Sequence[str], product: Path
) -> Path:
    """Through pcc's own rewriter, with its guards and work tests."""
    with tempfile.TemporaryDirectory(dir=product.parent) as folder:
        changes = any(choice.changes_code for choice in choices)
        overlay = write_overlay(unit, choices, Path(folder)) if changes else ()
        clang([*flags, *_ALIGNED, *overlay, "-c", source, "-o", product])
    return product


def link_steered(inputs: Sequence[str | Path], program: Path, *, cxx: bool = False) -> None:
    """See harness/steering.c."""
    headers = (f"-I{HARNESS}", f"-I{toolchain.library('pcc_region.h').parent}")
    steering = ("-xc", str(HARNESS / "steering.c"), "-xnone")
    wraps = (f"-Wl,--wrap={name}" for name in _STEERED)
    libraries = ("-lm", *link_arguments())
    clang(["-O2", *headers, *steering, *wraps, *inputs, *libraries, "-o", program], cxx=cxx)


def analyse_text(path: Path, source: str, flags: Sequence[str]) -> Analysis:
    """Write `source` to `path` and analyse it, with every nest if it is a generated file.

    Bounds take no loop out of the competing here, so that stored times keep matching their nests.
    """
    path.write_bytes(os.fsencode(source))
    found = analyse(
        path, [*flags, "-w", f"-I{HARNESS}", "-DWANTED=~0ULL", *load_arguments(LONE_NESTS)]
    )
    return replace(found, loops=tuple(map(_without_bounds, found.loops)))


def _without_bounds(loop: Loop) -> Loop:
    verdicts = (
        replace(each, shape=replace(each.shape, most_cycles=None, too_small=None))
        for each in loop.verdicts
    )
    return replace(loop, verdicts=tuple(verdicts))
