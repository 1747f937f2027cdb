"""The program execution graph (Chen et al., IPDPSW 2022): computational units and dependences."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irgraph import _native
from irgraph.facts.verdicts import Position
from irgraph.support.errors import IrgraphError

# Each enumeration has the order of its twin in passes/Graphs/Peg/Peg.h.


class NodeKind(IntEnum):
    CU = 0
    LOOP = 1
    FUNCTION = 2


class EdgeKind(IntEnum):
    CONTAINS = 0
    CALLS = 1
    RAW = 2
    WAR = 3
    WAW = 4


class Reach(IntEnum):
    NONE = 0  # not a dependence
    CARRIED = 1  # from one iteration of the edge's carrier to a later one
    INTERNAL = 2
    INCOMING = 3
    OUTGOING = 4


class Role(IntEnum):
    """What the variable of a carried dependence is to the loop that carries it."""

    PLAIN = 0
    COUNTER = 1
    INDUCTION = 2  # stepped by a fixed amount, but not tested
    REDUCTION = 3
    UPDATE = 4  # has a reduction's shape, but the running value is used as well
    WRITTEN_FIRST = 5  # a scalar or work array that each iteration writes before reading it
    PARTLY_WRITTEN = 6  # some of it is written first, or on some paths


class Relation(IntEnum):
    """How the cells that two iterations touch are related."""

    SAME = 0
    DISTANCE = 1  # a[i] and a[i - 2]
    OFFSET = 2  # a[i] and a[i + k]
    ROWS = 3  # a[i * width + j], with nothing to say that j < width
    OVERLAP = 4  # a[i] and a[j]
    NONLINEAR = 5  # a[i / 2]
    INDIRECT = 6  # a[index[i]], or the nodes of a list


class Trait(IntFlag):
    CONDITIONAL = auto()
    EXITS = auto()  # leaves the loop early
    ABORTS = auto()
    INPUT_OUTPUT = auto()
    ALLOCATES = auto()
    HIDDEN_STATE = auto()  # rand(), a clock, a volatile or an atomic
    UNKNOWN_CALL = auto()
    RECURSIVE = auto()
    MATH = auto()
    COUNTED = auto()  # a loop whose trip count is known on entry
    TRIANGULAR = auto()  # a loop whose trip count follows an outer counter
    NEIGHBOURS = auto()  # reads neighbouring cells of one array


def word(member: Enum) -> str:
    """A member of one of these enumerations, as files and reports spell it."""
    return member.name.lower().replace("_", "-")


def _row(integers: str, *others: tuple[str, type]) -> np.dtype[np.void]:
    return np.dtype([*((name, np.int64) for name in integers.split()), *others])


NODE = _row(
    "kind symbol function file column path traits depth trips entries iterations longest",
    ("share", np.float64),
)
EDGE = _row(
    "kind source target reach carrier role relation distance variable count", ("static", np.bool_)
)
LINE = _row("node number")
ACCESS = _row("node line column writes direct role relation variable")
STATEMENT = _row("node text")
FLOW = _row("source target")

Table = NDArray[np.void]


@dataclass(frozen=True, slots=True, eq=False)
class Peg:
    """Read-only structured arrays, whose names of symbols, files and variables index `texts`.

    A node has the longest chain of its own instructions (`path`), the loops around it in its
    function (`depth`), and if it is a loop, its `trips` (-1 unless constant) and what a profile saw
    (zero without one). A loop's node also holds its initialiser, test and increment.

    An edge runs from parent to child, from caller to callee, or from the earlier access to the
    later. A dependence is `static` if the pass expects it, and has a `count` if a profile saw it.
    `carrier` is the node of the loop that carries it, or -1.

    In the graph of a loop, node 0 is the loop and node 1 its function, which stands for all that
    runs before and after the loop.
    """

    nodes: Table  # of NODE
    edges: Table  # of EDGE
    lines: Table  # of LINE: each node's source lines, ascending
    accesses: Table  # of ACCESS: loads and stores, to which a profile's dependences are tied
    statements: Table  # of STATEMENT: normalised instructions
    flows: Table  # of FLOW: data and control flow between statements
    texts: tuple[str, ...]
    of_loop: bool

    def __post_init__(self) -> None:
        nodes, statements, texts = len(self.nodes), len(self.statements), len(self.texts)
        limits: dict[str, dict[str, int]] = {
            "nodes": {"kind": len(NodeKind), "symbol": texts, "function": texts, "file": texts},
            "edges": {"kind": len(EdgeKind), "source": nodes, "target": nodes, "variable": texts}
            | {"reach": len(Reach), "role": len(Role), "relation": len(Relation)},
            "lines": {"node": nodes},
            "accesses": {"node": nodes, "variable": texts},
            "statements": {"node": nodes, "text": texts},
            "flows": {"source": statements, "target": statements},
        }
        for name, fields in limits.items():
            table = getattr(self, name)
            for field, limit in fields.items():
                if table.size and not 0 <= table[field].min() <= table[field].max() < limit:
                    raise IrgraphError(f"the {field} of a PEG's {name} must lie in range({limit})")
            table.flags.writeable = False

    def node_lines(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.nodes]
        for node, number in self.lines.tolist():
            found[node].append(number)
        return found


def module_peg(module: _native.Module) -> Peg:
    """Return the graph of every function that the module defines, the C++ library's aside."""
    return _from_native(module.module_peg(), of_loop=False)


def loop_peg(module: _native.Module, function: str, position: Position) -> Peg:
    """Return the graph of the loop that starts at `position` in that symbol, with its callees."""
    try:
        arrays = module.loop_peg(os.fsencode(function), position.line, position.column)
    except ValueError as error:
        raise IrgraphError(f"{position.file}:{position.line}: {error}") from error
    return _from_native(arrays, of_loop=True)


def _from_native(arrays: Mapping[str, Any], *, of_loop: bool) -> Peg:
    def table(prefix: str, row: np.dtype[np.void]) -> Table:
        columns = {name: arrays.get(f"{prefix}_{name}", 0) for name in row.names or ()}
        result = np.zeros(len(next(iter(columns.values()))), row)
        for name, column in columns.items():
            result[name] = column
        return result

    edges = table("edge", EDGE)
    edges["static"] = True
    return Peg(
        table("node", NODE),
        edges,
        table("line", LINE),
        table("access", ACCESS),
        table("statement", STATEMENT),
        table("flow", FLOW),
        tuple(map(os.fsdecode, arrays["texts"])),
        of_loop,
    )
