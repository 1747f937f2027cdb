"""PEGs through `irgraph graph` and the Python API, with and without a profile."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import pydot
import pytest
from irgraph.graphs.export import render
from irgraph.graphs.files import file_peg
from irgraph.support.errors import IrgraphError

MAIN = """\
double next(double *state);
double cells[100], sums[100];
int places[100];
int main(void) {
  double state = 1;
  for (int i = 0; i < 100; i++) {
    places[i] = 99 - i;
    cells[i] = next(&state);
  }
  for (int i = 0; i < 100; i++)
    sums[places[i]] = cells[i];
  for (int i = 1; i < 100; i++)
    sums[i] += sums[i - 1]; /* <b>&amp; "\\N */
  return sums[99] < 0;
}
"""
OTHER = "double next(double *state) { return *state = *state / 2 + 1; }\n"


def carried(graph):
    return [
        edge
        for edge in graph["edges"]
        if edge.get("reach") == "carried" and edge["variable"] != "i"
    ]


def test_a_loops_graph_has_its_units_lines_and_dependences(shell):
    shell.write("main.c", MAIN)
    graph = json.loads(shell.run("irgraph", "graph", "main.c", "--kind=peg", "--loop=12").stdout)
    assert (graph["version"], graph["kind"]) == (1, "peg")
    loop, function, unit = graph["nodes"]
    assert (loop["kind"], loop["lines"], loop["trips"]) == ("loop", [12], 99)
    assert (function["kind"], function["function"]) == ("function", "main")
    assert unit["text"] == [MAIN.splitlines()[12].strip()]
    (edge,) = carried(graph)
    wanted = {"kind": "raw", "variable": "sums", "source": 2, "target": 2, "distance": 1}
    assert edge | wanted == edge


def test_every_format_shows_the_source_as_text(shell):
    peg = file_peg(shell.write("main.c", MAIN))
    comment = '/* <b>&amp; "\\N */'
    assert len(nx.parse_graphml(render(peg, "graphml"))) == len(peg.nodes)
    assert len(pydot.graph_from_dot_data(render(peg, "dot"))) == 1
    for form in ("graphml", "svg"):
        assert comment in "".join(ElementTree.fromstring(render(peg, form)).itertext())
    assert "RAW sums (loop 12, distance 1)" in render(peg, "svg")


def test_a_profile_adds_what_it_saw_and_marks_what_it_did_not(shell):
    source = shell.write("main.c", MAIN)
    shell.write("other.c", OTHER)
    shell.run("pcc", "-fml-profile-generate=runs", source, "other.c", "-o", "main")
    shell.run("./main")
    command = ["irgraph", "graph", source, "--kind=peg", "--", "-fml-profile-use=runs"]
    graph = json.loads(shell.run(*command).stdout)
    loops = [node for node in graph["nodes"] if node["kind"] == "loop"]
    assert [loop["iterations"] for loop in loops] == [100, 100, 99]
    found = {
        (*graph["nodes"][edge["carrier"]]["lines"], edge["kind"], edge["variable"]): edge
        for edge in carried(graph)
    }
    assert [
        (found[key]["static"], found[key]["count"])
        for key in [(6, "raw", "state"), (10, "waw", "sums"), (12, "raw", "sums")]
    ] == [(False, 99), (True, 0), (True, 98)]
    assert graph["nodes"][found[6, "raw", "state"]["source"]]["function"] == "next"
    drawn = render(file_peg(source, line=10, profile=shell.folder / "runs"), "dot")
    assert "WAW sums (loop 10, indirect, not seen)" in drawn


def test_a_seen_dependence_is_tied_to_the_cell_and_not_to_its_pointer(shell):
    source = shell.write(
        "main.c",
        """\
#include <stdlib.h>
double a[40];
static void shift(double *a, int n) {
  for (int i = 1; i < n; i++) a[i] = a[i - 1];
}
int main(void) {
  double *heap = calloc(40, sizeof *heap);
  shift(heap, 40);
  for (int i = 0; i < 40; i++)
    for (int j = i + 1; j < 40; j++) heap[j] += heap[i];
  shift(a, 40);
}
""",
    )
    shell.run("pcc", "-fml-profile-generate=runs", source, "-o", "main")
    shell.run("./main")

    def flows(line):
        graph = json.loads(
            render(file_peg(source, line=line, profile=shell.folder / "runs"), "json")
        )
        edges = (edge for edge in carried(graph) if edge["kind"] == "raw" and edge["carrier"] == 0)
        return {(edge["variable"], edge["role"]): edge["count"] for edge in edges}

    assert flows(4) == {("a", "plain"): 2 * 38}
    assert flows(9) == {("heap", "plain"): 38 * 39 // 2, ("heap", "reduction"): 38 * 39 // 2}


def test_an_unusable_profile_is_named(shell):
    shell.write("runs/notes.txt", "")
    done = shell.run(
        "irgraph", "graph", shell.write("main.c", MAIN), "--kind=peg", "--profile=runs"
    )
    assert done.stderr.startswith("irgraph: note: runs holds no")
    assert not any(edge.get("count") for edge in json.loads(done.stdout)["edges"])


def test_ir_without_debug_information_has_a_graph(shell):
    shell.write("main.c", MAIN)
    shell.run("clang", "-S", "-emit-llvm", "main.c")
    graph = json.loads(render(file_peg(shell.folder / "main.ll"), "json"))
    assert sum(node["kind"] == "loop" for node in graph["nodes"]) == 3
    assert any(edge["distance"] == 1 for edge in carried(graph))


def test_arrays_are_checked_and_read_only(shell):
    peg = file_peg(shell.write("main.c", MAIN), line=10)
    with pytest.raises(ValueError, match="read-only"):
        peg.edges["target"] = 0
    with pytest.raises(IrgraphError, match="must lie in range"):
        replace(peg, nodes=peg.nodes[:1].copy())
