"""Adds up the traces of a run: each loop's share, and the part that more cores cannot shorten."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from irgraph.report.obstacles import is_time_step, no_time_step
from irgraph.report.project import Entry, Key, Project, is_threaded
from irgraph.tools.hotspots.refusals import Refusal, chief_refusal
from irgraph.tools.hotspots.sampling import Run
from irgraph.tools.hotspots.traces import Trace
from irgraph.tools.project.loop_stats import LoopStats

_NOT_BUILT = Refusal("the program has no threaded code", "build it with pcc -fml-parallelize")


@dataclass(frozen=True, slots=True)
class Measurement:
    """`project` has the shares, and a trace is in a region only if that had threads."""

    run: Run
    project: Project
    traces: Sequence[Trace]
    refusals: Mapping[Key, Refusal]
    serial_share: float
    time_steps: frozenset[Key]

    @property
    def nanoseconds(self) -> int:
        return sum(it.nanoseconds for it in self.traces)

    def speedup(self, cores: int) -> float:
        """By Amdahl's law, against one thread."""
        return 1 / (self.serial_share + (1 - self.serial_share) / cores)


def measure(
    run: Run, project: Project, traces: Sequence[Trace], *, has_threads: bool
) -> Measurement:
    records = {entry.key: entry.record for entry in project.entries}
    stats: dict[tuple[str, int], list[LoopStats]] = {}
    for line in run.stats:
        stats.setdefault((PurePath(line.file).name, line.line), []).append(line)
    own_stats = {key: stats.get((PurePath(key.file).name, key.line), []) for key in records}
    planned = {key for key, it in records.items() if is_threaded(it) or it.transformations}
    refusals = {
        key: refusal
        for key in planned
        if (refusal := chief_refusal(own_stats[key]) if has_threads else _NOT_BUILT)
    }
    ran = {key for key in planned if any(it.threaded for it in own_stats[key])}
    ran |= _shared_out(traces, {key for key in planned if is_threaded(records[key])})
    # A refused loop may still run as a region, of one thread.
    traces = [it._replace(outside=None) if ran.isdisjoint(it.loops) else it for it in traces]

    def serial_part(trace: Trace) -> float:
        """A loop that only the machine kept from threads counts as having them."""
        threaded = (it for it in trace.loops if it in ran and trace.outside is not None)
        key = next(threaded, None) or _lacking_cores(trace, refusals)
        return max((it.ordered_share() for it in own_stats[key]), default=0) if key else 1

    total = sum(it.nanoseconds for it in traces) or 1
    inclusive, serial, in_planned = Counter[Key](), Counter[Key](), Counter[Key]()
    for trace in traces:
        inclusive.update(dict.fromkeys(trace.loops, trace.nanoseconds))
        if trace.loops and trace.outside is None:
            serial[trace.loops[-1]] += trace.nanoseconds
        last = max((at for at, key in enumerate(trace.loops) if key in planned), default=0)
        around = trace.loops[:last] if trace.outside is None else trace.loops
        in_planned.update(dict.fromkeys(around, trace.nanoseconds))
    steps = {it for it in inclusive if is_time_step(inclusive[it], serial[it], in_planned[it])}

    def measured(entry: Entry) -> Entry:
        key = entry.key
        record = replace(
            no_time_step(entry.record) if inclusive[key] and key not in steps else entry.record,
            share=round(inclusive[key] / total, 4),
            serial_share=round(serial[key] / total, 4),
            ran_on_threads=key in ran,
            refusal=refusals[key].message if key in refusals and inclusive[key] else None,
        )
        return replace(entry, record=record)

    project = replace(project, entries=tuple(map(measured, project.entries)))
    rest = sum(it.nanoseconds * serial_part(it) for it in traces) / total if traces else 1
    return Measurement(run, project, traces, refusals, rest, frozenset(steps))


def _lacking_cores(trace: Trace, refusals: Mapping[Key, Refusal]) -> Key | None:
    """The outermost of its loops that only the machine kept from threads."""
    return next((it for it in trace.loops if it in refusals and refusals[it].is_machines), None)


def _shared_out(traces: Sequence[Trace], threaded: set[Key]) -> set[Key]:
    """The loops that workers were seen in.

    The run time counts a restructured nest as a whole, and a program that is killed counts nothing.
    """
    inside = (it.loops[max((it.outside or 0) - 1, 0) :] for it in traces if it.is_workers)
    return {key for loops in inside if (key := next((it for it in loops if it in threaded), None))}
