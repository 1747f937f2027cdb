"""The kinds of nest. Data sets are split by family, never by nest."""

from collections.abc import Callable

from irgraph.training.ranker.generator.draft import Draft, Sketch

Family = Callable[[Draft], Sketch]
FAMILIES: dict[str, Family] = {}
TURNS: dict[str, int] = {}  # a family with more variety gets more nests
HELD_OUT: list[str] = []


def family(write: Family) -> Family:
    FAMILIES[write.__name__] = write
    return write


def varied(turns: int) -> Callable[[Family], Family]:
    def register(write: Family) -> Family:
        TURNS[write.__name__] = turns
        return family(write)

    return register


def held_out(write: Family) -> Family:
    """A family that training leaves out by default, so that it can score the result."""
    HELD_OUT.append(write.__name__)
    return family(write)
