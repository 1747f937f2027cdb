"""A graph for other tools and for people: networkx, JSON, GraphML, DOT and SVG."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections import defaultdict
from typing import Any, Literal

import networkx as nx
import pydot

from irgraph.errors import IrgraphError
from irgraph.graphs import vocabulary
from irgraph.graphs.perfograph import EDGE_KINDS, NODE_KINDS, PerfoGraph

Format = Literal["json", "dot", "graphml", "svg"]

FORMAT_VERSION = 1
MOST_DRAWN_NODES = 3000  # Graphviz takes minutes beyond this

_NODE_STYLES = {
    "instruction": {"shape": "box", "fillcolor": "#cfe2f3"},
    "variable": {"shape": "ellipse", "fillcolor": "#f9dcd9"},
    "constant": {"shape": "octagon", "fillcolor": "#fff2cc"},
    "dimension": {"shape": "box3d", "fillcolor": "#e6e6e6"},
}
_EDGE_STYLES = {
    "control": {"color": "#2a5d9f", "penwidth": "1.6", "weight": "8"},
    "data": {"color": "#c9635a"},
    "call": {"color": "#3c8a3f", "style": "dashed"},
}


def to_networkx(graph: PerfoGraph) -> nx.MultiDiGraph[int]:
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


def render(graph: PerfoGraph, form: Format) -> str:
    """Return the text of a file in that format."""
    writers = {"json": _json, "graphml": _graphml, "dot": _dot, "svg": _svg}
    return writers[form](to_networkx(graph))


def _json(graph: nx.MultiDiGraph[int]) -> str:
    nodes = [{"id": node, **data} for node, data in graph.nodes(data=True)]
    edges = [{"source": s, "target": t, **data} for s, t, data in graph.edges(data=True)]
    return json.dumps({**graph.graph, "nodes": nodes, "edges": edges}) + "\n"


def _printable(text: str) -> str:
    """XML has no way to hold control characters, and a symbol may have them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _graphml(graph: nx.MultiDiGraph[int]) -> str:
    flat: nx.MultiDiGraph[int] = nx.MultiDiGraph(**graph.graph)
    for node, data in graph.nodes(data=True):
        digits = " ".join(f"{symbol}e{power}" for symbol, power in data["digits"])
        flat.add_node(node, **data | {"digits": digits, "label": _printable(data["label"])})
    for index, (source, target, data) in enumerate(graph.edges(data=True)):
        flat.add_edge(source, target, f"e{index}", **data)
    return "\n".join(nx.generate_graphml(flat)) + "\n"


def _quoted(text: str) -> str:
    """Graphviz expands both backslash escapes and HTML entities in a label."""
    escaped = _printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'


def _dot(graph: nx.MultiDiGraph[int]) -> str:
    drawing = pydot.Dot("perfograph", graph_type="digraph", ranksep="0.2", nodesep="0.3")
    drawing.set_node_defaults(style="filled", fontname="Helvetica", fontsize="11", height="0.3")
    drawing.set_edge_defaults(fontname="Helvetica", fontsize="8", arrowsize="0.6")
    for node, data in graph.nodes(data=True):
        style: dict[str, Any] = _NODE_STYLES[data["kind"]]
        drawing.add_node(pydot.Node(str(node), label=_quoted(data["label"]), **style))
    for source, target, data in graph.edges(data=True):
        style = _EDGE_STYLES[data["kind"]]
        if data["position"]:
            style = style | {"label": str(data["position"])}
        drawing.add_edge(pydot.Edge(str(source), str(target), **style))
    return drawing.to_string()


def _svg(graph: nx.MultiDiGraph[int]) -> str:
    if len(graph) > MOST_DRAWN_NODES:
        raise IrgraphError(
            f"{len(graph)} nodes are too many to draw (the limit is {MOST_DRAWN_NODES});"
            " pick one loop, or another format"
        )
    if not shutil.which("dot"):
        raise IrgraphError("drawing needs the program dot; install Graphviz")
    done = subprocess.run(
        ["dot", "-Tsvg"], input=_dot(graph), capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode:
        raise IrgraphError(f"dot failed: {done.stderr.strip()}")
    return done.stdout
