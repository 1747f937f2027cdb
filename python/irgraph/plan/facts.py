"""The numbers that the ranker sees beside a loop's graph and text, each from 0 to 1.

Each saturates within the corpus's range, so that a huge loop looks like a large one.
"""

import math
from collections.abc import Mapping

from irgraph.facts.guards import Constant, Disjoint, Scan
from irgraph.facts.verdicts import Induction, Private, Verdict
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.products import find_product
from irgraph.plan.candidates import constant_work
from irgraph.plan.machine import Machine
from irgraph.plan.nests.locality import deepest, innermost, strided, waits
from irgraph.plan.questions import Tiling
from irgraph.support.immutable import immutable

VERSION = 1  # weights record it; raise it whenever a fact changes

_CACHE_LINE = 64
_MOST_CORES = 16  # in the corpus of the shipped weights; beyond, only ratios change
_GUESSED_SIZE = 256


@immutable
class Traffic:
    """The memory that one run of an affine nest touches. Unless `exact`, its sizes are guessed."""

    exact: bool
    footprint: float  # bytes
    written: float  # bytes
    cycles: float
    levels: int
    innermost_trips: float
    least_trips: float
    strided_arrays: int  # that the innermost loop leaves the cache line of at each step
    chained: bool  # the innermost loop waits on a floating-point result
    product: bool


_NO_TRAFFIC = Traffic(False, 0, 0, 0, 0, 0, 0, 0, False, False)


@immutable
class Subject:
    """What is known of one loop. `traffic` is set if its nest is affine."""

    verdict: Verdict | None
    traffic: Traffic | None
    loops_around: int


def machine_facts(machine: Machine) -> tuple[float, ...]:
    return _logarithmic(machine.cores, 2, _MOST_CORES), min(2 / machine.cores, 1)


def device_facts(cycles: int, copied_bytes: int, launches: int) -> tuple[float, ...]:
    return (
        _logarithmic(cycles, 1e6, 1e10),
        _logarithmic(cycles / max(copied_bytes, 1), 1 / 4, 1024),
        _logarithmic(cycles / max(launches, 1), 1e4, 1e8),
    )


def tiling_facts(tiling: Tiling, traffic: Traffic | None, machine: Machine) -> tuple[float, ...]:
    count = math.ceil(tiling.first_trips / max(tiling.first, 1))
    is_known = traffic and traffic.exact
    return (
        _logarithmic(tiling.cycles, 1e3, 1e7),
        1 - _logarithmic(tiling.cycles, 1e3, 1e5) if tiling.loops else 0,
        min(tiling.loops / 4, 1),
        _logarithmic(tiling.first, 2, 32),
        _logarithmic(tiling.first, 16, 1024),
        _logarithmic(tiling.last, 2, 2048),
        min(machine.cores / count, 1) if count else 0,
        float(tiling.loops_around > 0),
        tiling.shared,
        float(tiling.least_bytes > 0),
        float(bool(traffic and is_known and traffic.footprint < tiling.least_bytes)),
    )


def loop_facts(subject: Subject, machine: Machine) -> tuple[float, ...]:
    verdict = subject.verdict
    facts = (
        subject.loops_around > 0,
        *(_sharing(verdict, machine) if verdict and verdict.threading else (0,) * 27),
        subject.traffic is not None,
        *_memory(subject.traffic or _NO_TRAFFIC, machine),
    )
    return tuple(map(float, facts))


def _sharing(verdict: Verdict, machine: Machine) -> tuple[float, ...]:
    shape, threading, cores = verdict.shape, verdict.threading, machine.cores
    assert threading
    trips, stride, work = shape.trips, shape.write_stride, constant_work(threading)
    written = trips * stride / cores if trips and stride is not None else None
    reduced = [buffer for buffer in threading.buffers if buffer.reduction]
    table = sum(
        buffer.high.value - buffer.low.value
        for buffer in reduced
        if isinstance(buffer.high, Constant) and isinstance(buffer.low, Constant)
    )
    inspects = any(isinstance(step, Scan | Disjoint) for step in threading.guard)
    return (
        True,
        trips is not None,
        _logarithmic(trips or 0, 1, 4096),
        min(cores / trips, 1) if trips else 0,
        1 - trips / cores / math.ceil(trips / cores) if trips else 0,  # the share of idle cores
        work is not None,
        1 - _logarithmic(work, 5e4, 1e7) if work is not None else 0,
        1 - _logarithmic(work / cores, 5e3, 2e6) if work is not None else 0,
        _logarithmic(shape.iteration_cycles, 1, 1e5),
        _logarithmic(shape.iteration_cycles, 1, 100),
        min(shape.inspector_cycles / max(shape.iteration_cycles, 1), 1),
        shape.depth > 1,
        shape.depth > 2,
        shape.triangular,
        shape.irregular,
        stride is not None,
        1 - _logarithmic(stride, 1, 4 * _CACHE_LINE) if stride is not None else 0,
        1 - _logarithmic(written, 8, 64 * _CACHE_LINE) if written is not None else 0,
        bool(threading.guard),
        inspects and shape.inspector_cycles > 0,
        any(not isinstance(scalar, Induction | Private) for scalar in threading.scalars),
        bool(reduced),
        len(reduced) < len(threading.buffers),
        table > 0,
        _logarithmic(table / machine.l1_bytes, 1 / 256, 256),
        _logarithmic(table * cores / work, 1 / 256, 16) if work else 0,
        threading.sets_errno,
    )


def _memory(traffic: Traffic, machine: Machine) -> tuple[float, ...]:
    footprint = traffic.footprint
    return (
        traffic.exact,
        _logarithmic(footprint / machine.l1_bytes, 1 / 8, 8),
        _logarithmic(footprint / machine.l2_bytes, 1 / 8, 8),
        _logarithmic(footprint / machine.l2_bytes / machine.cores, 1 / 16, 4),
        _logarithmic(footprint / machine.l3_bytes, 1 / 64, 1 / 4),
        traffic.written / max(footprint, 1),
        _logarithmic(traffic.cycles / max(footprint, 1), 1 / 16, 256),
        _logarithmic(traffic.cycles, 1e3, 1e7),
        min(traffic.levels / 4, 1),
        _logarithmic(traffic.innermost_trips, 2, 256),
        _logarithmic(traffic.least_trips, 2, 256),
        traffic.strided_arrays > 0,
        traffic.strided_arrays > 1,
        traffic.chained,
        traffic.product,
    )


def _logarithmic(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and logarithmic between."""
    return math.log(min(max(value, low), high) / low) / math.log(high / low)


def traffic_of(nest: Nest) -> Traffic:
    trips = {each.number: _trips(each) for each in nest.statements}
    touched: dict[int, float] = {}
    for each in nest.statements:
        for access in each.accesses:
            moving = {name for index in access.place.indices for name in index.names}
            cells = math.prod(n for name, n in trips[each.number].items() if name in moving)
            size = cells * bits(nest.arrays[access.place.array].type) / 8
            touched[access.place.array] = max(touched.get(access.place.array, 0), size)
    main = deepest(nest.statements)
    bounds = (end for each in main for level in each.levels for end in (level.low, level.high))
    counts = list(trips[main[0].number].values())
    return Traffic(
        exact=all(end.names <= set(main[0].counters) for end in bounds),
        footprint=sum(touched.values()),
        written=sum(size for array, size in touched.items() if nest.arrays[array].written),
        cycles=sum(s.cycles * math.prod(trips[s.number].values()) for s in nest.statements),
        levels=len(counts),
        innermost_trips=counts[-1],
        least_trips=min(counts),
        strided_arrays=len({a for s in main for _, a in strided(nest, [s], innermost(s))}),
        chained=waits(nest, main, innermost(main[0])),
        product=any(find_product(nest, each, 0) for each in main),
    )


def _trips(statement: Statement) -> dict[str, float]:
    """By counter, with the counters around it at the middle of their ranges."""
    middles: dict[str, float] = {}
    found = {}
    for name, level in zip(statement.counters, statement.levels, strict=True):
        span = _value(level.high - level.low, middles)
        if span < 1 and (level.high - level.low).degree:  # the guesses cancel, as in `n - k`
            span = _GUESSED_SIZE / 2
        found[name] = max(span, 0) / abs(level.step) + 1
        middles[name] = _value(level.low, middles) + span / 2
    return found


def _value(polynomial: Polynomial, known: Mapping[str, float]) -> float:
    return sum(
        factor * math.prod(known.get(name, _GUESSED_SIZE) for name in names)
        for names, factor in polynomial.terms
    )
