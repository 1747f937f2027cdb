"""Builds programs whose verdicts a test writes out, and compares them with plain clang's.

The loop to thread is the one on the line that says `/*T*/`.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import pytest
from irgraph.driver.linking import link_arguments
from irgraph.emit.overlay import write_overlay
from irgraph.facts.guards import (
    Address,
    Constant,
    Load,
    Operation,
    Variable,
)
from irgraph.facts.sites import plugin_arguments, read_unit
from irgraph.facts.verdicts import (
    Induction,
    Obstacle,
    Shape,
    Slot,
    Threading,
    Verdict,
)
from irgraph.legality.join import join_loops
from irgraph.plan.plans import Choice, Threads

SHAPE = Shape(None, 1.0, 0.0, 1, triangular=False, irregular=False, write_stride=None)
FORCED = Threads("static", forced=True)
HEADERS = "#include <stdio.h>\n#include <string.h>\n"
# Prints one mark for each region that starts.
SPY = """
#include <stdio.h>
long __real___pcc_launch(void *, long, long);
long __wrap___pcc_launch(void *region, long size, long stack) {
  long blocks = __real___pcc_launch(region, size, stack);
  if (blocks) fputc('*', stderr);
  return blocks;
}
"""


def op(operator, *operands):
    return Operation(operator, tuple(Constant(x) if isinstance(x, int) else x for x in operands))


def slot(name, size=4, kind="signed", offset=0, **facts):
    return Slot(Variable(name, **facts), offset, size, kind)


def value(name, size=4, **facts):
    return Load(Address(Variable(name, **facts)), size, signed=size < 8)


def counted(trips, *scalars, counter=None, **more):
    trips = Constant(trips) if isinstance(trips, int) else trips
    scalars = (counter or Induction(slot("i"), Constant(1)), *scalars)
    return replace(Threading((), trips, trips, Constant(0), (), scalars, (), False), **more)


def judged(shell, name, threading: Threading | Callable[[str], Threading | None], flags=()):
    """The unit, and its marked loops with `threading` as the verdict in each of their functions."""
    listing = shell.folder / "sites.json"
    shell.run("clang", *flags, "-fsyntax-only", name, *plugin_arguments(listing))
    unit = read_unit(listing)
    marked = [
        site
        for site in unit.sites
        if b"/*T*/" in unit.files[site.file].text.splitlines()[site.line - 1]
    ]
    verdicts = [
        Verdict(symbol, instance.position, "proved", found, None, SHAPE)
        if (found := threading(symbol) if callable(threading) else threading)
        else Verdict(
            symbol, instance.position, "dependent", None, Obstacle("carried-dependence"), SHAPE
        )
        for site in marked
        for instance in site.instances
        for symbol in instance.symbols
    ]
    return unit, [loop for loop in join_loops(unit, verdicts) if loop.site in marked]


def build(shell, name, threading, flags: Sequence[str] = ("-O2",), plan=FORCED):
    unit, loops = judged(shell, name, threading, flags)
    assert loops and [loop.obstacle for loop in loops] == [None] * len(loops)
    folder = shell.folder / "overlay"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shell.folder)
        overlay = write_overlay(unit, [Choice(loop, "parallel", (plan,)) for loop in loops], folder)
    compiler = "clang++" if unit.cxx else "clang"
    shell.write("spy.c", SPY)
    shell.run("clang", "-c", "spy.c")
    shell.run(compiler, *flags, name, "-o", "plain", "-lm")
    libraries = link_arguments()
    spy = ["spy.o", "-Wl,--wrap=__pcc_launch"]
    shell.run(compiler, *flags, *overlay, name, *spy, "-o", "threaded", "-lm", *libraries)


def check(
    shell, source, threading, *, name="a.c", regions=1, flags=("-O2",), plan=FORCED, fixed=False
):
    """The program prints what clang's does, in `regions` regions: if `fixed`, on one thread too."""
    shell.write(name, os.fsencode(HEADERS + source))
    build(shell, name, threading, flags, plan)
    expected = shell.run("./plain").stdout
    assert expected
    for threads in (1, 2, 3):
        done = shell.run("./threaded", OMP_NUM_THREADS=str(threads))
        assert (done.stdout, done.stderr) == (expected, "*" * regions * (fixed or threads > 1))
