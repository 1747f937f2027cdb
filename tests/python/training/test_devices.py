"""OpenCL kernels on CPU or GPU. The kernels are our own, and every time is made up."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pytest
from irgraph.graphs import vocabulary
from irgraph.graphs.export import render
from irgraph.graphs.files import file_graph, file_peg
from irgraph.models.contraph.inference import load_model
from irgraph.support.errors import IrgraphError
from irgraph.training.contraph.examples import Recipe
from irgraph.training.devices.evaluation import evaluate, score
from irgraph.training.devices.kernels import FEATURE_VERSION, row_views
from irgraph.training.devices.table import Row, read_table
from irgraph.training.devices.train import costs, held_out, train

SMOOTH = """\
inline float2 half_of(float2 x) { return x / 2; }
__kernel void smooth(__global float2 *out, __constant float2 *in, int n) {
  __local float2 tile[48];
  size_t me = get_global_id(0);
  for (int j = 1; j < n; j++)
    out[j] = half_of(out[j - 1] + in[me]);
  barrier(CLK_LOCAL_MEM_FENCE);
  tile[me] = out[me].yx;
}"""
HEADER = (
    "benchmark",
    "dataset",
    "transfer",
    "wgsize",
    "oracle",
    "runtime_cpu",
    "runtime_gpu",
    "src",
)
ROW = Row(2, "smooth", "small", 4096, 64, SMOOTH, {"cpu": 1.5, "gpu": 6.0}, "cpu")
CELLS = ("smooth", "small", "4096", "64", "CPU", "1.5", "6", SMOOTH)

Capture = pytest.CaptureFixture[str]


def as_csv(*rows: Sequence[object], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def write(path: Path, text: str) -> Path:
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path


def with_cells(**cells: str) -> list[str]:
    return list((dict(zip(HEADER, CELLS, strict=True)) | cells).values())


def test_a_kernel_has_a_graph_without_clangs_stub(tmp_path: Path) -> None:
    graph = file_graph(write(tmp_path / "smooth.cl", SMOOTH))
    assert sorted(label for label in graph.labels if label.startswith("call ")) == [
        "call _Z13get_global_idj",
        "call _Z7barrierj",
        "call half_of",
    ]
    assert {"vector 2", "array 48"} <= set(graph.labels)
    assert vocabulary.token_index("double") not in graph.node_token  # as x86 passes a float2


def test_a_kernels_loop_has_both_graphs(tmp_path: Path) -> None:
    path = write(tmp_path / "smooth.cl", SMOOTH)
    labels = file_graph(path, line=5).labels
    assert "fdiv" in labels
    assert "call _Z7barrierj" not in labels
    edges = json.loads(render(file_peg(path, line=5), "json"))["edges"]
    assert [
        edge["distance"]
        for edge in edges
        if edge.get("variable") == "out" and edge["reach"] == "carried" and edge["kind"] == "raw"
    ] == [1]


def test_a_file_without_a_kernel_is_refused(tmp_path: Path) -> None:
    with pytest.raises(IrgraphError, match="defines no kernel"):
        file_graph(write(tmp_path / "helper.cl", "int twice(int x) { return 2 * x; }"))


@pytest.mark.parametrize(
    "text",
    [
        as_csv(HEADER, CELLS),
        as_csv(("", *HEADER[::-1], "seq"), ("0", *CELLS[::-1], "[1 2]")),
        "\ufeff" + as_csv(HEADER, CELLS, [""] * 8, delimiter=";").replace("\n", "\r\n"),
        as_csv([f" {name.upper()}" for name in HEADER], CELLS, delimiter="\t"),
        as_csv(HEADER, with_cells(transfer="4096.0", runtime_cpu="1.5E+00", oracle="cpu")),
        as_csv((*HEADER, "by"), (*CELLS, "Andr\udce9")),
    ],
    ids=["plain", "pandas", "spreadsheet", "tabs", "numbers", "latin-1"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path: Path, text: str) -> None:
    assert read_table(write(tmp_path / "t.csv", text)) == [ROW]


def test_source_may_be_long_and_times_may_be_missing(tmp_path: Path) -> None:
    source = '// "padding", and more\n' * 10_000 + SMOOTH
    text = as_csv(HEADER, CELLS, with_cells(src=source, runtime_gpu="NA"))
    assert read_table(write(tmp_path / "t.csv", text))[1] == replace(
        ROW, number=3, source=source, times=None
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_csv(HEADER, CELLS, with_cells(runtime_gpu="1,5")), "row 3, column runtime_gpu: '1,5'"),
        (as_csv(HEADER, with_cells(runtime_cpu="0")), "row 2, column runtime_cpu: '0'"),
        (as_csv(HEADER, with_cells(transfer="4.096")), "row 2, column transfer: '4.096'"),
        (as_csv(HEADER, with_cells(wgsize="-1")), "row 2, column wgsize: '-1'"),
        (as_csv(HEADER, with_cells(oracle="FPGA")), "row 2, column oracle: 'FPGA'"),
        (as_csv(HEADER, with_cells(src=" ")), "row 2, column src: the cell is empty"),
        (as_csv(HEADER, CELLS[1:]), "row 2 has 7 cells, but the header has 8"),
        (as_csv(HEADER, CELLS, CELLS)[:-20], "row 3 is not valid CSV"),
        (as_csv(HEADER[:-2]), "no column src, runtime_gpu"),
        (as_csv((*HEADER, "src")), "more than one column src"),
        (as_csv(HEADER), "no row below its header"),
        ("", "no column benchmark"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_table_is_refused(tmp_path: Path, text: str, message: str) -> None:
    with pytest.raises(IrgraphError, match=message):
        read_table(write(tmp_path / "t.csv", text))


def test_a_kernel_that_does_not_compile_is_named_and_left_out(tmp_path: Path) -> None:
    write(tmp_path / "real.h", "typedef float real;")
    newer = '#include "real.h"\nkernel void sum(global real *a) { *a = work_group_reduce_add(*a); }'
    broken = replace(ROW, benchmark="broken", source="kernel void k(global int *a) {\n*a = N; }")
    rows = [
        replace(ROW, source=newer, transfer=2**18 - 1, wgsize=2**20),
        replace(broken, number=3),
        replace(broken, number=4),
    ]
    notes: list[str] = []
    [(row, view)] = row_views(rows, tmp_path, notes.append)
    assert (row.number, view.facts) == (2, (0.5, 1.0))
    assert notes == [
        "left out broken (rows 3, 4): src:2:6: error: use of undeclared identifier 'N'"
    ]


def test_costs_and_scores_keep_ties() -> None:
    tie = replace(ROW, times={"cpu": 3.0, "gpu": 3.0})
    assert (costs(ROW), costs(tie)) == (pytest.approx((0, 2)), (0, 0))
    found = score([ROW, ROW, tie, tie], ["gpu", "cpu", "gpu", "cpu"])
    assert (found.accuracy, found.precision) == (0.75, {"cpu": 1.0, "gpu": 0.5})
    assert found.speed == pytest.approx(0.25**0.25)
    assert score([ROW], ["cpu"]).precision["gpu"] is None


def test_benchmarks_that_share_a_kernel_are_held_out_together() -> None:
    rows = [replace(ROW, benchmark=f"{n}{twin}", source=str(n)) for n in range(10) for twin in "ab"]
    assert held_out(rows, ["3a"], 1) == {"3a", "3b"}
    assert held_out(rows, [], 1) == held_out(rows[::-1], [], 1) == {"1a", "1b", "2a", "2b"}
    assert held_out(rows, [], 2) != held_out(rows, [], 1)
    assert held_out(rows[:2], [], 1) == set()
    with pytest.raises(IrgraphError, match="cannot hold out 3c"):
        held_out(rows, ["3c"], 1)
    with pytest.raises(IrgraphError, match="nothing is left"):
        held_out(rows[:2], ["0a"], 1)


def kernel(n: int) -> str:
    work = f"for (int j = 0; j < {n}00; j++) a[i] = sin(a[i]);" if n % 2 else f"a[i] += {n};"
    return f"kernel void k{n}(global float *a) {{\n  int i = get_global_id(0);\n  {work}\n}}"


def timings() -> list[tuple[object, ...]]:
    """The GPU wins only where a kernel loops and its data is large."""
    return [
        (f"b{n}", bits, 2**bits, 64, "", 4, 1 if n % 2 and bits > 20 else 16, kernel(n))
        for n in range(1, 9)
        for bits in (8, 30)
    ]


@pytest.fixture(scope="module")
def weights(tmp_path_factory: pytest.TempPathFactory) -> Path:
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("devices")
    table = write(folder / "t.csv", as_csv(HEADER, *timings()))
    train(table, folder / "w.onnx", Recipe(epochs=80, device="cpu"), ["b3", "b4"])
    return folder / "w.onnx"


def test_training_learns_from_the_kernel_and_its_size(weights: Path, capsys: Capture) -> None:
    assert load_model(weights, FEATURE_VERSION).provenance["held_out"] == ["b3", "b4"]
    evaluate(weights.with_name("t.csv"), weights, as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert [(row["benchmark"], row["pick"]) for row in result["rows"] if row["scored"]] == [
        ("b3", "cpu"), ("b3", "gpu"), ("b4", "cpu"), ("b4", "cpu"),
    ]  # fmt: skip
    assert result["policies"] == {
        "model": {"accuracy": 1, "precision": {"cpu": 1, "gpu": 1}, "speed": 1},
        "majority": {
            "accuracy": 0.75,
            "precision": {"cpu": 0.75, "gpu": None},
            "speed": pytest.approx(0.25**0.25),
        },
    }


def test_eval_prints_the_baselines(weights: Path, tmp_path: Path, capsys: Capture) -> None:
    for path in (tmp_path / "w.onnx", tmp_path / "w.text.onnx"):
        path.symlink_to(weights)
    rows = [*timings()[4:6], ("renamed", "", 256, 64, "GPU", 4, 16, kernel(1))]
    evaluate(write(tmp_path / "t.csv", as_csv(HEADER, *rows)), tmp_path / "w.onnx", False)
    out, err = capsys.readouterr()
    text = " ".join(out.split())
    assert "scored 2 of 3 rows" in text
    assert "| text view alone | 100.0% |" in text
    assert "| majority (cpu) | 50.0% | 50.0% | | 50.0% |" in text
    assert "| paper, AMD | 95.5% |" in text
    assert "oracle names the slower device in 1 of 3 rows, first in row 4" in err


def test_rows_without_times_get_a_pick(weights: Path, tmp_path: Path, capsys: Capture) -> None:
    text = as_csv(("benchmark", "transfer", "wgsize", "src"), ("[/new]", 2**30, 64, kernel(9)))
    evaluate(write(tmp_path / "new.csv", text), weights, as_json=False)
    assert "| 2 | [/new] | | gpu |" in " ".join(capsys.readouterr().out.split())


def test_no_weights_are_shipped(tmp_path: Path) -> None:
    with pytest.raises(IrgraphError, match=r"no weights are shipped.*irgraph train"):
        evaluate(tmp_path / "t.csv", None, as_json=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-o", "t.csv"), "would overwrite"),
        (("-o", "w.onnx", "--checkpoint", "gone/run.pt"), "there is no folder gone"),
        (("-o", "w.onnx", "--hold-out", "rough"), "cannot hold out rough"),
    ],
)
def test_training_refuses_bad_options(shell, options: Sequence[str], message: str) -> None:
    shell.write("t.csv", as_csv(HEADER, CELLS))
    done = shell.run("irgraph", "train", "--model", "devices", "t.csv", *options, status=1)
    assert done.stderr.startswith("irgraph: error: ")
    assert message in done.stderr
