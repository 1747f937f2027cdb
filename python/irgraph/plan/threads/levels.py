"""Lets a threaded loop hand its threads inward when the run gives it few trips.

The loop then gets one more copy, in which *spare* loops have plans for threads. That takes time to
compile, so only loops that could hold much of the run get them.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from irgraph.facts.expressions import loads_in, meanings
from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Shape, Verdict
from irgraph.plan.candidates import (
    LIGHT_CYCLES,
    MANY_TRIPS,
    LoopCandidates,
    constant_work,
    loop_candidates,
)
from irgraph.plan.demotion import is_spare
from irgraph.plan.plans import Choice, Offloaded, Reordered, Threads
from irgraph.plan.questions import sites_around
from irgraph.plan.threads.choose import schedule_by_rule

_GUESSED_TRIPS = 32  # as in the estimates of passes/Legality
# Of an iteration's estimated work: what the spare loops must hold together, and each alone.
_LEAST_SHARE, _LEAST_OWN_SHARE = 0.5, 0.1
# A loop around three more of unknown length mostly runs over boxes or a batch, and may well have
# one trip. A file may give this many of them spare loops.
_BATCH_DEPTH, _MOST_BATCHES = 4, 8
# Other loops seldom have few trips. Their texts, less white space, may add up to this in a file.
_MOST_CHARACTERS = 1500
# What a trip loses by starting and joining threads: FORK_CYCLES in cpp/runtime/threads/levels.c.
_FORK_CYCLES = 12_000


def with_spare_levels(choices: Sequence[Choice]) -> tuple[Choice, ...]:
    return _Levels(choices).planned()


class _Levels:
    def __init__(self, choices: Sequence[Choice]) -> None:
        self._choices = list(choices)
        self._batches, self._characters = _MOST_BATCHES, _MOST_CHARACTERS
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
        """Level by level, and on each the costliest loops first, which may use up the room."""
        level = [each.loop.site.id for each in self._choices if each.find(Threads)]
        while level := [it for it in level if it in self._legal and it not in self._reprinted]:
            givers = sorted(map(self._legal.__getitem__, level), key=_cycles, reverse=True)
            level = [site for giver in givers for site in self._hand_inward(giver)]
        return tuple(self._choices)

    def _take_room(self, loop: Loop) -> bool:
        characters = len("".join(loop.site.text.split()))
        if self._batches and self._depth(loop, fixed=False) >= _BATCH_DEPTH:
            self._batches -= 1
        elif characters <= self._characters:
            self._characters -= characters
        else:
            return False
        return True

    def _hand_inward(self, giver: LoopCandidates) -> Collection[int]:
        """Plan the spare loops right inside this one, if there is room, and return their sites."""
        loop, shape = giver.loop, giver.verdict.shape
        if not _may_leave_threads_idle(giver.verdict):
            return ()
        shares = dict(self._shares(loop, 1 / shape.iteration_cycles))
        if sum(shares.values()) < _LEAST_SHARE or not self._take_room(loop):
            shares = {}
        for site in shares:
            schedule = schedule_by_rule(self._legal[site].verdict.shape)
            spare = next(it for it in self._legal[site].plans if it.text == schedule)
            self._choices[site] = self._choices[site].with_plan(spare)
        choice = self._choices[loop.site.id]
        # Its rounding must not depend on the number of threads.
        if (plan := choice.find(Threads)) and not _order_matters(loop):
            share = 0.0 if plan.collapsed else min(sum(shares.values()), 1.0)
            calls_loops = shape.opaque or shape.depth > self._depth(loop, fixed=True)
            plan = replace(plan, inner_share=share, calls_loops=calls_loops)
            self._choices[loop.site.id] = choice.with_plan(plan)
        return shares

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
            elif self._is_light_row(shape, around):
                continue
            elif (share := own * shape.iteration_cycles) >= _LEAST_OWN_SHARE:
                yield site, share

    def _is_light_row(self, inner: Shape, around: Loop) -> bool:
        """Of a ragged nest, or of a spare loop. There, rows are seldom both few and very long."""
        shapes = [each.shape for each in around.verdicts]
        is_ragged = all(each.irregular and each.depth == 2 for each in shapes)
        is_light = inner.depth == 1 and inner.iteration_cycles <= LIGHT_CYCLES
        return is_light and (is_ragged or is_spare(self._choices[around.site.id]))

    def _depth(self, loop: Loop, *, fixed: bool) -> int:
        """Of the nest as written. Loops with constant trips count only if `fixed`."""
        inside = (self._depth(it, fixed=fixed) for it in self._children.get(loop.site.id, ()))
        counts = fixed or all(verdict.shape.trips is None for verdict in loop.verdicts)
        return counts + max(inside, default=0)


def _cycles(candidates: LoopCandidates) -> float:
    return candidates.verdict.shape.iteration_cycles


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
