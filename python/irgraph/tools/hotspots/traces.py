"""Turns samples into the loops that were running, on whichever thread."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from irgraph.report.project import Key
from irgraph.tools.hotspots.code_files import Function
from irgraph.tools.hotspots.sampling import Sample

# The functions of cpp/runtime/threads in which a worker and its caller run their parts.
_POOL, _WORKER, _CALLER = "pool.c", "run_worker", "take_part"
# Besides these, a thread that waits is in a `pause` or a system call, which the sampler has seen.
_SPINNING, _CLOCK = (_WORKER, "__pcc_run_parts"), "__pcc_wall_time"


class Location(NamedTuple):
    """What is known of an address. Its `loops` run from the outermost inwards."""

    module: str
    function: Function | None
    is_users: bool
    loops: tuple[Key, ...]

    @property
    def name(self) -> str:
        return self.function.name if self.function else ""

    def is_pools(self, name: str) -> bool:
        return bool(self.function and self.name == name and self.function.source == _POOL)


class Trace(NamedTuple):
    """A sample's `loops`, from the outermost inwards, with those of the thread that it works for.

    In a region, `outside` is how many of them were running when that began. `callee` is the
    innermost function of the user's, or the library function that it has called.
    """

    nanoseconds: int
    loops: tuple[Key, ...]
    outside: int | None
    is_workers: bool
    callee: Location | None


def trace_samples(
    samples: Sequence[Sample], located: Mapping[tuple[bytes, int], Location]
) -> list[Trace]:
    """Samples of threads that only wait for others are left out."""
    stacks = [[located[frame] for frame in reversed(it.frames)] for it in samples]
    callers = _Callers(samples, stacks)
    traces = []
    for number, (sample, stack) in enumerate(zip(samples, stacks, strict=True)):
        if sample.is_waiting or _spins(stack):
            continue
        outer, inner = _split(stack, _WORKER)
        if is_workers := outer is not None:
            outer = callers.nearest(number, sample.process, inner)
        else:
            outer, inner = _split(stack, _CALLER)
        outside = None if outer is None else len(_loops(outer))
        loops = _loops([*(outer or ()), *inner])
        traces.append(Trace(sample.nanoseconds, loops, outside, is_workers, _callee(stack)))
    return traces


class _Callers:
    """A worker's stack ends in the pool. It goes on in that of its caller, who works too."""

    def __init__(self, samples: Sequence[Sample], stacks: Sequence[Sequence[Location]]) -> None:
        self._seen: dict[tuple[int, Function | None], list[tuple[int, Sequence[Location]]]] = {}
        for number, (sample, stack) in enumerate(zip(samples, stacks, strict=True)):
            outer, inner = _split(stack, _CALLER)
            if outer is not None and _split(stack, _WORKER)[0] is None:
                for region in {_region(inner), None}:
                    self._seen.setdefault((sample.process, region), []).append((number, outer))

    def nearest(self, number: int, process: int, inner: Sequence[Location]) -> Sequence[Location]:
        """Threads are not sampled at quite the same time, so the same region comes first."""
        seen = self._seen.get((process, _region(inner))) or self._seen.get((process, None), [])
        later = bisect_left(seen, number, key=lambda it: it[0])
        neighbours = seen[max(later - 1, 0) : later + 1]
        return min(neighbours, key=lambda it: abs(it[0] - number), default=(0, ()))[1]


def _split(
    stack: Sequence[Location], name: str
) -> tuple[Sequence[Location] | None, Sequence[Location]]:
    """The frames outside and inside the pool's function. None outside, if it is not running."""
    at = _last(stack, lambda it: it.is_pools(name))
    return (None, stack) if at is None else (stack[:at], stack[at:])


def _last(stack: Sequence[Location], test: Callable[[Location], bool]) -> int | None:
    return next((at for at in reversed(range(len(stack))) if test(stack[at])), None)


def _region(inner: Iterable[Location]) -> Function | None:
    return next((it.function for it in inner if it.is_users), None)


def _spins(stack: Sequence[Location]) -> bool:
    return bool(stack) and (stack[-1].name in _SPINNING or any(it.name == _CLOCK for it in stack))


def _loops(stack: Iterable[Location]) -> tuple[Key, ...]:
    return tuple(dict.fromkeys(key for location in stack for key in location.loops))


def _callee(stack: Sequence[Location]) -> Location | None:
    at = _last(stack, lambda it: it.is_users)
    return stack[-1 if at is None else min(at + 1, len(stack) - 1)] if stack else None
