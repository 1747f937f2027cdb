"""What the ranker sees of a loop and of its plans, as the named arrays that both run times take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from irgraph.analysis.guards import Disjoint, Scan
from irgraph.analysis.verdicts import Induction, Private, Verdict
from irgraph.graphs import vocabulary
from irgraph.graphs.perfograph import EDGE_KINDS, PerfoGraph

# Weights record this. Raise the first number whenever an input's meaning changes.
FEATURE_VERSION = f"1.{vocabulary.VERSION}"

PlanKind = Literal["serial", "static", "dynamic", "inner"]
PLAN_KINDS: tuple[PlanKind, ...] = ("serial", "static", "dynamic", "inner")
# `operand` is `data` reversed, so that a value also learns how it is used.
RELATIONS = (*EDGE_KINDS, "operand")
FACTS = 19
DEPTHS = 5
POSITIONS = 4
MOST_NODES = 400

_CACHE_LINE = 64

Batch = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class PlanView:
    """A candidate: one of PLAN_KINDS, and the facts of the loop that it would thread."""

    kind: PlanKind
    facts: tuple[float, ...] = (0.0,) * FACTS


@dataclass(frozen=True, slots=True)
class LoopView:
    graph: PerfoGraph
    facts: tuple[float, ...]
    plans: tuple[PlanView, ...]


def loop_facts(verdict: Verdict, work: int | None) -> tuple[float, ...]:
    """FACTS numbers from 0 to 1. `work` is the whole loop's cycles, if they are a constant.

    Each saturates within the corpus's range, so a huge loop looks like a large one.
    """
    shape, threading = verdict.shape, verdict.threading
    guard = threading.guard if threading else ()
    scalars = threading.scalars if threading else ()
    buffers = threading.buffers if threading else ()
    trips, stride = shape.trips, shape.write_stride
    written = trips * stride if trips and stride is not None else None
    facts = (
        trips is not None,
        _logarithmic(trips or 0, 1, 4096),
        min(2 / trips, 1) if trips else 0,
        work is not None,
        1 - _logarithmic(work, 5e4, 5e6) if work is not None else 0,
        _logarithmic(shape.iteration_cycles, 1, 1e5),
        min(shape.inspector_cycles / max(shape.iteration_cycles, 1), 1),
        shape.depth > 1,
        shape.depth > 2,
        shape.triangular,
        shape.irregular,
        stride is not None,
        1 - _logarithmic(stride, 1, 4 * _CACHE_LINE) if stride is not None else 0,
        1 - _logarithmic(written, _CACHE_LINE, 256 * _CACHE_LINE) if written is not None else 0,
        bool(guard),
        any(isinstance(step, Scan | Disjoint) for step in guard) and shape.inspector_cycles > 0,
        any(not isinstance(scalar, Induction | Private) for scalar in scalars),
        any(buffer.reduction is not None for buffer in buffers),
        any(buffer.reduction is None for buffer in buffers),
    )
    return tuple(float(fact) for fact in facts)


def collate(loops: Sequence[LoopView]) -> Batch:
    """Join G loops with N nodes, D digits and P plans in all into the network's inputs.

    node_kind, node_token, node_depth, node_loop: [N]. digit_node, digit_symbol, digit_place: [D].
    For each relation R with E edges, R_edges: [3, E], the sources, targets and positions.
    loop_facts: [G, FACTS]. plan_kind, plan_loop: [P]. plan_facts: [P, FACTS].

    Only a graph's first MOST_NODES nodes are kept; the facts still cover the whole loop.
    """
    parts = []
    first_node = 0
    for index, loop in enumerate(loops):
        parts.append(_arrays(loop, index, first_node))
        first_node += len(parts[-1]["node_kind"])
    return {
        name: np.concatenate([part[name] for part in parts], axis=int(name.endswith("_edges")))
        for name in parts[0]
    }


def _arrays(loop: LoopView, index: int, first_node: int) -> Batch:
    graph = loop.graph
    nodes = min(len(graph.node_kind), MOST_NODES)
    digits = graph.digit_node < nodes
    edges = np.vstack([graph.edge_index + first_node, graph.edge_position.clip(max=POSITIONS - 1)])
    kept = (graph.edge_index < nodes).all(axis=0)
    relations = {
        f"{name}_edges": edges[:, kept & (graph.edge_kind == kind)]
        for kind, name in enumerate(EDGE_KINDS)
    }
    return {
        "node_kind": graph.node_kind[:nodes],
        "node_token": graph.node_token[:nodes],
        "node_depth": graph.node_depth[:nodes].clip(max=DEPTHS - 1),
        "node_loop": np.full(nodes, index, np.int64),
        "digit_node": graph.digit_node[digits] + first_node,
        "digit_symbol": graph.digit_symbol[digits],
        "digit_place": graph.digit_place[digits],
        **relations,
        "operand_edges": relations["data_edges"][[1, 0, 2]],
        "loop_facts": np.array([loop.facts], np.float32),
        "plan_kind": np.array([PLAN_KINDS.index(plan.kind) for plan in loop.plans], np.int64),
        "plan_loop": np.full(len(loop.plans), index, np.int64),
        "plan_facts": np.array([plan.facts for plan in loop.plans], np.float32),
    }


def _logarithmic(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and logarithmic between."""
    return math.log(min(max(value, low), high) / low) / math.log(high / low)
