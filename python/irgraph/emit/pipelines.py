"""A pipeline is a threaded loop whose copy of one inner loop asks which columns it may run."""

from functools import partial

from irgraph.emit.c import parts
from irgraph.emit.c.guards import GuardPrinter
from irgraph.emit.c.storage import Symbols
from irgraph.emit.c.text import LoopText, Printed, Replacement
from irgraph.emit.threads.conditions import Pacing, descends
from irgraph.emit.threads.region import threaded_loop
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import Extremum, Threading
from irgraph.plan.plans import Pipelined, Threads

_GRANT = "__pcc_grant_columns(__pcc_self)"
_TILE = f"__pcc_i64 __pcc_width = {_GRANT}, __pcc_skipped = __pcc_skipped_columns(__pcc_self);"


def pipelined_loop(unit: Unit, plan: Pipelined, symbols: Symbols) -> Printed:
    start = _TILE if plan.tiled else ""
    pacing = Pacing(partial(_request, plan), plan.least_row_cycles, start, _columns(unit, plan))
    return threaded_loop(unit, plan.rows, Threads("static", plan.forced), symbols, (), (), pacing)


def _request(plan: Pipelined, threading: Threading, printer: GuardPrinter) -> str:
    if not plan.tiled:
        return f"__pcc_set_lag(__pcc_run, {plan.lag})"
    assert threading.columns is not None, "the proof of tiles counts them"
    has_extremum = any(isinstance(each, Extremum) for each in threading.scalars)
    by_row = threading.sets_errno or threading.order_matters or has_extremum
    columns = printer.narrow(threading.columns)
    return f"__pcc_set_tiles(__pcc_run, {columns}, {descends(threading):d}, {by_row:d})"


def _columns(unit: Unit, plan: Pipelined) -> Replacement:
    """The calls stand outside the loop proper, which is then optimised as the original is."""
    site = plan.columns
    assert site.layout, "the proof asks for one"
    text = LoopText(unit.files[site.file].text, site.layout)
    # `do` takes the hints that stand in front of the loop.
    text.code("do { __pcc_i64 __pcc_columns;")
    parts.start(text)
    if plan.tiled:
        text.code("for (__pcc_columns = __pcc_skipped; __pcc_columns > 0; --__pcc_columns)")
        parts.increment(text, after=";")
        text.code("__pcc_columns = __pcc_width;")
        parts.interrupted_loop(text, site.column, "__pcc_columns")
    else:
        text.code(f"do {{ __pcc_columns = {_GRANT};")
        parts.interrupted_loop(text, site.column, "__pcc_columns")
        text.code("} while (__pcc_columns < 0);")
    text.code("} while (0);")
    text.copy("after")
    return Replacement(site.layout.begin, site.layout.parts["after"].begin, (bytes(text),))
