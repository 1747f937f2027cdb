"""What a profile's trip counts and time shares tell the planner.

The profiled sizes may be far smaller than the real ones, so nothing here keeps a nest serial for
having been small.
"""

from collections.abc import Sequence
from dataclasses import replace

from irgraph.facts.guards import Constant, Operation
from irgraph.facts.loops import Loop, Usage
from irgraph.facts.verdicts import Verdict
from irgraph.profile.evidence import Evidence, Profile

# Time beyond this went to the allocator or the kernel, where threads gain nothing.
_MOST_CYCLES_PER_INSTRUCTION = 4


def with_usage(loops: Sequence[Loop], profile: Profile) -> tuple[Loop, ...]:
    """The same loops, each with its usage and with measured costs in place of guesses."""

    def informed(loop: Loop) -> Loop:
        found = [profile.loops.get(verdict.key) for verdict in loop.verdicts]
        ran = [each for each in found if each and each.iterations]
        if not ran:
            return loop
        busiest = max(ran, key=lambda each: each.share)
        trips = busiest.iterations / max(busiest.entries, 1)
        share, resized = sum(each.share for each in ran), any(each.resized for each in ran)
        usage = Usage(trips, trips * busiest.iteration_cycles, share, resized)
        return replace(loop, verdicts=tuple(map(_measured, loop.verdicts, found)), usage=usage)

    return tuple(map(informed, loops))


def _measured(verdict: Verdict, evidence: Evidence | None) -> Verdict:
    threading, shape = verdict.threading, verdict.shape
    if not (threading and evidence and (shape.opaque or shape.irregular)):
        return verdict
    instructions = evidence.instructions / max(evidence.iterations, 1)
    cycles = min(evidence.iteration_cycles, _MOST_CYCLES_PER_INSTRUCTION * instructions)
    work = Operation("mul", (threading.trips, Constant(round(cycles))))
    return replace(
        verdict,
        threading=replace(threading, work=Operation("max", (threading.work, work))),
        shape=replace(shape, iteration_cycles=max(shape.iteration_cycles, cycles), irregular=True),
    )
