"""All the code that a loop may call, on paths that the profile ran and on those that it did not."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from irgraph.facts.premises import Call
from irgraph.facts.sites import plain_symbol
from irgraph.facts.summaries import Habit, Habits, Target, is_static, symbol_of
from irgraph.facts.verdicts import Obstacle, Position


@dataclass(frozen=True, slots=True)
class Callee:
    """`far` if legality did not see it, and no copy of a variable reaches it by name."""

    name: str
    far: bool
    places: tuple[Position, ...] = field(compare=False)  # of the call in the loop that leads to it


class Callees:
    """A call through a pointer is taken to go where it went in the profile: to one of `ran`."""

    def __init__(self, calls: Iterable[Call], habits: Habits, ran: Iterable[str]) -> None:
        self._habits = habits
        symbols = set(map(plain_symbol, ran))
        # A file that the profile does not know may take the address of any function but a static.
        external = (name for name in habits.functions if not is_static(name))
        targets = habits.addressed.union(external)
        self._addressed = sorted(name for name in targets if symbol_of(name) in symbols)
        self._all: dict[Callee, None] = {}
        pending = deque((call.target, False, call.places) for call in calls)
        while pending:
            for callee in self._entered(*pending.popleft()):
                if callee not in self._all:
                    self._all[callee] = None
                    for habit in habits.functions.get(callee.name, ()):
                        pending += ((each, callee.far, callee.places) for each in habit.calls)

    def __contains__(self, name: str) -> bool:
        return any(callee.name == name for callee in self._all)

    def hazard(self) -> Obstacle | None:
        """Code that is unknown, or that does what no thread may."""
        for callee, habit in self._definitions():
            if callee.far and habit.hazard:
                code, subject = habit.hazard
                return Obstacle(code, subject or symbol_of(callee.name), callee.places)
        for callee in self._all:
            if callee.name not in self._habits.functions:
                return Obstacle("unseen-code", symbol_of(callee.name), callee.places)
        return None

    def far_user(self, symbol: str) -> Callee | None:
        """One that names this global, or one that a profile could not tell from it."""
        for callee, habit in self._definitions():
            if callee.far and plain_symbol(symbol) in map(symbol_of, habit.globals):
                return callee
        return None

    def overwritten(self) -> Iterator[tuple[str, Callee]]:
        """The globals that would be written at the same place by each iteration that got there."""
        for callee, habit in self._definitions():
            yield from ((name, callee) for name in habit.overwrites)

    def _definitions(self) -> Iterator[tuple[Callee, Habit]]:
        for callee in self._all:
            yield from ((callee, habit) for habit in self._habits.functions.get(callee.name, ()))

    def _entered(self, target: Target, far: bool, places: tuple[Position, ...]) -> list[Callee]:
        names = self._addressed if target.name is None else [target.name]
        return [Callee(name, far or not target.visible, places) for name in names]
