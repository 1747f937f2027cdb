"""Holds the premises of a supposed verdict against what the profile saw in that loop."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace

from irgraph.facts.premises import Premises, PrivatisedVariable, Reference
from irgraph.facts.sites import plain_symbol
from irgraph.facts.summaries import (
    Call,
    Callee,
    FunctionSummary,
    SummaryIndex,
    is_static,
    symbol_of,
)
from irgraph.facts.verdicts import LastWritten, Obstacle, Private, Threading
from irgraph.legality.naming import slots_of
from irgraph.profile.evidence import Access, Dependence, Evidence, Storage

_KINDS = {
    "raw": "read what another wrote",
    "war": "overwrite what another read",
    "waw": "overwrite what another wrote",
}


class Comparison:
    def __init__(
        self,
        threading: Threading,
        premises: Premises,
        evidence: Evidence,
        summaries: SummaryIndex,
        followed: Set[str],
    ) -> None:
        self._followed = followed
        self._threading = threading
        self._premises = premises
        self._evidence = evidence
        self._summaries = summaries
        self._callees = Callees(premises.calls, summaries, evidence.callees)
        self._holdings = [
            each for each in premises.holdings if not each.supposed or self._is_reused(each)
        ]
        self._traced = {each for each in self._holdings if self._is_traced(each)}

    def outcome(self) -> Threading | Obstacle:
        """The threading with only the copies that it needs, or what speaks against it."""
        obstacle = (
            self._shown()
            or self._seen()
            or self._callees.hazard()
            or self._out_of_reach()
            or self._shared_state()
            or self._lost_values()
        )
        if obstacle:
            return obstacle
        kept = {holding.buffer for holding in self._holdings}
        buffers = (each for index, each in enumerate(self._threading.buffers) if index in kept)
        return replace(self._threading, buffers=tuple(buffers))

    def _on(self, holding: PrivatisedVariable) -> list[Dependence]:
        return [each for each in self._evidence.dependences if self._is(holding, each.storage)]

    def _is(self, holding: PrivatisedVariable, storage: Storage) -> bool:
        variable = holding.variable
        if self._is_pointed_to(holding):
            return False
        if variable.is_global:
            is_namesake = storage.elsewhere == "static" or (
                storage.elsewhere is not None and is_static(holding.program_name)
            )
            same_name = plain_symbol(storage.name) == plain_symbol(variable.name)
            return storage.kind == "global" and same_name and not is_namesake
        return (
            (storage.kind, storage.name) == ("local", variable.name)
            and storage.line in (0, holding.line)
            and plain_symbol(storage.function) == symbol_of(self._premises.function)
        )

    def _is_pointed_to(self, holding: PrivatisedVariable) -> bool:
        """Whether the copy is of memory that only its accesses identify, and not of a variable."""
        return holding.buffer is not None and (
            holding.variable.is_reference
            or self._threading.buffers[holding.buffer].pointer_offset is not None
        )

    def _is_reused(self, holding: PrivatisedVariable) -> bool:
        """Whether iterations overwrote each other's values, and used their own."""
        seen = {(each.kind, each.reach) for each in self._on(holding)}
        return {("waw", "carried"), ("raw", "internal")} <= seen

    def _is_traced(self, holding: PrivatisedVariable) -> bool:
        """Whether only instrumented code can get at it, and the loop only from its name."""
        if not holding.escapes and self._premises.function not in self._callees:
            return True
        functions_reached = self._borrowers(holding)
        return functions_reached is not None and self._premises.function not in functions_reached

    def _borrowers(self, holding: PrivatisedVariable) -> set[str] | None:
        loans = holding.loans
        if loans is not None and holding.program_name:
            loans = self._summaries.loans_of(holding.program_name)
        return self._summaries.functions_reached(loans)

    def _is_followed(self, holding: PrivatisedVariable) -> bool:
        """Whether the profile would have seen a read of it by any function, on any thread."""
        users = self._summaries.users(holding.program_name) | (self._borrowers(holding) or set())
        return all(symbol_of(user) in self._followed for user in users)

    def _shown(self) -> Obstacle | None:
        """A proved dependence stands unless the profile shows that a copy removes it."""
        dropped = (each for each in self._premises.holdings if each not in self._holdings)
        return next((each.shown for each in dropped if each.shown), None)

    def _seen(self) -> Obstacle | None:
        inside = (d for d in self._evidence.dependences if d.reach in ("carried", "internal"))
        found = [each for each in inside if not self._is_removed(each)]
        if not found:
            return None
        worst = max(found, key=lambda d: (d.reach == "carried", d.kind == "raw", d.count))
        storage, places = worst.storage, (worst.source.position, worst.sink.position)
        subject = storage.name if storage.kind in ("global", "local") else ""
        if worst.reach == "internal":
            is_link = _matches(worst.sink, self._premises.links)
            return Obstacle("not-counted") if is_link else Obstacle("second-name", subject, places)
        times = "once" if worst.count == 1 else f"{worst.count:,} times"
        return Obstacle("seen-dependence", subject, places, f"{_KINDS[worst.kind]}, {times}")

    def _is_removed(self, dependence: Dependence) -> bool:
        """Whether the threaded loop would honour it."""
        flows = (dependence.kind, dependence.reach) == ("raw", "carried")
        owners = self._owners(dependence.source) | self._owners(dependence.sink)
        for holding in self._holdings:
            if self._is(holding, dependence.storage):
                strays = owners if holding.buffer is None else owners - {holding.buffer}
                reached = holding in self._traced or holding.supposed or not strays
                return reached and (not flows or self._accumulates(holding))
        if dependence.kind == "raw" and _matches(dependence.sink, self._premises.links):
            return False
        for holding in self._holdings:
            if self._is_pointed_to(holding) and holding.buffer in owners:
                ends = (dependence.source, dependence.sink)
                reached = all(self._owners(end) == {holding.buffer} for end in ends)
                return reached and (not flows or self._accumulates(holding))
        return dependence.reach == "internal"

    def _owners(self, access: Access) -> set[int | None]:
        """The buffers that the access may go to, and None if it may go elsewhere."""
        return {owner for each, owner in self._premises.accesses if _matches(access, (each,))}

    def _accumulates(self, holding: PrivatisedVariable) -> bool:
        """Whether the threading provides for values that pass from one iteration to the next."""
        if holding.buffer is not None:
            return self._threading.buffers[holding.buffer].reduction is not None
        return any(
            slot.variable == holding.variable
            for scalar in self._threading.scalars
            if not isinstance(scalar, Private | LastWritten)
            for slot in slots_of(scalar)
        )

    def _out_of_reach(self) -> Obstacle | None:
        """Code that would go on using the original of a copied variable."""
        for holding in self._holdings:
            variable = holding.variable
            if callee := variable.is_global and self._callees.far_user(variable.name):
                return Obstacle("shared-with-callee", variable.name, callee.places)
            copy = None if holding.buffer is None else self._threading.buffers[holding.buffer]
            if copy and copy.redirected and self._premises.function in self._callees:
                return Obstacle("shared-with-callee", variable.name)
            if holding.supposed and holding not in self._traced:
                return Obstacle("second-name", variable.name)
        return None

    def _shared_state(self) -> Obstacle | None:
        copied = {each.program_name for each in self._holdings if not self._is_pointed_to(each)}
        for name, callee in self._callees.overwritten():
            if name not in copied:
                return Obstacle("callee-state", symbol_of(name), callee.places)
        return None

    def _lost_values(self) -> Obstacle | None:
        """The original gets the writes of the last iteration, but not those of all the others."""
        for holding in (each for each in self._holdings if each.supposed):
            if self._evidence.surroundings_changed and self._is_used_elsewhere(holding):
                cause = "code outside the loop has changed, and may now read its work array"
                return Obstacle("stale-profile", detail=cause)
            if not self._is_followed(holding):
                return Obstacle("last-value", holding.variable.name)
            for each in self._on(holding):
                if (each.kind, each.reach) == ("raw", "outgoing") and each.early:
                    return Obstacle("last-value", holding.variable.name, (each.source.position,))
        return None

    def _is_used_elsewhere(self, holding: PrivatisedVariable) -> bool:
        users = self._summaries.users(holding.program_name) - {self._premises.function}
        return holding.used_later or any(user not in self._callees for user in users)


def _matches(access: Access, references: tuple[Reference, ...]) -> bool:
    at = access.position.line, access.position.column
    through = access.through and (access.through.line, access.through.column)
    # Legality sees a structure that is passed by value where the callee reads its members.
    near = (each for each in references if access.by_value or each.at in (None, at))
    return any(through in (None, each.through) for each in near)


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
