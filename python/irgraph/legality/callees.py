"""All the code that a loop may call, on paths that the profile ran and on those that it did not."""

from collections.abc import Iterable, Iterator

from irgraph.facts.sites import plain_symbol
from irgraph.facts.summaries import (
    Call,
    Callee,
    FunctionSummary,
    SummaryIndex,
    is_static,
    symbol_of,
)
from irgraph.facts.verdicts import Obstacle


class Callees:
    """A call through a pointer is taken to go where it went in the profile: to one of `ran`."""

    def __init__(self, calls: Iterable[Call], summaries: SummaryIndex, ran: Iterable[str]) -> None:
        self._summaries = summaries
        symbols = set(map(plain_symbol, ran))
        # A file that the profile does not know may take the address of any function but a static.
        external = (name for name in summaries.functions if not is_static(name))
        targets = summaries.addressed.union(external)
        indirect = sorted(name for name in targets if symbol_of(name) in symbols)
        self._all = summaries.callees(calls, indirect)

    def __contains__(self, name: str) -> bool:
        return any(callee.name == name for callee in self._all)

    def hazard(self) -> Obstacle | None:
        """Code that is unknown, or that does what no thread may."""
        for callee, summary in self._definitions():
            if callee.far and summary.hazard:
                code, subject = summary.hazard
                return Obstacle(code, subject or symbol_of(callee.name), callee.places)
        for callee in self._all:
            if callee.name not in self._summaries.functions:
                return Obstacle("unseen-code", symbol_of(callee.name), callee.places)
        return None

    def far_user(self, symbol: str) -> Callee | None:
        """One that names this global, or one that a profile could not tell from it."""
        for callee, summary in self._definitions():
            if callee.far and plain_symbol(symbol) in map(symbol_of, summary.globals):
                return callee
        return None

    def overwritten(self) -> Iterator[tuple[str, Callee]]:
        """The globals that would be written at the same place by each iteration that got there."""
        for callee, summary in self._definitions():
            yield from ((name, callee) for name in summary.overwrites)

    def _definitions(self) -> Iterator[tuple[Callee, FunctionSummary]]:
        for callee in self._all:
            yield from (
                (callee, summary) for summary in self._summaries.functions.get(callee.name, ())
            )
