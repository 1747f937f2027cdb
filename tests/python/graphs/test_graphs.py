"""PerfoGraphs through the Python API and `irgraph graph`."""

import json
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path
from xml.etree import ElementTree

import llvmlite.binding
import llvmlite.ir
import networkx as nx
import numpy as np
import pydot
import pytest
from irgraph.graphs import vocabulary
from irgraph.graphs.export import render
from irgraph.graphs.files import file_graph
from irgraph.graphs.perfograph import CALLEE_INSTRUCTIONS, PerfoGraph, module_graph
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError

NEST = """\
static double halve(double x) { return x / 2; }
void scale(double rows[][64], int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 64; j++)
      rows[i][j] = halve(rows[i][j]);
  rows[0][0] -= 1;
}
"""


def write(folder, name, text):
    path = folder / name
    path.write_text(text)
    return path


def depths(graph, token):
    return graph.node_depth[graph.node_token == vocabulary.TOKENS.index(token)].tolist()


def same_arrays(one, other):
    names = [field.name for field in fields(PerfoGraph) if field.name != "labels"]
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in names)


def run_graph(*arguments):
    command = [Path(sys.executable).with_name("irgraph"), "graph", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def nest(tmp_path):
    return write(tmp_path, "nest.c", NEST)


def test_a_loop_graph_holds_the_loop_and_its_callees_only(nest):
    outer, inner = file_graph(nest, line=3), file_graph(nest, line=4)
    assert depths(outer, "fdiv") == depths(outer, "store") == [2]
    assert depths(inner, "fdiv") == depths(inner, "store") == [1]
    assert depths(outer, "fsub") == depths(outer, "alloca") == []
    assert depths(file_graph(nest), "fsub") == [0]


def test_names_reach_only_the_labels(nest, tmp_path):
    renamed = write(tmp_path, "other.c", NEST.replace("rows", "cells").replace("halve", "part"))
    one, other = file_graph(nest, line=3), file_graph(renamed, line=3)
    assert same_arrays(one, other)
    assert "ptr rows" in one.labels
    assert "ptr cells" in other.labels


def test_a_callee_past_the_budget_is_external(tmp_path):
    body = "x = x * x;" * CALLEE_INSTRUCTIONS
    source = write(tmp_path, "long.c", NEST.replace("return x / 2", f"{body} return x / 2"))
    graph = file_graph(source, line=3)
    assert depths(graph, "fmul") == []
    assert depths(graph, "external") == [0]


@pytest.mark.parametrize(("suffix", "action"), [(".ll", "-S"), (".bc", "-c")])
def test_ir_files_give_the_graph_of_their_source(nest, suffix, action):
    ir = nest.with_suffix(suffix)
    subprocess.run([toolchain.clang(), "-g", action, "-emit-llvm", nest, "-o", ir], check=True)
    assert same_arrays(file_graph(ir), file_graph(nest))
    assert same_arrays(file_graph(ir, line=4), file_graph(nest, line=4))


def test_a_line_counts_in_the_main_file_and_not_in_a_header(tmp_path):
    write(tmp_path, "sum.h", "\nvoid sum(int *a) { for (int i = 0; i < 9; i++) *a ^= i; }\n")
    source = write(
        tmp_path,
        "main.cpp",
        '#include "sum.h"\ntemplate <class T> void f(T (&a)[8]) { for (T &x : a) x /= 3; }\n'
        "template void f(float (&)[8]);\n",
    )
    graph = file_graph(source, line=2)
    assert (depths(graph, "fdiv"), depths(graph, "xor")) == ([1], [])


def test_both_kinds_of_llvmlite_module():
    module, double = llvmlite.ir.Module(), llvmlite.ir.DoubleType()
    function = llvmlite.ir.Function(module, llvmlite.ir.FunctionType(double, [double]), "triple")
    builder = llvmlite.ir.IRBuilder(function.append_basic_block())
    builder.ret(builder.fmul(function.args[0], double(3)))
    graph = module_graph(module)
    tokens = [vocabulary.TOKENS[token] for token in graph.node_token]
    assert tokens == ["fmul", "ret", "double", "double", "double"]
    assert graph.digit_symbol.tolist() == [3]
    assert same_arrays(graph, module_graph(llvmlite.binding.parse_assembly(str(module))))


def test_the_schema_refuses_an_edge_to_nowhere(nest):
    graph = file_graph(nest)
    with pytest.raises(IrgraphError, match="edge_index"):
        replace(graph, edge_index=graph.edge_index + 1_000)


def test_every_format_holds_the_whole_graph(nest):
    graph = file_graph(nest, line=4)
    size = (len(graph.node_kind), len(graph.edge_kind))
    printed = {
        form: run_graph(nest, "--loop", "4", "--format", form).stdout
        for form in ("json", "dot", "graphml", "svg")
    }
    document = json.loads(printed["json"])
    assert (len(document["nodes"]), len(document["edges"])) == size
    marked_up = nx.parse_graphml(printed["graphml"], force_multigraph=True)
    assert (len(marked_up), marked_up.number_of_edges()) == size
    (drawing,) = pydot.graph_from_dot_data(printed["dot"])
    assert len(drawing.get_edges()) == size[1]
    classes = [element.get("class") for element in ElementTree.fromstring(printed["svg"]).iter()]
    assert (classes.count("node"), classes.count("edge")) == size


def test_a_name_stays_text_in_every_format(tmp_path):
    name = r"<b>&amp;\22]; \5CN\01"
    ir = write(tmp_path, "odd.ll", f'define i32 @f(i32 %"{name}") {{ ret i32 %"{name}" }}')
    graph, shown = file_graph(ir), r'i32 <b>&amp;"]; \N\x01'
    assert shown in ElementTree.fromstring(render(graph, "svg")).itertext()
    assert shown in ElementTree.fromstring(render(graph, "graphml")).itertext()
    assert json.loads(render(graph, "json"))["nodes"][1]["label"] == 'i32 <b>&amp;"]; \\N\x01'


@pytest.mark.parametrize(
    ("name", "text", "arguments", "message"),
    [
        ("nest.c", NEST, ["--loop", "2"], "loops start on 3, 4"),
        ("nest.c", NEST, ["--kind", "peg", "--loop", "2"], "loops start on 3, 4"),
        ("nest.c", NEST, ["--profile", "."], "only '--kind peg'"),
        ("nest.c", NEST, ["--", "-Drows=1"], "cannot compile"),
        ("bad.ll", "define nonsense", [], "not valid LLVM IR"),
        ("bad.bc", "BC", [], "not valid LLVM IR"),
        ("bare.ll", "define void @f() { ret void }", ["--loop", "1"], "debug information"),
        ("bare.ll", "", ["--", "-O2"], "no compiler flags"),
        ("notes.txt", "words", [], "not C or C++"),
    ],
)
def test_bad_input_is_named(tmp_path, name, text, arguments, message):
    done = run_graph(write(tmp_path, name, text), *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
