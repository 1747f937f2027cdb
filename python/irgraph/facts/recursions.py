"""A source's recursive functions, and what passes/Tasks says of them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from irgraph.facts.verdicts import Obstacle, Position
from irgraph.support.immutable import immutable


@immutable
class Recursion:
    """A function that calls itself twice, or in a loop, with all its instantiations.

    `file`, `line` and `column` are the physical place of its name, and `position` is that in debug
    information. For a call of `std::sort` they are the call's, and `symbol` is the library's
    recursive function, which other calls may share. `defined_on` is the line of that function.
    """

    file: str
    line: int
    column: int
    function: str
    position: Position
    defined_on: int
    last_line: int
    opted_out: bool = False
    symbol: str = ""
    element_bytes: int = 0  # of a sort, if they are known

    @property
    def key(self) -> dict[str, object]:
        """The fields by which the pass knows it. A lambda's number may differ there."""
        if "$_" in self.symbol:
            return {"symbol": "{file}:{line}".format_map(self.place)}
        return {"symbol": self.symbol} if self.symbol else self.place

    @property
    def place(self) -> dict[str, object]:
        """The fields by which the pass names it."""
        return {
            "file": os.fsencode(Path(self.position.file).name).hex().upper(),
            "line": self.position.line,
        }


@immutable
class Finding:
    """Unless it has an `obstacle`, the calls can run on threads. If it `writes` to other memory
    than its own variables, their independence is checked as they run.
    """

    obstacle: Obstacle | None = None
    writes: bool = False


def best_finding(recursion: Recursion, records: Iterable[Mapping[str, Any]]) -> Finding | None:
    """Of its copies among the records of passes/Tasks/Tasks.h, one with no obstacle if there is."""
    own = (_read(each) for each in records if recursion.key.items() <= each.items())
    return min(own, key=lambda each: bool(each.obstacle), default=None)


def _read(record: Mapping[str, Any]) -> Finding:
    if "obstacle" not in record:
        return Finding(writes=record["writes"])
    places = (Position(os.fsdecode(bytes.fromhex(file)), *at) for file, *at in record["places"])
    return Finding(Obstacle(record["obstacle"], record["subject"], tuple(places)))
