"""A pipeline is a threaded loop whose copy of one inner loop asks before it runs its columns."""

from irgraph.emit.c import parts
from irgraph.emit.c.storage import Symbols
from irgraph.emit.c.text import LoopText, Printed, Replacement
from irgraph.emit.threads.region import Pacing, threaded_loop
from irgraph.facts.sites import Site, Unit
from irgraph.plan.plans import Pipelined, Threads


def pipelined_loop(unit: Unit, plan: Pipelined, symbols: Symbols) -> Printed:
    pacing = Pacing(plan.lag, _paced_columns(unit, plan.columns))
    return threaded_loop(unit, plan.rows, Threads("static", plan.forced), symbols, (), (), pacing)


def _paced_columns(unit: Unit, site: Site) -> Replacement:
    """The call stands outside the loop proper, which is then optimised as the original is."""
    assert site.layout, "the proof asks for one"
    text = LoopText(unit.files[site.file].text, site.layout)
    # `do` takes the hints that stand in front of the loop.
    text.code("do {")
    parts.start(text)
    text.code("for (;;) { __pcc_i64 __pcc_columns = __pcc_grant_columns(__pcc_self);")
    parts.interrupted_loop(text, site.column, "__pcc_columns")
    text.code("if (__pcc_columns >= 0) break; } } while (0);")
    text.copy("after")
    return Replacement(site.layout.begin, site.layout.parts["after"].begin, (bytes(text),))
