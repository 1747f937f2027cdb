"""What the functions of a program may do on any path, other files' functions included.

Names are symbols, with `@` and a mark of the file where the symbol is static. Paths that unwind or
that end the program are left out.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from irgraph.facts.sites import plain_symbol

FORMAT_VERSION = 1

# The functions and parameter numbers that an address is passed to; None if it may be kept.
PassedTo = tuple[tuple[str, int], ...] | None


@dataclass(frozen=True, slots=True)
class Target:
    """What a call runs."""

    name: str | None  # None for a call through a pointer
    visible: bool  # the caller's file has the very body, and calls it by its own type


@dataclass(frozen=True, slots=True)
class Habit:
    """Of one definition of a function, without those of its callees."""

    calls: tuple[Target, ...]
    hazard: tuple[str, str] | None  # the code and subject of something that no thread may do
    overwrites: tuple[str, ...]  # globals that it writes at a fixed place
    globals: Mapping[str, PassedTo]  # all that it names, constants aside
    parameters: tuple[PassedTo, ...]
    replaceable: bool  # the linker may take another definition


class Habits:
    """`own` describes the file at hand, and outranks what `others` say of the same functions.

    The files of `outdated` have changed, and may do anything with the globals that they named.
    """

    def __init__(self, own: str, others: Iterable[str], outdated: Iterable[str] = ()) -> None:
        self.functions: dict[str, list[Habit]] = {}
        self.addressed: set[str] = set()  # functions whose address is taken
        self._kept: set[str] = set()
        for text in outdated:
            self._kept.update(name for habit in self._read(text).values() for name in habit.globals)
        for text in others:
            for name, habit in self._read(text).items():
                self.functions.setdefault(name, []).append(habit)
        for name, habit in self._read(own).items():
            rivals = self.functions.get(name, []) if habit.replaceable else []
            self.functions[name] = [habit, *rivals]

    def loans_of(self, name: str) -> PassedTo:
        """Of a global's address, anywhere in the program."""
        everywhere = (habit for habits in self.functions.values() for habit in habits)
        found = [habit.globals[name] for habit in everywhere if name in habit.globals]
        if name in self._kept or None in found:
            return None
        return tuple(loan for loans in found for loan in loans or ())

    def users(self, name: str) -> set[str]:
        """The functions that name a global."""
        found = self.functions.items()
        return {user for user, habits in found if any(name in each.globals for each in habits)}

    def functions_reached(self, loans: PassedTo) -> set[str] | None:
        """Every function that the address reaches; None if one is unknown or may keep it."""
        if loans is None:
            return None
        seen, pending = set(loans), list(loans)
        while pending:
            function, number = pending.pop()
            if function not in self.functions:
                return None
            for habit in self.functions[function]:
                further = habit.parameters[number] if number < len(habit.parameters) else None
                if further is None:
                    return None
                pending += set(further) - seen
                seen.update(further)
        return {function for function, _ in seen}

    def _read(self, text: str) -> dict[str, Habit]:
        record = json.loads(text)
        if record["version"] != FORMAT_VERSION:
            return {}
        self.addressed.update(record["addressed"])
        self._kept.update(record["kept"])
        return {name: _habit(each) for name, each in record["functions"].items()}


def symbol_of(name: str) -> str:
    return plain_symbol(name.partition("@")[0])


def is_static(name: str) -> bool:
    return "@" in name


def read_loans(record: list[Any] | None) -> PassedTo:
    return None if record is None else tuple((function, number) for function, number in record)


def _habit(record: dict[str, Any]) -> Habit:
    return Habit(
        calls=tuple(Target(*each) for each in record["calls"]),
        hazard=record["hazard"] and tuple(record["hazard"]),
        overwrites=tuple(record["overwrites"]),
        globals={name: read_loans(loans) for name, loans in record["globals"].items()},
        parameters=tuple(map(read_loans, record["parameters"])),
        replaceable=record["replaceable"],
    )
