"""Lets a threaded loop hand its threads inward when the run gives it few trips.

Loops in its original then get *spare* plans. Each is one more copy to compile, so only those that
could hold much of the time get one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from irgraph.facts.expressions import loads_in, meanings
from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Verdict
from irgraph.plan.candidates import MANY_TRIPS, constant_work, loop_candidates
from irgraph.plan.plans import Choice, Offloaded, Reordered, Threads
from irgraph.plan.questions import sites_around
from irgraph.plan.threads.choose import schedule_by_rule

_GUESSED_TRIPS = 32  # as in the estimates of passes/Legality
# Of an iteration's estimated work: what the spare loops must hold together, and each alone.
_LEAST_SHARE, _LEAST_OWN_SHARE = 0.5, 0.1
# What a trip loses by starting and joining threads: FORK_CYCLES in cpp/runtime/threads/levels.c.
_FORK_CYCLES = 12_000


def with_spare_levels(choices: Sequence[Choice]) -> tuple[Choice, ...]:
    return _Levels(choices).planned()


class _Levels:
    def __init__(self, choices: Sequence[Choice]) -> None:
        self._choices = list(choices)
        self._children: dict[int | None, list[Loop]] = {}
        for choice in choices:
            self._children.setdefault(choice.loop.site.parent, []).append(choice.loop)
        loops = [choice.loop for choice in choices]
        self._legal = {each.loop.site.id: each for each in loop_candidates(loops)}
        # A nest that is printed anew shares out its own loops.
        self._reprinted = {
            site
            for choice in choices
            for plan in choice.plans
            if isinstance(plan, Reordered | Offloaded) and plan.changes_code
            for site in plan.sites
        }
        self._around_reprinted = {
            outer for site in self._reprinted for outer in sites_around(site, loops)
        }

    def planned(self) -> tuple[Choice, ...]:
        """Outer loops come first, so a spare loop gets spare ones in its turn."""
        for choice in self._choices:
            loop, plan = choice.loop, choice.find(Threads)
            if plan and loop.site.id in self._legal and loop.site.id not in self._reprinted:
                self._choices[loop.site.id] = choice.with_plan(self._handing_inward(loop, plan))
        return tuple(self._choices)

    def _handing_inward(self, loop: Loop, plan: Threads) -> Threads:
        verdict = self._legal[loop.site.id].verdict
        if not _may_leave_threads_idle(verdict):
            return plan
        shares = dict(self._shares(loop, 1 / verdict.shape.iteration_cycles))
        share = min(sum(shares.values()), 1.0)
        if share >= _LEAST_SHARE:
            for site in shares:
                inner = self._legal[site]
                schedule = schedule_by_rule(inner.verdict.shape)
                spare = next(it for it in inner.plans if it.text == schedule)
                self._choices[site] = self._choices[site].with_plan(spare)
        # Its rounding must not depend on the number of threads.
        if _order_matters(loop):
            return plan
        return replace(
            plan,
            inner_share=share if share >= _LEAST_SHARE and not plan.collapsed else 0.0,
            calls_loops=verdict.shape.opaque or verdict.shape.depth > self._depth(loop),
        )

    def _shares(self, around: Loop, weight: float) -> Iterator[tuple[int, float]]:
        """The outermost loops inside that may be spare, by site id, each with its share."""
        for loop in self._children.get(around.site.id, ()):
            site = loop.site.id
            if not loop.verdicts or site in self._reprinted or not _is_in_body(loop, around):
                continue
            shape = (self._legal[site].verdict if site in self._legal else loop.verdicts[0]).shape
            own = weight * (_GUESSED_TRIPS if shape.trips is None else shape.trips)
            if site not in self._legal or _order_matters(loop) or site in self._around_reprinted:
                yield from self._shares(loop, own)
            elif (share := own * shape.iteration_cycles) >= _LEAST_OWN_SHARE:
                yield site, share

    def _depth(self, loop: Loop) -> int:
        return 1 + max(map(self._depth, self._children.get(loop.site.id, ())), default=0)


def _is_in_body(inner: Loop, outer: Loop) -> bool:
    """And not in its header, a lambda or another file, where the original is not edited."""
    site, around = inner.site, outer.site
    if not (site.layout and around.layout):
        return False
    body = around.layout.parts["body"]
    is_local = (site.file, site.symbols) == (around.file, around.symbols)
    return is_local and body.begin <= site.layout.begin < body.end


def _order_matters(loop: Loop) -> bool:
    return any(each.threading and each.threading.order_matters for each in loop.verdicts)


def _may_leave_threads_idle(verdict: Verdict) -> bool:
    """Whether it can have few trips, each of them long enough for threads of its own."""
    threading, shape = verdict.threading, verdict.shape
    assert threading, "a candidate is legal"
    if shape.trips is not None and shape.trips >= MANY_TRIPS:
        return False
    if shape.guessed:
        return True
    if shape.trips is not None:
        work = constant_work(threading)
        return work is None or work // shape.trips > shape.trips * _FORK_CYCLES
    # In a square nest, few trips are also short ones.
    known = meanings(threading.setup)
    is_square = loads_in([threading.work], known) <= loads_in([threading.trips], known)
    return not is_square or shape.iteration_cycles > _FORK_CYCLES * _GUESSED_TRIPS
