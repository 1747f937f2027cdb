"""What `irgraph hotspots` prints: the hot loops as a tree, or the whole report as JSON."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from rich.text import Text

from irgraph import _native
from irgraph.report.explanation import obstacle_lines
from irgraph.report.project import Key, is_threaded, renamed, shortened
from irgraph.report.records import VERSION, LoopRecord, Reason
from irgraph.report.remarks import told_obstacles
from irgraph.report.sources import readable
from irgraph.tools.hotspots.refusals import Refusal
from irgraph.tools.hotspots.shares import Measurement
from irgraph.tools.hotspots.traces import Location, Trace

_LEAST_SHOWN, _LEAST_OPENED = 0.03, 0.1  # of the time
_MOST_ROWS = 15
_FEW_SAMPLES = 200
_LONGEST_NAME = 60
_MARGIN = " " * 16


def json_report(found: Measurement) -> str:
    entries, name = found.project.entries, partial(shortened, folder=Path.cwd())
    run = {
        "status": found.run.status,
        "seconds": round(found.run.seconds, 3),
        "work_seconds": round(found.nanoseconds / 1e9, 3),
        "samples": len(found.traces),
        "serial_share": round(found.serial_share, 4),
        "speedups": [{"cores": n, "bound": round(found.speedup(n), 2)} for n in _core_counts()],
    }
    whole = {
        "version": VERSION,
        "sources": Counter(entry.key.file for entry in entries),
        "loops": [asdict(renamed(entry.record, name)) for entry in entries],
        "run": run,
    }
    return json.dumps(whole, indent=1)


def summary(found: Measurement) -> Iterator[Text]:
    if not (total := found.nanoseconds):
        yield Text("The command used too little processor time to be sampled.")
        return
    yield Text(f"{found.run.seconds:.2f} s, with {total / 1e9:.2f} s of work on all threads.")
    if len(found.traces) < _FEW_SAMPLES:
        yield Text(f"That gave only {len(found.traces)} samples, so the shares are rough.", "dim")
    yield Text("\nshare  threads  where", "bold")
    yield from _Tree(found).rows(found.traces, 0)
    outside = Counter[str]()
    for trace in found.traces:
        if trace.callee and not trace.loops:
            outside[_function_name(trace.callee)] += trace.nanoseconds
    for name, time in outside.most_common():
        if time >= _LEAST_SHOWN * total:
            yield _row(time / total, ("no", "yellow"), f"{name}, outside any loop")
    first, *others = (f"{found.speedup(n):.1f}x on {n}" for n in _core_counts())
    here = f"{first} core{'s' * (_core_counts()[0] > 1)} (this machine)"
    yield Text.assemble(
        (f"\n{found.serial_share:.0%} of the work is serial.", "bold"),
        f" That allows at most {', '.join([here, *others])}.",
    )


def _core_counts() -> list[int]:
    return list(dict.fromkeys([len(os.sched_getaffinity(0)), 16, 64]))


class _Tree:
    """A loop stands under each loop from which it ran, with the time that it took there."""

    def __init__(self, found: Measurement) -> None:
        self._found, self._total = found, found.nanoseconds
        name = partial(shortened, folder=Path.cwd())
        self._records = {it.key: renamed(it.record, name) for it in found.project.entries}
        self._least = _LEAST_SHOWN
        while self._count(found.traces, 0) > _MOST_ROWS and self._least < 0.5:
            self._least += 0.01

    def rows(self, traces: Sequence[Trace], depth: int) -> Iterator[Text]:
        for key, own in self._children(traces, depth):
            record, indent = self._records[key], "  " * depth
            state, lines = self._state(key, own)
            kind = "recursion of" if record.recursion else "in"
            where = f"{indent}{record.file}:{record.line} {kind} {record.function}"
            yield _row(self._share(own), state, where)
            yield from (Text(f"{_MARGIN}{indent}  ") + line for line in lines)
            yield from self.rows(self._left(key, own), depth + 1)

    def _share(self, traces: Iterable[Trace]) -> float:
        return sum(it.nanoseconds for it in traces) / self._total

    def _children(self, traces: Sequence[Trace], depth: int) -> list[tuple[Key, list[Trace]]]:
        groups: dict[Key, list[Trace]] = {}
        for trace in (it for it in traces if len(it.loops) > depth):
            groups.setdefault(trace.loops[depth], []).append(trace)
        shown = (it for it in groups.items() if self._share(it[1]) >= self._least)
        return sorted(shown, key=lambda it: -self._share(it[1]))

    def _left(self, key: Key, traces: Sequence[Trace]) -> Sequence[Trace]:
        """A loop speaks for those inside if it has a threaded copy, or is small and all serial."""
        record = self._records[key]
        is_minor = self._share(traces) < _LEAST_OPENED and all(it.outside is None for it in traces)
        return () if is_threaded(record) or record.ran_on_threads or is_minor else traces

    def _count(self, traces: Sequence[Trace], depth: int) -> int:
        children = self._children(traces, depth)
        return sum(1 + self._count(self._left(key, own), depth + 1) for key, own in children)

    def _state(self, key: Key, traces: Sequence[Trace]) -> tuple[tuple[str, str], list[Text]]:
        record, refusal = self._records[key], self._found.refusals.get(key)
        share = self._share(traces)
        threaded = self._share(it for it in traces if it.outside is not None)
        refused = _refusal(refusal) if refusal else []
        if record.ran_on_threads:
            is_whole = threaded >= 0.9 * share
            partly = f"{threaded / share:.0%}", "yellow"
            return (("yes", "green"), []) if is_whole else (partly, refused)
        if not record.reason or refusal:
            return ("no", "yellow"), refused
        if key in self._found.time_steps:
            unused = [_line("why:", "the loops inside it were to have threads, but ran without")]
            return (("inside", "cyan"), []) if threaded else (("no", "cyan"), unused)
        return ("no", "red"), _obstacle(record, record.reason)


def _row(share: float, state: tuple[str, str], where: str) -> Text:
    word, colour = state
    return Text.assemble(f"{share:5.0%}  ", (f"{word:9}", colour), readable(where))


def _obstacle(record: LoopRecord, reason: Reason) -> list[Text]:
    """The chief one, with its first places."""
    (_, _, why), *rest = obstacle_lines([reason], record.file)
    lines = [_line("why:", why)]
    lines += [_line("", f"{place} {words}") for depth, place, words in rest if depth == 1][:2]
    if others := dict.fromkeys(it.code for it in told_obstacles(record)[1:]):
        lines.append(_line("also:", ", ".join(others)))
    return lines + [_line(label, words) for depth, label, words in rest if not depth]


def _refusal(refusal: Refusal) -> list[Text]:
    lines = (("why:", refusal.message), ("next:", refusal.remedy))
    return [_line(label, words) for label, words in lines if words]


def _line(label: str, words: str) -> Text:
    return Text.assemble((f"{label:6}", "bold"), readable(words))


def _function_name(location: Location) -> str:
    """Without its parameters, or the arguments of its templates."""
    if not location.function:
        return location.module or "generated code"
    name, depth = "", 0
    whole = _native.Module.demangled(readable(location.name).partition(".")[0])
    for letter in whole.replace("(anonymous namespace)::", ""):
        depth += letter in "<("
        name += letter * (depth == 0)
        depth -= depth > 0 and letter in ">)"
    name = name.removesuffix(" const").rpartition(" ")[2][-_LONGEST_NAME:]
    return name if location.is_users else f"{name} of {location.module}"
