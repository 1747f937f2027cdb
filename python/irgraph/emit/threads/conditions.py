"""What must hold for an entry of a loop to run on threads, and what the run time is told of it."""

from collections.abc import Callable
from typing import NamedTuple

from irgraph.emit.c.guards import GuardPrinter
from irgraph.emit.c.text import Replacement
from irgraph.emit.threads.copies import Copies
from irgraph.facts.guards import Constant
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site
from irgraph.facts.verdicts import Cursor, Induction, Threading
from irgraph.plan.plans import MIN_WORK_CYCLES, SAMPLED_WORK_CYCLES, Threads

# Past this many trips of unknown cost, the loops inside are too short to be worth asking.
_MOST_TRIPS_FOR_INWARD = 1024
_SHARE_STEPS = 16  # of `__pcc_inner_share`
_DESCENDS = f"{1 << 61:#x}L"  # DESCENDS in cpp/runtime/threads/runtime.h


class Pacing(NamedTuple):
    """What makes a region a pipeline. `request` prints the call that tells the run time so."""

    request: Callable[[Threading, GuardPrinter], str]
    least_row_cycles: int
    block_start: str
    columns: Replacement


def site_variable(site: Site) -> str:
    return f"__pcc_site_{site.id}"


def is_guessed(loop: Loop, threading: Threading) -> bool:
    """Whether only the clock can tell if an entry is long enough for threads."""
    return _may_sample(threading) and any(each.shape.guessed for each in loop.verdicts)


def descends(threading: Threading) -> bool:
    """Whether it counts down, so that its last iterations likely use the lowest addresses."""
    steps = [each.step for each in threading.scalars if isinstance(each, Induction)]
    return bool(steps) and all(isinstance(step, Constant) and step.value < 0 for step in steps)


def _may_sample(threading: Threading) -> bool:
    """A sample cuts its blocks by time. Rounding must not depend on that, and a list's blocks are
    found before any runs.
    """
    return not (threading.order_matters or any(isinstance(s, Cursor) for s in threading.scalars))


def conditions(
    loop: Loop,
    threading: Threading,
    plan: Threads,
    printer: GuardPrinter,
    copies: Copies,
    *,
    hands_inward: bool,
    pacing: Pacing | None = None,
) -> list[str]:
    """To be joined by `&&`, cheapest first.

    With `hands_inward`, they set `__pcc_inward` if the spare loops are worth asking instead.
    """
    state = f"&{site_variable(loop.site)}"
    setup = printer.counted_conditions(threading.setup, state, is_open=False)
    sampled = not plan.forced and _may_sample(threading)
    guessed = sampled and is_guessed(loop, threading)
    pays = f"__pcc_work >= {SAMPLED_WORK_CYCLES if sampled else MIN_WORK_CYCLES}"
    least_work = printer.estimate(threading.least_work)
    inspects = f"__pcc_work >= {least_work}"
    if guessed and threading.least_work != Constant(0):
        # A guess may be far too low, so the run time weighs the inspectors against the pace.
        inspects = f"(__atomic_store_n({state}.__least_work, {least_work}, 0), 1)"
    if pacing and not (guessed or plan.forced):
        inspects += f" && __pcc_work / {pacing.least_row_cycles} >= __pcc_trips"
    if plan.forced:
        forced = "1" if threading.order_matters else f"__pcc_still_forced({state})"
        pays, inspects = f"{forced} || ({pays} && {inspects})", "1"
    pays = "1" if guessed else f"__builtin_expect({pays}, 0)"
    has_long_trips = (
        f"__pcc_trips <= {_MOST_TRIPS_FOR_INWARD} && !__pcc_proved_quick({state}, __pcc_work)"
        if guessed
        else f"__pcc_trips <= __pcc_work / {SAMPLED_WORK_CYCLES}"
    )
    inward = f"__pcc_inward = {has_long_trips}, " if hands_inward else ""
    flags = {
        f"__pcc_{plan.schedule}": plan.schedule != "static",
        f"__pcc_chunk * {plan.chunk}": plan.chunk > 0,
        "__pcc_forced": plan.forced,
        "__pcc_fixed": threading.order_matters,
        f"(__pcc_work < {MIN_WORK_CYCLES} ? __pcc_doubtful : 0)": sampled,
        "__pcc_guessed": guessed,
        _DESCENDS: descends(threading),
        "__pcc_calls_loops": sampled and plan.calls_loops,
        f"__pcc_inner_share * {round(plan.inner_share * _SHARE_STEPS)}": plan.inner_share > 0,
    }
    chosen = " | ".join(flag for flag, is_set in flags.items() if is_set) or "0"
    opens = f"(__pcc_run = __pcc_open({state}, __pcc_trips, __pcc_work, {chosen})) != 0"
    if hands_inward:
        left = f"__atomic_load_n({state}.__leaves_threads, 0)"
        opens = f"({opens} || (__pcc_inward &= {left}, 0))"
    return [
        *setup,
        f"(__pcc_work = {printer.estimate(threading.work)}, {pays})",
        f"(__pcc_trips = {printer.narrow(threading.trips)}, {inward}__pcc_trips >= 2)",
        *([f"__builtin_expect(__pcc_may_be_slow({state}, __pcc_work), 0)"] if guessed else []),
        f"__pcc_trips < __pcc_largest && {inspects}",
        opens,
        *printer.counted_conditions(threading.guard, state, is_open=True),
        *copies.requests(),
        *(["(__pcc_parts = __pcc_collapse(__pcc_run))"] if plan.collapsed else []),
        *([pacing.request(threading, printer)] if pacing else []),
        f"__pcc_launch(__pcc_run, {copies.record_size}, 0)",
    ]
