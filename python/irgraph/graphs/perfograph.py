"""PerfoGraph (Tehrani Jamsaz et al., NeurIPS 2023): a program's instructions, values and flows."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from irgraph import _native
from irgraph.facts.verdicts import Position
from irgraph.graphs import vocabulary
from irgraph.support.errors import IrgraphError

if TYPE_CHECKING:
    import llvmlite.binding
    import llvmlite.ir

NODE_KINDS = ("instruction", "variable", "constant", "dimension")
EDGE_KINDS = ("control", "data", "call")
CALLEE_INSTRUCTIONS = 400


@dataclass(frozen=True, slots=True, eq=False)
class PerfoGraph:
    """N nodes, E directed edges and D digits, as read-only int64 arrays.

    Control edges join an instruction to each one that may follow it; the position counts the
    successors. Data edges run from an instruction to its result, from a value to each instruction
    that uses it (the position counts the operands), and from a store to the variable it changes.
    Call edges run from a call to the callee's first instruction, and back from each return.

    An array or vector has its element's token and a chain of dimension nodes, which data edges
    join from the innermost dimension to the value. Constants and dimensions have digits.

    No array depends on a name or on debug information. `labels` may, and is for people only.
    """

    node_kind: NDArray[np.int64]  # [N], into NODE_KINDS
    node_token: NDArray[np.int64]  # [N], into vocabulary.TOKENS
    node_depth: NDArray[np.int64]  # [N], the graph's loops around it, through calls; unbounded
    edge_index: NDArray[np.int64]  # [2, E], sources then targets
    edge_kind: NDArray[np.int64]  # [E], into EDGE_KINDS
    edge_position: NDArray[np.int64]  # [E], from 0; unbounded
    digit_node: NDArray[np.int64]  # [D], the node whose number has this digit
    digit_symbol: NDArray[np.int64]  # [D], into vocabulary.DIGIT_SYMBOLS
    digit_place: NDArray[np.int64]  # [D], below vocabulary.PLACES
    labels: tuple[str, ...] = ()  # [N], or empty

    def __post_init__(self) -> None:
        nodes, edges, digits = len(self.node_kind), len(self.edge_kind), len(self.digit_node)
        unbounded = np.iinfo(np.int64).max
        for name, shape, limit in (
            ("node_kind", (nodes,), len(NODE_KINDS)),
            ("node_token", (nodes,), len(vocabulary.TOKENS)),
            ("node_depth", (nodes,), unbounded),
            ("edge_index", (2, edges), nodes),
            ("edge_kind", (edges,), len(EDGE_KINDS)),
            ("edge_position", (edges,), unbounded),
            ("digit_node", (digits,), nodes),
            ("digit_symbol", (digits,), len(vocabulary.DIGIT_SYMBOLS)),
            ("digit_place", (digits,), vocabulary.PLACES),
        ):
            array = getattr(self, name)
            if array.dtype != np.int64 or array.shape != shape:
                raise IrgraphError(f"a graph's {name} must be int64 of shape {shape}")
            if array.size and not 0 <= array.min() <= array.max() < limit:
                raise IrgraphError(f"a graph's {name} must lie in range({limit})")
            array.flags.writeable = False
        if len(self.labels) not in (0, nodes):
            raise IrgraphError("a graph must have a label for every node or for none")


def module_graph(
    module: _native.Module | llvmlite.binding.ModuleRef | llvmlite.ir.Module,
    *,
    labels: bool = False,
) -> PerfoGraph:
    """Return the graph of every function that the module defines, exactly as written."""
    if not isinstance(module, _native.Module):
        try:
            module = _native.Module(str(module).encode())
        except ValueError as error:
            raise IrgraphError(f"the module is not valid LLVM IR: {error}") from error
    return _from_native(module.module_graph(labels=labels))


def loop_graph(
    module: _native.Module,
    function: str,
    position: Position,
    *,
    labels: bool = False,
) -> PerfoGraph:
    """Return the graph of the loop that starts at `position` in the function with that symbol.

    It holds the loop's blocks, with local scalars in registers, the values that they use, and the
    nearest callees' bodies up to CALLEE_INSTRUCTIONS in all. The loop's own nodes have depth 1.
    """
    try:
        arrays = module.loop_graph(
            os.fsencode(function),
            position.line,
            position.column,
            callee_instructions=CALLEE_INSTRUCTIONS,
            labels=labels,
        )
    except ValueError as error:
        raise IrgraphError(f"{position.file}:{position.line}: {error}") from error
    return _from_native(arrays)


def loop_starts(module: _native.Module) -> tuple[tuple[str, Position], ...]:
    """Return the function and position of each loop, as `loop_graph` takes them."""
    starts = (
        (os.fsdecode(symbol), Position(os.fsdecode(file), line, column))
        for symbol, file, line, column in module.loop_starts()
    )
    return tuple(dict.fromkeys(starts))


def _from_native(arrays: dict[str, Any]) -> PerfoGraph:
    tokens = np.array([vocabulary.token_index(token) for token in arrays["tokens"]], np.int64)
    places = arrays["digit_power"] + vocabulary.UNITS_PLACE
    return PerfoGraph(
        node_kind=arrays["node_kind"],
        node_token=tokens[arrays["node_token"]],
        node_depth=arrays["node_depth"],
        edge_index=np.stack([arrays["edge_source"], arrays["edge_target"]]),
        edge_kind=arrays["edge_kind"],
        edge_position=arrays["edge_position"],
        digit_node=arrays["digit_node"],
        digit_symbol=arrays["digit_symbol"],
        digit_place=places.clip(0, vocabulary.PLACES - 1),
        labels=tuple(label.decode(errors="replace") for label in arrays["labels"]),
    )
