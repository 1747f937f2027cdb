"""Files that users stored with release 81521c5 open whole. tests/formats has one of each kind."""

import json
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from irgraph.cli.app import app
from irgraph.models import clauses
from irgraph.models.mvgnn.inference import load_runner
from irgraph.models.mvgnn.samples import collate
from irgraph.models.transformer.shape import Shape, Task
from irgraph.plan.machine import Machine, read_machine
from irgraph.plan.tuning import Tuned, read_tuning
from irgraph.report.records import read_report
from irgraph.training.clauses import dataset as clause_data
from irgraph.training.clauses.suite import read_cases
from irgraph.training.devices import kernels
from irgraph.training.devices.table import read_table
from irgraph.training.mvgnn import dataset as mvgnn_data
from irgraph.training.mvgnn.suite import Marks, Program, read_suite
from irgraph.training.ranker import dataset as ranker_data
from irgraph.training.ranker.prepared import prepare
from irgraph.training.source import dataset as source_data
from irgraph.training.source.presets import PRESETS
from typer.testing import CliRunner

STORED = Path(__file__).parents[2] / "formats"


def stored_json(name):
    return json.loads((STORED / name).read_bytes())


def holds(found, stored):
    """Whether every stored value is in `found`, which may have gained fields since."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


def copy(shell, *names):
    for name in names:
        (shutil.copytree if (STORED / name).is_dir() else shutil.copy)(
            STORED / name, shell.folder / name
        )


def compiled(shell, *flags):
    """The loops of sweep.c. A file that is ignored would get a note."""
    copy(shell, "sweep.c")
    done = shell.run(
        "pcc", "-O2", "-c", "-fml-parallelize", "-fml-report=report.json", *flags, "sweep.c"
    )
    assert done.stderr == ""
    return shell.loops()


def test_a_profile(shell):
    seen = [loop["profile"] for loop in compiled(shell, f"-fml-profile-use={STORED / 'runs'}")]
    assert [each["iterations"] for each in seen] == [2_000_000, 99]
    assert holds(seen, [loop["profile"] for loop in stored_json("report.json")["loops"]])


def test_a_tuning_file(shell):
    tuned = read_tuning(STORED / "pcc-tuning.json")
    assert list(tuned.values()) == [Tuned("guided", "sweep.c", "main", 5)]
    copy(shell, "pcc-tuning.json")
    # The heuristic alone would take the static schedule.
    assert "schedule(guided)" in compiled(shell, "-fml-policy=heuristic")[0]["pragma"]


def test_a_machine_file():
    assert read_machine(STORED / "machine.json") == Machine(2, 32 << 10, 512 << 10, 32 << 20)


def test_a_report():
    records = read_report(STORED / "report.json")
    assert [(it.line, it.decision) for it in records] == [(5, "parallel"), (7, "serial")]
    assert holds(list(map(asdict, records)), stored_json("report.json")["loops"])


@pytest.mark.parametrize(
    ("name", "options"),
    [("perfograph.json", ()), ("peg.json", ("--kind", "peg", "--profile", STORED / "runs"))],
)
def test_a_graph(shell, name, options):
    """Only other programs read these, so the same command must still write the same graph."""
    copy(shell, "sweep.c")
    text = shell.run("irgraph", "graph", "sweep.c", "--loop", "7", *options).stdout
    assert holds(json.loads(text.replace(str(shell.folder), "/tmp/formats")), stored_json(name))


def test_a_placeholder_map(shell):
    done = shell.run("irgraph", "tokenize", STORED / "hidden.c", "--restore", STORED / "names.json")
    assert done.stdout.split() == (STORED / "sweep.c").read_text().split()


def test_a_suite_for_mv_gnn():
    marked, listed = Marks(frozenset({5})), Marks(frozenset({5}), frozenset({5, 7}))
    assert read_suite(STORED) == [
        Program("marked", ("sweep.c",), ("-O1", "-lm"), ("small",), True, {"sweep.c": marked}),
        Program("listed", ("sweep.c",), (), (), False, {"sweep.c": listed}),
    ]


def test_a_suite_for_clauses(shell):
    copy(shell, "sweep.c", "sweep.c.json")
    cases = read_cases(shell.folder, pytest.fail)
    assert [case.sample.clauses for case in cases] == [{"private"}, {"none"}]


def test_version_2_of_the_rankers_data_set():
    header, row = map(json.loads, (STORED / "ranker.jsonl").read_bytes().splitlines())
    (sample,) = ranker_data.read_samples(STORED / "ranker.jsonl")
    assert header["version"] == 2 and holds(asdict(sample), row)
    assert list(sample.nests[-1].rivals[0].tiling) == [9437184, 2, 4, 1024, 5, 0, 1, 0]
    # Training leaves out a nest whose plans are no longer those that were timed.
    assert len(list(prepare(sample, sample.nests))) == 10


def test_a_data_set_of_clauses():
    samples = clause_data.read_samples(STORED / "clauses.npz")
    assert [(it.family, "+".join(sorted(it.clauses)), len(it.text)) for it in samples] == [
        *(("triangles", "firstprivate", 575), ("triangles", "firstprivate", 516)),
        *(("triangles", "none", 217), ("triangles", "none", 169)),
        *(("other_files", "private", 111), ("fill", "firstprivate+private", 293)),
    ]
    assert [len(graph.node_kind) for graph in samples[0].graphs] == [141, 139, 129]
    with np.load(STORED / "clauses.npz") as arrays:
        for name in (it.removesuffix(".sizes") for it in arrays if it.endswith(".sizes")):
            parts = [getattr(graph, name) for sample in samples for graph in sample.graphs]
            assert np.array_equal(np.concatenate(parts, axis=-1), arrays[name])


def test_a_data_set_and_weights_of_mv_gnn():
    data = mvgnn_data.read_data(STORED / "mv-gnn.npz")
    loops = data.loops
    assert (len(loops), loops.parallel.sum(), loops.profiled.sum()) == (27, 19, 13)
    groups = {"feature": loops.features, "context": data.contexts}
    with np.load(STORED / "mv-gnn.npz") as arrays:
        for name in set(arrays) - {"header"}:
            group, _, key = name.partition(".")
            assert np.array_equal(groups[group][key] if key else getattr(loops, name), arrays[name])
    batch = collate([{name: it[row] for name, it in loops.features.items()} for row in (0, 26)])
    parallel, _ = load_runner("onnx", STORED / "structural-view.onnx")(batch)
    assert list(parallel) == pytest.approx([0.50727, 0.51928], abs=1e-4)


@pytest.mark.parametrize(
    ("task", "count", "ids"),
    [(Task.LANGUAGE, 1, 131), (Task.CLAUSES, 1, 33), (Task.MPI, 2, 462), (Task.DIRECTIVES, 1, 80)],
)
def test_a_data_set_of_source(task, count, ids):
    data = source_data.read_examples(STORED / "source.npz", task)
    assert (len(data.examples), sum(len(each.ids) for each in data.examples)) == (count, ids)
    assert (len(data.vocabulary), data.provenance["sources"]) == (713, ["marked"])
    with np.load(STORED / "source.npz") as arrays:
        for name in ("ids", "tag_positions", "places", "chosen", "answer", "size"):
            column = np.concatenate([getattr(each, name) for each in data.examples])
            assert np.array_equal(column, arrays[f"{task}.{name}"])


def test_a_table_of_device_timings():
    rows = read_table(STORED / "timings.csv")
    assert [(it.benchmark, it.dataset, it.transfer, it.wgsize, it.oracle) for it in rows] == [
        ("scale", "small", 4096, 64, "cpu"),
        ("root", "large", 8388608, 256, "gpu"),
    ]
    assert rows[1].times == {"cpu": 9.5, "gpu": 1.25} and rows[0].source.endswith("*= 2;\n}")


def test_the_rankers_weights(shell):
    ranking = compiled(shell, f"-fml-weights={STORED / 'ranker.onnx'}")[0]["ranking"]
    scores = {"guided": 0.549, "cyclic": 0.234, "dynamic": 0.111, "static": 0.105}
    assert {it["plan"]: it["score"] for it in ranking[:4]} == pytest.approx(scores, abs=0.005)


def test_the_feature_versions_of_the_same_networks_other_tasks():
    assert clauses.FEATURE_VERSION == "2.1.1.clauses1"
    assert kernels.FEATURE_VERSION == "2.1.1.devices1"


def test_a_source_models_weights(shell):
    options = ("--line", "5", "--tokens", "6", "--weights", STORED / "monocoder.onnx")
    done = shell.run("irgraph", "complete", STORED / "sweep.c", *options)
    assert done.stdout.split() == [";", "static", "double", "num]", "="]


def test_a_checkpoint(shell, monkeypatch):
    """The loss of the second epoch depends on the weights and on the optimiser's state."""
    pytest.importorskip("torch")
    monkeypatch.setitem(PRESETS, "tiny", replace(PRESETS["tiny"], shape=Shape(8, 1, 2, 1, 256)))
    monkeypatch.setattr("irgraph.training.source.fit.to_onnx", lambda *_: b"")  # it is slow
    monkeypatch.chdir(shell.folder)
    copy(shell, "source.npz", "monocoder.checkpoint")
    command = "train source.npz --model monocoder --preset tiny -o new.onnx --epochs 2 --steps 4"
    options = ["--checkpoint", "monocoder.checkpoint", "--device", "cpu"]
    done = CliRunner().invoke(app, [*command.split(), *options], catch_exceptions=False)
    ((epoch, loss),) = re.findall(r"epoch (\d) of 2: loss (\S+)", done.stdout)
    assert (epoch, float(loss)) == ("2", pytest.approx(6.3480, abs=1e-3))
