"""Random loop nests, as C and as a brute-force account of their dependences."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

# The bytes of one union under four widths, an array, and two locals whose address is never taken.
WIDTHS = {"mixed.b": 1, "mixed.h": 2, "mixed.w": 4, "mixed.q": 8, "plain": 8, "x": 8, "y": 8}
SIZE = 48
LOCALS = ("x", "y")
HEAD = f"""\
#include <stdint.h>
union {{ uint8_t b[{SIZE}]; uint16_t h[{SIZE // 2}]; uint32_t w[{SIZE // 4}];
        uint64_t q[{SIZE // 8}]; }} mixed;
uint64_t plain[{SIZE // 8}];
""".splitlines()


@dataclass
class Sum:
    """A remainder of a weighted sum of the counters."""

    weights: dict[str, int]
    offset: int
    modulus: int

    def __str__(self) -> str:
        terms = "".join(f"{weight} * {name} + " for name, weight in self.weights.items())
        return f"({terms}{self.offset}) % {self.modulus}"

    def value(self, counters: dict[str, int]) -> int:
        return (sum(w * counters[n] for n, w in self.weights.items()) + self.offset) % self.modulus


@dataclass
class Place:
    name: str
    index: Sum

    def __str__(self) -> str:
        return self.name if self.name in LOCALS else f"{self.name}[{self.index}]"


@dataclass
class Statement:
    """An assignment to `places[0]`, or a loop, a branch or a call that `control` steers."""

    kind: str
    line: int
    control: Sum
    places: list[Place] = field(default_factory=list)
    body: list["Statement"] = field(default_factory=list)
    counter: str = ""


class Program:
    def __init__(self, seed: int, nests: int) -> None:
        self._random, self.lines = random.Random(seed), list(HEAD)
        self._functions: list[list[Statement]] = []
        for number in range(nests):
            self.lines.append(f"void f{number}(int n) {{ uint64_t x = 0, y = 0;")
            self._functions.append(self._block(["n"]))
            self.lines.append("}")
        self.lines.append("int main(void) {")
        self.main = [self._call(number, []) for number in range(nests)]
        self.lines.append("}")

    def _sum(self, counters: list[str], modulus: int) -> Sum:
        weights = {name: self._random.choice([0, 0, 1, 1, 2, 5]) for name in counters}
        return Sum(weights, self._random.randrange(modulus), modulus)

    def _add(self, text: str) -> int:
        self.lines.append(text)
        return len(self.lines)

    def _call(self, callee: int, counters: list[str]) -> Statement:
        argument = self._sum(counters, 7)
        line = self._add(f"f{callee}({argument});")
        return Statement("call", line, argument, body=self._functions[callee])

    def _block(self, counters: list[str]) -> list[Statement]:
        return [self._statement(counters) for _ in range(self._random.randint(1, 3))]

    def _statement(self, counters: list[str]) -> Statement:
        chance, control = self._random.random(), self._sum(counters, self._random.randint(2, 7))
        if chance < 0.9 - 0.22 * len(counters):
            counter = f"i{len(counters)}"
            line = self._add(f"for (int {counter} = 0; {counter} < {control}; ++{counter}) {{")
            loop = Statement("loop", line, control, [], self._block([*counters, counter]), counter)
            self._add("}")
            return loop
        if chance > 0.9:
            line = self._add(f"if ({control} == 0) {{")
            branch = Statement("branch", line, control, body=[self._statement(counters)])
            self._add("}")
            return branch
        if chance > 0.82 and len(self._functions) > 3:
            return self._call(self._random.randrange(3), counters)
        names = self._random.choices(list(WIDTHS), [1, 1, 1, 1, 4, 2, 2], k=3)
        places = [Place(name, self._sum(counters, SIZE // WIDTHS[name])) for name in names]
        if self._random.random() < 0.2:
            places[2] = places[1]
        return Statement("assign", self._add("{} = {} + {};".format(*places)), control, places)


@dataclass(frozen=True)
class Moment:
    line: int
    running: tuple[tuple[int, int, int], ...]  # each loop's line, entry and iteration


class Oracle:
    """Keeps every access to every byte since its last write, and compares them pair by pair."""

    def __init__(self, program: Program) -> None:
        self.trips: dict[int, list[int]] = defaultdict(list)
        self.carried: set[tuple[int, str, str]] = set()  # loop, kind, storage
        self.flows: Counter[tuple[int, str, str, int, int]] = Counter()  # and reach, source, sink
        # Flows into loads that may be loop-invariant, and so counted once in each entry.
        self.steady: set[tuple[int, str, str, int, int]] = set()
        self.early: set[tuple[int, str]] = set()
        self._entry_trips: dict[int, int] = {}
        self._writes: dict[object, Moment] = {}
        self._reads: dict[object, list[Moment]] = defaultdict(list)
        self._numbers = count()
        self._run(program.main, {}, ())

    def _run(self, block, counters, running) -> None:
        for statement in block:
            control = statement.control.value(counters)
            if statement.kind == "call":
                frame = {"n": control, "call": next(self._numbers)}
                self._run(statement.body, frame, running)
            elif statement.kind == "branch" and control == 0:
                self._run(statement.body, counters, running)
            elif statement.kind == "loop":
                entry = next(self._numbers)
                self.trips[statement.line].append(control)
                self._entry_trips[entry] = control
                for i in range(control):
                    inner = (*running, (statement.line, entry, i))
                    self._run(statement.body, counters | {statement.counter: i}, inner)
            elif statement.kind == "assign":
                now = Moment(statement.line, running)
                for place in statement.places[1:]:
                    self._read(place, counters, now)
                self._write(statement.places[0], counters, now)

    @staticmethod
    def _bytes(place: Place, counters) -> tuple[str, list[object]]:
        if place.name in LOCALS:
            return place.name, [(place.name, counters["call"])]
        storage, width = place.name.partition(".")[0], WIDTHS[place.name]
        start = place.index.value(counters) * width
        return storage, [(storage, start + i) for i in range(width)]

    @staticmethod
    def _reaches(source: Moment, sink: Moment) -> Iterator[tuple[tuple[int, int, int], str]]:
        entries = {entry: i for _, entry, i in source.running}
        for loop in sink.running:
            _, entry, i = loop
            if entry not in entries:
                yield loop, "incoming"
            else:
                yield loop, "internal" if entries.pop(entry) == i else "carried"
        yield from ((loop, "outgoing") for loop in source.running if loop[1] in entries)

    def _note(self, kind: str, storage: str, source: Moment, sink: Moment) -> None:
        for (line, entry, i), reach in self._reaches(source, sink):
            if reach == "carried":
                self.carried.add((line, kind, storage))
            if kind == "raw" and storage not in LOCALS:
                flow = line, storage, reach, source.line, sink.line
                self.flows[flow] += 1
                if sink.running and sink.running[-1][0] not in {at for at, _, _ in source.running}:
                    self.steady.add(flow)
                if reach == "outgoing" and i + 1 < self._entry_trips[entry]:
                    self.early.add((line, storage))

    def _read(self, place: Place, counters, now: Moment) -> None:
        storage, cells = self._bytes(place, counters)
        for write in {self._writes[cell] for cell in cells if cell in self._writes}:
            self._note("raw", storage, write, now)
        for cell in cells:
            self._reads[cell].append(now)

    def _write(self, place: Place, counters, now: Moment) -> None:
        storage, cells = self._bytes(place, counters)
        for cell in cells:
            if cell in self._writes:
                self._note("waw", storage, self._writes[cell], now)
            for read in self._reads.pop(cell, ()):
                self._note("war", storage, read, now)
            self._writes[cell] = now
