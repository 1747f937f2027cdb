"""Every reason why a loop is serial. passes/Reasons.def defines them, and explains the fields."""

from typing import Literal, NamedTuple

from irgraph._reasons import ROWS

ReasonClass = Literal[
    "Plain",
    "ShowsDependence",
    "PragmaOverrules",
    "ProfileOverrules",
    "Directed",
    "NothingToLift",
    "BarsOrdering",
]


class Wording(NamedTuple):
    classes: tuple[ReasonClass, ...]
    message: str
    remedy: str
    unnamed: str
    notes: tuple[str, ...]


REASONS = {
    code: Wording(classes, message, remedy, rest[0] if rest else "a value", tuple(rest[1:]))
    for _, code, classes, message, remedy, *rest in ROWS
}


def classes_of(code: str) -> tuple[ReasonClass, ...]:
    """A stored report may have a code of another release, which is in no class."""
    return REASONS[code].classes if code in REASONS else ()
