"""Graphviz: a PerfoGraph as DOT, and any DOT as SVG."""

from __future__ import annotations

import shutil
from typing import Any

import networkx as nx
import pydot

from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool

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


def printable(text: str) -> str:
    """XML has no way to hold control characters, and a symbol may have them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(*lines: str, end: str = "") -> str:
    """A label. Graphviz expands both backslash escapes and HTML entities in one."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "".join(printable(line).translate(escapes) + end for line in lines) + '"'


def perfograph_dot(graph: nx.MultiDiGraph[int]) -> str:
    drawing = pydot.Dot("perfograph", graph_type="digraph", ranksep="0.2", nodesep="0.3")
    drawing.set_node_defaults(style="filled", fontname="Helvetica", fontsize="11", height="0.3")
    drawing.set_edge_defaults(fontname="Helvetica", fontsize="8", arrowsize="0.6")
    for node, data in graph.nodes(data=True):
        style: dict[str, Any] = _NODE_STYLES[data["kind"]]
        drawing.add_node(pydot.Node(str(node), label=quoted(data["label"]), **style))
    for source, target, data in graph.edges(data=True):
        style = _EDGE_STYLES[data["kind"]]
        if data["position"]:
            style = style | {"label": str(data["position"])}
        drawing.add_edge(pydot.Edge(str(source), str(target), **style))
    return drawing.to_string()


def to_svg(dot: str) -> str:
    if not shutil.which("dot"):
        raise IrgraphError("drawing needs the program dot; install Graphviz")
    return run_tool(["dot", "-Tsvg"], "dot failed", input=dot.encode()).stdout.decode()
