"""The source loops of one translation unit, as the Clang plugin lists them."""

from dataclasses import dataclass
from pathlib import Path

from irgraph.analysis.verdicts import Obstacle, Position


@dataclass(frozen=True, slots=True)
class Site:
    """One loop as written. `file`, `line` and `column` are its physical place."""

    id: int
    parent: int | None
    file: str
    line: int
    column: int
    function: str
    symbols: tuple[str, ...]
    obstacle: Obstacle | None
    text: str


@dataclass(frozen=True, slots=True)
class Unit:
    """Every loop outside system headers, outer before inner."""

    sites: tuple[Site, ...]

    def describe(self, position: Position) -> str | None:
        """Return the source text of the access or call at a debug position."""
        raise NotImplementedError

    def locate(self, position: Position) -> Position:
        """Return the physical place of a debug position."""
        raise NotImplementedError

    def spelling(self, subject: str) -> str:
        """Return the user's name for a global's or function's symbol."""
        raise NotImplementedError


def plugin_arguments(out: Path) -> list[str]:
    """Return the clang arguments that make the plugin write its list to `out`."""
    raise NotImplementedError


def read_unit(out: Path) -> Unit:
    """Read what the plugin wrote."""
    raise NotImplementedError
