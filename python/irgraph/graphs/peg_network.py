"""A PEG in networkx, with its numbers as words and its lines as source text."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from irgraph.graphs.peg import EdgeKind, NodeKind, Peg, Reach, Relation, Role, Trait, word


def peg_network(peg: Peg, *, version: int) -> nx.MultiDiGraph[int]:
    """docs/internals/graphs.md lists the fields."""
    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph(version=version, kind="peg")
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
