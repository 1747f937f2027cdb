"""Graphviz: either graph as DOT, and any DOT as SVG."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from textwrap import shorten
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
_Fields = Mapping[str, Any]

_MOST_LINES = 8
_LINE_WIDTH = 72
_LEFT = "\\l"
_FILLS = {"cu": "white", "loop": "#cfe2f3", "function": "#d9ead3"}
_FRAMES = {"loop": "#7aa5d2", "function": "#8cb87a"}
_ARROWS: dict[str, dict[str, Any]] = {
    "blocking": {"color": "#c0261c", "fontcolor": "#c0261c", "penwidth": "2"},
    "removable": {"color": "#b26a00", "fontcolor": "#b26a00"},
    "not seen": {"color": "#8c8c8c", "fontcolor": "#6e6e6e", "style": "dotted"},
    "internal": {"color": "#2a5d9f", "fontcolor": "#2a5d9f"},
    "calls": {"color": "#3c8a3f", "style": "dashed"},
}
_REMOVABLE = ("counter", "induction", "reduction", "written-first")
_SHOWN_TRAITS = {
    "exits": "may leave the loop",
    "aborts": "may end the program",
    "input-output": "input or output",
    "hidden-state": "has hidden state",
    "unknown-call": "calls unknown code",
    "recursive": "recursive call",
}


def printable(text: str) -> str:
    """XML has no way to hold control characters, and a symbol may have them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _quoted(*lines: str, end: str = "") -> str:
    """A label. Graphviz expands both backslash escapes and HTML entities in one."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "".join(printable(line).translate(escapes) + end for line in lines) + '"'


def perfograph_dot(graph: nx.MultiDiGraph[int]) -> str:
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


def to_svg(dot: str) -> str:
    if not shutil.which("dot"):
        raise IrgraphError("drawing needs the program dot; install Graphviz")
    return run_tool(["dot", "-Tsvg"], "dot failed", input=dot.encode()).stdout.decode()


def peg_dot(graph: nx.MultiDiGraph[int]) -> str:
    """Boxes nest as the source does, and arrows are dependences and calls."""
    drawing = pydot.Dot("peg", graph_type="digraph", ranksep="0.3", nodesep="0.3", newrank="true")
    drawing.set_node_defaults(shape="box", style="filled", fontname="Courier", fontsize="10")
    drawing.set_edge_defaults(fontname="Helvetica", fontsize="9", arrowsize="0.6")
    parts = defaultdict(list)
    for parent, child, edge in graph.edges(data=True):
        if edge["kind"] == "contains":
            parts[parent].append(child)

    def place(node: int, into: pydot.Graph) -> None:
        kind = graph.nodes[node]["kind"]
        if parts[node]:
            frame = pydot.Subgraph(f"cluster_{node}", color=_FRAMES[kind], style="rounded")
            into.add_subgraph(frame)
            into = frame
        label = _quoted(*_node_text(graph, node), end=_LEFT)
        into.add_node(pydot.Node(str(node), label=label, fillcolor=_FILLS[kind]))
        # Invisible edges keep the parts in the source's order, from top to bottom.
        above = node
        for part in parts[node]:
            place(part, into)
            drawing.add_edge(pydot.Edge(str(above), str(part), style="invis", weight="20"))
            above = part
            while parts[above]:
                above = parts[above][-1]

    for node, data in graph.nodes(data=True):
        if data["kind"] == "function":
            place(node, drawing)
    for (source, target, arrow), lines in _arrows(graph).items():
        style: dict[str, Any] = {**_ARROWS[arrow], "label": _quoted(*lines, end=_LEFT)}
        drawing.add_edge(pydot.Edge(str(source), str(target), **style))
    return drawing.to_string()


def _node_text(graph: nx.MultiDiGraph[int], node: int) -> Iterator[str]:
    data = graph.nodes[node]
    if data["kind"] == "function":
        yield f"function {data['function']}"
    else:
        for line, text in list(zip(data["lines"], data["text"], strict=True))[:_MOST_LINES]:
            place = f"{line}:{data['column']}" if line == data["lines"][0] else str(line)
            yield f"{place:<6} {shorten(text, _LINE_WIDTH, placeholder=' ...')}"
        if len(data["lines"]) > _MOST_LINES:
            yield f"... to line {data['lines'][-1]}"
        if not data["lines"]:
            yield f"{data['kind']} of {data['instructions']} instructions"
    if "entries" in data:
        trips = data["iterations"] / data["entries"]
        yield f"[{data['entries']:,} x {trips:,.0f} iterations, {data['share']:.0%} of the work]"
    if traits := [_SHOWN_TRAITS[trait] for trait in data["traits"] if trait in _SHOWN_TRAITS]:
        yield f"[{', '.join(traits)}]"
    for reach, verb, edges in (
        ("incoming", "in", graph.in_edges(node, data=True)),
        ("outgoing", "out", graph.out_edges(node, data=True)),
    ):
        names = {edge["variable"] for *_, edge in edges if edge.get("reach") == reach} - {""}
        if names:
            yield shorten(f"[{verb}: {', '.join(sorted(names))}]", _LINE_WIDTH, placeholder=" ...]")


def _arrows(graph: nx.MultiDiGraph[int]) -> dict[tuple[int, int, str], list[str]]:
    """One arrow for all like edges between two nodes, with a line of text for each variable."""
    kinds: dict[tuple[int, int, str], dict[str, dict[str, None]]] = {}
    for source, target, edge in graph.edges(data=True):
        if edge["kind"] == "calls":
            kinds.setdefault((source, target, "calls"), {})
        elif _is_drawn(graph, source, target, edge):
            arrow, text = _describe(graph, edge)
            said = kinds.setdefault((source, target, arrow), {})
            said.setdefault(text, {})[edge["kind"].upper()] = None
    arrows: dict[tuple[int, int, str], list[str]] = {}
    for (source, target, arrow), said in kinds.items():
        if source == target:  # Graphviz draws one node's arrows across each other's labels
            arrow = next(gravest for gravest in _ARROWS if (source, target, gravest) in kinds)
        lines = (f" {' '.join(found)} {text}" for text, found in said.items())
        arrows.setdefault((source, target, arrow), []).extend(lines)
    return arrows


def _is_drawn(graph: nx.MultiDiGraph[int], source: int, target: int, edge: _Fields) -> bool:
    """Every loop steps its counter and resets those inside it; the drawing need not say so."""
    between_loops = graph.nodes[source]["kind"] == graph.nodes[target]["kind"] == "loop"
    if edge.get("reach") == "internal":
        return not between_loops or edge["kind"] == "raw"
    if edge.get("reach") == "carried":
        profiled = "entries" in graph.nodes[edge["carrier"]]
        if profiled and not edge["count"] and edge["role"] in _REMOVABLE:
            return False
        if edge["role"] == "written-first":  # its WAW says enough
            return edge["kind"] == "waw" and not between_loops
        return bool(edge["role"] != "counter")
    return False


def _describe(graph: nx.MultiDiGraph[int], edge: _Fields) -> tuple[str, str]:
    if edge["reach"] == "internal":
        return "internal", edge["variable"]
    loop = graph.nodes[edge["carrier"]]
    facts = [f"loop {line}" for line in loop["lines"]] or ["carried"]
    if edge["role"] != "plain":
        facts.append(edge["role"].replace("-", " "))
    if edge["distance"]:
        facts.append(f"distance {edge['distance']}")
    elif edge["relation"] == "indirect":
        facts.append("indirect")
    arrow = "removable" if edge["role"] in _REMOVABLE else "blocking"
    if "entries" in loop:
        facts.append("seen" if edge["count"] else "not seen")
        arrow = arrow if edge["count"] else "not seen"
    return arrow, f"{edge['variable']} ({', '.join(facts)})"
