"""A graph for other tools and for people: networkx, JSON, GraphML, DOT and SVG."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Any, Literal

import networkx as nx

from irgraph.graphs import vocabulary
from irgraph.graphs.drawing import perfograph_dot, printable, to_svg
from irgraph.graphs.peg import Peg
from irgraph.graphs.peg_drawing import peg_dot
from irgraph.graphs.peg_network import peg_network
from irgraph.graphs.perfograph import EDGE_KINDS, NODE_KINDS, PerfoGraph
from irgraph.support.errors import IrgraphError

Format = Literal["json", "dot", "graphml", "svg"]

FORMAT_VERSION = 1
MOST_DRAWN_NODES = 3000  # Graphviz takes minutes beyond this
MOST_DRAWN_UNITS = 400  # of a PEG, whose edges are many and have labels


def to_networkx(graph: PerfoGraph | Peg) -> nx.MultiDiGraph[int]:
    """Return the graph with the fields that its JSON has."""
    if isinstance(graph, Peg):
        return peg_network(graph, version=FORMAT_VERSION)
    return _perfograph_network(graph)


def _perfograph_network(graph: PerfoGraph) -> nx.MultiDiGraph[int]:
    """Nodes get `kind`, `token`, `depth`, `digits` and `label`; edges, `kind` and `position`.

    `digits` is a list of (symbol, power of ten).
    """
    digits = defaultdict(list)
    for node, symbol, place in zip(
        graph.digit_node.tolist(), graph.digit_symbol, graph.digit_place.tolist(), strict=True
    ):
        digits[node].append((vocabulary.DIGIT_SYMBOLS[symbol], place - vocabulary.UNITS_PLACE))
    result: nx.MultiDiGraph[int] = nx.MultiDiGraph(
        version=FORMAT_VERSION, kind="perfograph", vocabulary=vocabulary.VERSION
    )
    for node, depth in enumerate(graph.node_depth.tolist()):
        token = vocabulary.TOKENS[graph.node_token[node]]
        result.add_node(
            node,
            kind=NODE_KINDS[graph.node_kind[node]],
            token=token,
            depth=depth,
            digits=digits[node],
            label=graph.labels[node] if graph.labels else token,
        )
    for (source, target), kind, position in zip(
        graph.edge_index.T.tolist(), graph.edge_kind, graph.edge_position.tolist(), strict=True
    ):
        result.add_edge(source, target, kind=EDGE_KINDS[kind], position=position)
    return result


def render(graph: PerfoGraph | Peg, form: Format) -> str:
    """Return the text of a file in that format."""
    writers = {"json": _json, "graphml": _graphml, "dot": _dot, "svg": _svg}
    return writers[form](to_networkx(graph))


def _json(graph: nx.MultiDiGraph[int]) -> str:
    nodes = [{"id": node, **data} for node, data in graph.nodes(data=True)]
    edges = [{"source": s, "target": t, **data} for s, t, data in graph.edges(data=True)]
    return json.dumps({**graph.graph, "nodes": nodes, "edges": edges}) + "\n"


def _flat(data: dict[str, Any]) -> dict[str, Any]:
    """GraphML has no lists and no null."""

    def text(name: str, value: list[Any]) -> str:
        if name == "digits":
            return " ".join(f"{symbol}e{power}" for symbol, power in value)
        return ("\n" if name == "text" else " ").join(printable(str(item)) for item in value)

    scalars = {name: printable(value) for name, value in data.items() if isinstance(value, str)}
    lists = {name: text(name, value) for name, value in data.items() if isinstance(value, list)}
    return {name: value for name, value in data.items() if value is not None} | scalars | lists


def _graphml(graph: nx.MultiDiGraph[int]) -> str:
    flat: nx.MultiDiGraph[int] = nx.MultiDiGraph(**graph.graph)
    for node, data in graph.nodes(data=True):
        flat.add_node(node, **_flat(data))
    for index, (source, target, data) in enumerate(graph.edges(data=True)):
        flat.add_edge(source, target, f"e{index}", **_flat(data))
    return "\n".join(nx.generate_graphml(flat)) + "\n"


def _dot(graph: nx.MultiDiGraph[int]) -> str:
    return peg_dot(graph) if graph.graph["kind"] == "peg" else perfograph_dot(graph)


def _svg(graph: nx.MultiDiGraph[int]) -> str:
    limit = MOST_DRAWN_UNITS if graph.graph["kind"] == "peg" else MOST_DRAWN_NODES
    if len(graph) > limit:
        raise IrgraphError(
            f"{len(graph)} nodes are too many to draw (the limit is {limit});"
            " pick one loop, or another format"
        )
    return to_svg(_dot(graph))
