"""A task that ConTraPh learns in a second, on graphs that need no compiler."""

import numpy as np
from irgraph.graphs import vocabulary
from irgraph.graphs.perfograph import EDGE_KINDS, NODE_KINDS, PerfoGraph
from irgraph.models.contraph.views import LoopView, PlanView
from irgraph.training.contraph.examples import Example

CLAUSES = ("parallel private", "parallel reduction", "none", "parallel simd")
# The operation that calls for each of the first clauses, in the graph and in the text.
OPERATIONS = (("fmul", "*"), ("fadd", "+"), ("fdiv", "/"))


def graph(opcode: str, nodes: int, random: np.random.Generator) -> PerfoGraph:
    """Of random shape. A graph of one node has no edge and no digit."""
    edges, digits = 3 * (nodes - 1), nodes // 2
    others = [vocabulary.token_index(token) for token in ("load", "store", "br", "double")]
    return PerfoGraph(
        node_kind=random.integers(len(NODE_KINDS), size=nodes),
        node_token=np.where(
            np.arange(nodes) % 3, random.choice(others, nodes), vocabulary.token_index(opcode)
        ),
        node_depth=random.integers(7, size=nodes),
        edge_index=random.integers(nodes, size=(2, edges)),
        edge_kind=random.integers(len(EDGE_KINDS), size=edges),
        edge_position=random.integers(6, size=edges),
        digit_node=random.integers(nodes, size=digits),
        digit_symbol=random.integers(10, size=digits),
        digit_place=vocabulary.UNITS_PLACE + random.integers(3, size=digits),
    )


def examples(count: int, seed: int = 0) -> list[Example]:
    """They differ in the size of graph and text, and in the number of candidates."""
    found = []
    for number in range(count):
        # Each shape comes with every operation, so that learning shapes by heart gains nothing.
        shape, right = divmod(number, len(OPERATIONS))
        random = np.random.default_rng((seed, shape))
        opcode, symbol = OPERATIONS[right]
        body = f"a[i] = a[i] {symbol} b[i]; " * int(random.integers(1, 4))
        plans = tuple(PlanView(clauses, (0.5,)) for clauses in CLAUSES[: 3 + shape % 2])
        view = LoopView(
            graph(opcode, int(random.integers(6, 20)), random),
            f"for (i = 0; i < n; i++) {{ {body}}}",
            plans,
            (0.25, 0.75),
        )
        found.append(Example(view, tuple(float(place != right) for place in range(len(plans)))))
    return found


def picks(distances: list[tuple[float, ...]]) -> list[int]:
    return [each.index(min(each)) for each in distances]
