"""The shipped ranker: its scores, both run times, the compile path, and the user's files."""

import hashlib
import json
import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from irgraph.legality.judging import analyse
from irgraph.models import clauses, weights
from irgraph.models.contraph.views import MOST_NODES
from irgraph.models.export import seal
from irgraph.models.weights import needs_torch
from irgraph.plan.candidates import loop_candidates
from irgraph.plan.machine import Machine, read_machine
from irgraph.plan.questions import about_threads
from irgraph.plan.ranker import load_ranker, load_weights, rank
from irgraph.plan.threads.choose import choose
from irgraph.plan.viewing import Viewer
from irgraph.support.errors import IrgraphError
from irgraph.training.ablations import IN_CHECKOUT
from irgraph.training.ranker.compiling import analyse_text
from irgraph.training.ranker.generated import Generated
from irgraph.training.ranker.generator.draft import HELD_OUT
from irgraph.training.ranker.generator.nests import generate

DATA = Path(__file__).parents[3] / "data"
LIGHT = "void f(int n, double *a) { for (int i = 0; i < n; i++) a[i] = a[i] / 3 + i; }\n"
COUNTING = "int f(int n, int *a) { int k = 0; for (int i = 0; i < n; i++) k += !a[i]; return k; }"
HEAVY = LIGHT.replace("/ 3", "/ 3 / 5 / 7 / 9 / 11 / 13")
CARRIED = "void f(int n, double *a) { for (int i = 1; i < n; i++) a[i] = a[i - 1] / 3; }\n"
NAMES = ("serial", "inner", "static", "dynamic")


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    """Nests from a seed that the data sets do not use."""
    source = Generated(tuple(generate(seed=77, count=50))).source
    return analyse_text(tmp_path_factory.mktemp("ranker") / "nests.c", source, ["-O2"])


def views_of(analysis, machine):
    viewer = Viewer(analysis.loops, analysis.module)
    return [viewer.view(about_threads(each), machine) for each in loop_candidates(analysis.loops)]


@pytest.fixture(scope="module")
def views(analysis):
    return views_of(analysis, Machine())


def test_scores_are_a_softmax_of_cosines_at_a_quarter():
    # On the unit sphere these distances are cosines of 0 and 1/2, so the odds are 1 to e squared.
    ranked = rank(("static", "dynamic"), (math.sqrt(2), 1), NAMES)
    assert [(each.plan, each.score) for each in ranked] == [("dynamic", 0.881), ("static", 0.119)]


@pytest.mark.parametrize("decliner", ["serial", "inner"])
def test_leaving_a_loop_serial_needs_a_clear_lead(decliner):
    assert rank((decliner, "static"), (0.9, 1.0), NAMES)[0].plan == "static"
    assert rank((decliner, "static"), (0.2, 1.2), NAMES)[0].plan == decliner


def test_a_tie_goes_to_the_first_candidate():
    assert rank(("static", "dynamic"), (1.0, 1.0 - 1e-7), NAMES)[0].plan == "static"


def test_a_plan_that_the_weights_never_saw_is_not_ranked():
    assert [each.plan for each in rank(("target", "static"), (0, 2), NAMES)] == ["static"]


def test_torch_and_onnx_agree(analysis, views):
    ways = ("onnx", "torch")
    by_onnx, by_torch = (np.concatenate(load_weights(None, way).distances(views)) for way in ways)
    assert by_onnx.std() > 0.1
    np.testing.assert_allclose(by_onnx, by_torch, atol=1e-4)
    rankers = (load_ranker(analysis.loops, analysis.module, inference=way) for way in ways)
    first, second = ([each.plans for each in choose(analysis.loops, it)] for it in rankers)
    assert first == second
    assert any(first)


def test_a_loop_is_ranked_the_same_alone_and_among_many(views):
    model = load_weights()
    alone = np.concatenate([model.distances([one])[0] for one in views])
    np.testing.assert_allclose(np.concatenate(model.distances(views)), alone, atol=1e-5)


@pytest.mark.parametrize("part", ["graph", "text", "facts"])
def test_each_input_counts(views, part):
    first = views[0]
    mixed = replace(first, **{part: getattr(views[-1], part)})
    same, other = load_weights().distances([first, mixed])
    assert other != pytest.approx(same, abs=1e-4)


def test_a_loop_beyond_the_node_limit_is_threaded(tmp_path):
    body = "".join(f"x = x / (b[i + {n}] + {n});" for n in range(200))
    (tmp_path / "long.c").write_text(
        "void f(int n, double *restrict a, double *b) {"
        f"for (int i = 0; i < n; i++) {{ double x = 1; {body} a[i] = x; }} }}"
    )
    long = analyse(tmp_path / "long.c", [])
    assert len(views_of(long, Machine())[0].graph.node_kind) > MOST_NODES
    assert choose(long.loops, load_ranker(long.loops, long.module))[0].decision == "parallel"


def test_two_rows_cannot_fill_a_large_machine(shell):
    shell.write(
        "rows.c",
        "double a[2][400000]; void f(void) { for (int i = 0; i < 2; i++)\n"
        "for (int j = 0; j < 400000; j++) a[i][j] = a[i][j] / 3 + j; }",
    )

    def ranking(cores):
        shell.write("machine.json", json.dumps({"cores": cores}))
        flags = ("-fml-parallelize", "-fml-machine=machine.json", "-fml-report=report.json")
        shell.run("pcc", "-O2", "-c", "rows.c", *flags)
        return shell.loops()[0]["ranking"]

    assert ranking(16)[0]["plan"] in ("inner", "static collapse(2)")
    assert ranking(2) != ranking(16)


def test_the_doctor_describes_this_machine(shell):
    path = shell.write("machine.json", shell.run("irgraph", "doctor", "--machine").stdout)
    assert read_machine(path).cores == int(shell.run("nproc", OMP_NUM_THREADS="").stdout)


@pytest.mark.parametrize(
    ("flag", "content", "message"),
    [
        ("-fml-machine", None, "cannot read the machine file"),
        ("-fml-machine", '{"cpus": 4}', "unknown field 'cpus'"),
        ("-fml-machine", '{"cores": 0}', "cores must be a positive"),
        ("-fml-machine", '{"version": 2}', "has version 2"),
        ("-fml-weights", None, "cannot read the weights"),
        ("-fml-weights", clauses.SHIPPED, "it is for another task"),
    ],
)
def test_a_bad_file_of_the_users_is_an_error(shell, flag, content, message):
    if content:
        shell.write("given", content.read_bytes() if isinstance(content, Path) else content)
    shell.write("f.c", HEAVY)
    done = shell.run("pcc", "-fml-parallelize", f"{flag}=given", "-c", "f.c", status=1)
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert not (shell.folder / "f.o").exists()


@pytest.mark.parametrize(
    ("source", "threaded", "ranked"),
    [(HEAVY, True, True), (LIGHT, True, False), (COUNTING, True, False), (CARRIED, False, False)],
)
def test_a_default_compile_imports_only_what_it_needs(
    tmp_path, monkeypatch, source, threaded, ranked
):
    (tmp_path / "f.c").write_text(source)
    monkeypatch.setenv("PCC_DEBUG", "1")  # lets the analysis process write to standard error
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pcc = [sys.executable, "-X", "importtime", "-m", "irgraph.driver", "-fml-parallelize"]
    done, _ = (
        subprocess.run([*pcc, "-c", "f.c", *report], cwd=tmp_path, capture_output=True, check=True)
        for report in ([], ["-fml-report=f.json"])  # a report loads MV-GNN
    )
    imported = {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}
    (loop,) = json.loads((tmp_path / "f.json").read_text())["loops"]
    assert b"irgraph.driver.build" in imported
    assert not {b"torch", b"networkx"} & imported
    assert (b"onnxruntime" in imported) == ranked
    assert (loop["decision"] == "parallel") == threaded
    assert (len(loop["ranking"]) >= 3) == threaded


@pytest.mark.parametrize("views", ["both", "graph", "text", "neither"])
def test_the_shipped_weights_come_from_the_committed_data(views):
    def digest(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()

    model = load_weights(None if views == "both" else IN_CHECKOUT / f"ranker.{views}.onnx")
    assert model.design.views == views
    assert sorted(model.provenance["data_sha256"]) == sorted(map(digest, DATA.glob("*.jsonl")))
    assert model.provenance["start_sha256"] == digest(clauses.SHIPPED)
    assert model.provenance["families"]
    assert not set(model.provenance["families"]) & set(HELD_OUT)


def flip_a_bit(data):
    return data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]


def of_another_version(data):
    model = onnx.load_from_string(data)
    onnx.helper.set_model_props(model, {weights.VERSION_KEY: "0.0"})
    return seal(model)


@pytest.mark.parametrize("inference", ["onnx", "torch"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (None, "cannot read the weights"),
        (lambda data: b"", "is damaged"),
        (lambda data: data[:-1000], "is damaged"),
        (flip_a_bit, "is damaged"),
        (of_another_version, r"feature version 0\.0"),
    ],
)
def test_bad_weights_are_refused(tmp_path, inference, spoil, message):
    path = tmp_path / "bad.onnx"
    if spoil:
        path.write_bytes(spoil(weights.SHIPPED.read_bytes()))
    with pytest.raises(IrgraphError, match=message):
        load_weights(path, inference)


def test_a_missing_training_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with (
        pytest.raises(IrgraphError, match=r"needs torch; install irgraph\[train\]"),
        needs_torch("x"),
    ):
        import torch  # noqa: F401
