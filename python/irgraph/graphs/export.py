"""A graph for other tools and for people: networkx, JSON, GraphML, DOT and SVG."""

from __future__ import annotations

import json
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, Literal

import networkx as nx
import numpy as np

from irgraph.graphs import vocabulary
from irgraph.graphs.drawing import peg_dot, perfograph_dot, printable, to_svg
from irgraph.graphs.peg import EdgeKind, NodeKind, Peg, Reach, Relation, Role, Trait, word
from irgraph.graphs.perfograph import EDGE_KINDS, NODE_KINDS, PerfoGraph
from irgraph.support.errors import IrgraphError

Format = Literal["json", "dot", "graphml", "svg"]

FORMAT_VERSION = 1
MOST_DRAWN_NODES = 3000  # Graphviz takes minutes beyond this
MOST_DRAWN_UNITS = 400  # of a PEG, whose edges are many and have labels


def to_networkx(graph: PerfoGraph | Peg) -> nx.MultiDiGraph[int]:
    """Return the graph with the fields that its JSON has."""
    return _peg_network(graph) if isinstance(graph, Peg) else _perfograph_network(graph)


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


def _peg_network(peg: Peg) -> nx.MultiDiGraph[int]:
    """With words for numbers, and the lines' text. docs/internals/graphs.md lists the fields."""
    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph(version=FORMAT_VERSION, kind="peg")
    read = cache(_source_lines)
    instructions = np.bincount(peg.statements["node"], minlength=len(peg.nodes)).tolist()
    for index, (node, lines) in enumerate(zip(peg.nodes, peg.node_lines(), strict=True)):
        file = peg.texts[node["file"]]
        graph.add_node(
            index,
            kind=word(NodeKind(node["kind"])),
            function=peg.texts[node["function"]],
            file=file,
            lines=lines,
            column=int(node["column"]),
            text=[read(file).get(line, "") for line in lines],
            instructions=instructions[index],
            traits=[word(trait) for trait in Trait(int(node["traits"]))],
            **(_loop_fields(node) if node["kind"] == NodeKind.LOOP else {}),
        )
    for edge in peg.edges:
        fields = _dependence_fields(peg, edge) if edge["kind"] >= EdgeKind.RAW else {}
        kind = word(EdgeKind(edge["kind"]))
        graph.add_edge(int(edge["source"]), int(edge["target"]), kind=kind, **fields)
    return graph


def _source_lines(file: str) -> dict[int, str]:
    """IR may have come without its source."""
    try:
        data = Path(file).read_bytes() if Path(file).is_file() else b""
    except OSError:
        return {}
    return dict(enumerate((line.decode(errors="replace").strip() for line in data.splitlines()), 1))


def _loop_fields(node: np.void) -> dict[str, Any]:
    fields: dict[str, Any] = {"trips": int(node["trips"]) if node["trips"] >= 0 else None}
    if node["entries"]:
        fields |= {name: node[name].item() for name in ("entries", "iterations", "share")}
    return fields


def _dependence_fields(peg: Peg, edge: np.void) -> dict[str, Any]:
    fields = {
        "variable": peg.texts[edge["variable"]],
        "reach": word(Reach(edge["reach"])),
        "static": bool(edge["static"]),
        "count": int(edge["count"]),
    }
    if edge["reach"] == Reach.CARRIED:
        fields |= {
            "carrier": int(edge["carrier"]),
            "role": word(Role(edge["role"])),
            "relation": word(Relation(edge["relation"])),
            "distance": int(edge["distance"]) if edge["relation"] == Relation.DISTANCE else None,
        }
    return fields
