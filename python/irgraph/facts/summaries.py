"""What the functions of a program may do on any path, other files' functions included.

Names are symbols, with `@` and a mark of the file where the symbol is static. Paths that unwind or
that end the program are left out.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, TypeVar

from irgraph.facts.sites import plain_symbol
from irgraph.facts.verdicts import Position
from irgraph.support.immutable import immutable

FORMAT_VERSION = 1

# The functions and parameter numbers that an address is passed to; None if it may be kept.
PassedTo = tuple[tuple[str, int], ...] | None
_KEPT = ("@kept", 0)  # stands for None in a walk, as a function that has no summary
_Node = TypeVar("_Node")


@immutable
class Target:
    """What a call runs."""

    name: str | None  # None for a call through a pointer
    visible: bool  # the caller's file has the very body, and calls it by its own type


@immutable
class Call:
    target: Target
    places: tuple[Position, ...] = ()


@immutable
class Callee:
    """A function that a loop may enter.

    It is `far` if it is reached through another file or a pointer. Legality has not seen it then,
    and it cannot be made to use a thread's private copy of a global.
    """

    name: str
    far: bool
    places: tuple[Position, ...] = field(compare=False)  # of the call in the loop that leads to it


@immutable
class FunctionSummary:
    """Of one definition of a function, without those of its callees."""

    calls: tuple[Target, ...]
    hazard: tuple[str, str] | None  # the code and subject of something that no thread may do
    overwrites: tuple[str, ...]  # globals that it writes at a fixed place
    globals: Mapping[str, PassedTo]  # all that it names, constants aside
    parameters: tuple[PassedTo, ...]
    replaceable: bool  # the linker may take another definition


class SummaryIndex:
    """`own` describes the file at hand, and outranks what `others` say of the same functions.

    The files of `outdated` have changed, and may do anything with the globals that they named.
    """

    def __init__(self, own: str, others: Iterable[str] = (), outdated: Iterable[str] = ()) -> None:
        self.functions: dict[str, list[FunctionSummary]] = {}
        self.addressed: set[str] = set()  # functions whose address is taken
        self._kept: set[str] = set()
        for text in outdated:
            self._kept.update(
                name for summary in self._read(text).values() for name in summary.globals
            )
        for text in others:
            for name, summary in self._read(text).items():
                self.functions.setdefault(name, []).append(summary)
        for name, summary in self._read(own).items():
            rivals = self.functions.get(name, []) if summary.replaceable else []
            self.functions[name] = [summary, *rivals]

    def loans_of(self, name: str) -> PassedTo:
        """Of a global's address, anywhere in the program."""
        everywhere = (summary for summaries in self.functions.values() for summary in summaries)
        found = [summary.globals[name] for summary in everywhere if name in summary.globals]
        if name in self._kept or None in found:
            return None
        return tuple(loan for loans in found for loan in loans or ())

    def users(self, name: str) -> set[str]:
        """The functions that name a global."""
        found = self.functions.items()
        return {
            user for user, summaries in found if any(name in each.globals for each in summaries)
        }

    def callees(self, calls: Iterable[Call], indirect: Sequence[str] = ()) -> list[Callee]:
        """Every function that the calls may enter, nearest first, with or without a summary.

        A call through a pointer is taken to enter the functions named in `indirect`.
        """

        def entered(target: Target, far: bool, places: tuple[Position, ...]) -> list[Callee]:
            names = indirect if target.name is None else [target.name]
            return [Callee(name, far or not target.visible, places) for name in names]

        def below(caller: Callee) -> Iterator[Callee]:
            for summary in self.functions.get(caller.name, ()):
                for target in summary.calls:
                    yield from entered(target, caller.far, caller.places)

        first = (each for call in calls for each in entered(call.target, False, call.places))
        return _reachable(first, below)

    def functions_reached(self, loans: PassedTo) -> set[str] | None:
        """Every function that the address reaches; None if one is unknown or may keep it."""

        def passed_on(loan: tuple[str, int]) -> Iterator[tuple[str, int]]:
            function, number = loan
            for summary in self.functions.get(function, ()):
                further = summary.parameters[number] if number < len(summary.parameters) else None
                yield from [_KEPT] if further is None else further

        reached = {name for name, _ in _reachable([_KEPT] if loans is None else loans, passed_on)}
        return reached if reached <= self.functions.keys() else None

    def _read(self, text: str) -> dict[str, FunctionSummary]:
        record = json.loads(text)
        if record["version"] != FORMAT_VERSION:
            return {}
        self.addressed.update(record["addressed"])
        self._kept.update(record["kept"])
        return {name: _summary(each) for name, each in record["functions"].items()}


def _reachable(starts: Iterable[_Node], edges: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """Breadth first."""
    order = list(dict.fromkeys(starts))
    seen = set(order)
    for node in order:
        fresh = [each for each in dict.fromkeys(edges(node)) if each not in seen]
        seen.update(fresh)
        order += fresh
    return order


def symbol_of(name: str) -> str:
    return plain_symbol(name.partition("@")[0])


def is_static(name: str) -> bool:
    return "@" in name


def read_loans(record: list[Any] | None) -> PassedTo:
    return None if record is None else tuple((function, number) for function, number in record)


def _summary(record: dict[str, Any]) -> FunctionSummary:
    return FunctionSummary(
        calls=tuple(Target(*each) for each in record["calls"]),
        hazard=record["hazard"] and tuple(record["hazard"]),
        overwrites=tuple(record["overwrites"]),
        globals={name: read_loans(loans) for name, loans in record["globals"].items()},
        parameters=tuple(map(read_loans, record["parameters"])),
        replaceable=record["replaceable"],
    )
