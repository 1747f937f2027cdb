"""MV-GNN's labels, suites and data sets, and its three commands in a row."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import torch
from irgraph._native import Module
from irgraph.cli.app import app
from irgraph.legality.judging import analyse
from irgraph.models.mvgnn.inference import read_provenance
from irgraph.profile.reading import read_profile
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.training.ablations import IN_CHECKOUT
from irgraph.training.mvgnn.compiled import profile_generated
from irgraph.training.mvgnn.dataset import read_data
from irgraph.training.mvgnn.generator.programs import HELD_OUT, SUPPORT, VALIDATION, generate
from irgraph.training.mvgnn.labels import Labeller, Truth
from irgraph.training.mvgnn.pragmas import marked_lines
from irgraph.training.mvgnn.scores import calibration_error
from irgraph.training.mvgnn.sources import Originals, label_loops
from irgraph.training.mvgnn.suite import read_suite
from irgraph.training.mvgnn.variants import SHIPPED, WITH_PROFILE
from typer.testing import CliRunner

SERIAL = """\
#include <stdio.h>
double a[50][50], b[50][50];
void sweep(int n) {
  for (int t = 0; t < 4; t++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        a[i][j] = a[i][j] * 0.5 + b[i][j];
}
void unused(int n) {
  for (int i = 1; i < n; i++) a[i][0] = a[i - 1][0] + 1;
}
int main(int argc, char **argv) {
  sweep(argc == 2 ? 50 : 0);
  for (int i = 0; i < 50; i++) printf("%g", a[i][i]);
}
"""
TWIN = "// moved down\n\n" + SERIAL.replace(
    "    for (int i", "#pragma omp parallel for\nfor (int i"
)
MANIFEST = """\
version = 1
[[program]]
name = "sweep"
sources = ["sweep.c"]
arguments = ["large"]
labels = { "sweep.c" = "twin.c" }
"""


def irgraph(command, *arguments):
    words = [command, "--model", "mv-gnn", *map(str, arguments)]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def suite(tmp_path):
    for name, text in {"sweep.c": SERIAL, "twin.c": TWIN, "suite.toml": MANIFEST}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "theirs").mkdir()
    (folder / "theirs" / "twin.c").write_text(TWIN)
    (folder / "theirs" / "broken.c").write_text("for (")
    printed = irgraph("corpus", folder / "data.npz", "--nests", 40, "--sources", folder / "theirs")
    assert "1 of 2 files have no loop to learn from" in printed
    return folder / "data.npz"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("#pragma omp parallel for\nfor (;;)\nfor (;;) x;", {2}),
        ("#pragma omp target teams \\\n distribute collapse(2)\nfor (;;)\nfor (;;) x;", {3, 4}),
        ("#pragma omp parallel\nfor (;;) x;\n#pragma omp simd\nfor (;;) x;", set()),
        ("/*\n#pragma omp for\n*/ for (;;) x;", set()),
        ("while (p) if (p) x; else {\n#pragma omp task\nx; }\nfor (;;) x;", {1}),
        ("for (;;) {\nfor (;;)\n#pragma omp task\nx;\n#pragma omp taskwait\n}", {2}),
    ],
)
def test_directives_mark_loops(text, lines):
    assert marked_lines(text.encode(), text.encode()) == lines


def test_a_suite_is_scored_against_its_twin(suite):
    result = json.loads(irgraph("eval", suite, "--json"))
    loops = {loop["line"]: loop for loop in result["loops"]}
    assert [line for line in loops if loops[line]["parallel"]] == [5]
    assert [line for line in loops if loops[line]["decided"]] == [4, 5]
    assert [line for line in loops if not loops[line]["profiled"]] == [10]
    for method in ("MV-GNN", "static variant", "analysis", "profile rule"):
        assert [line for line in loops if loops[line]["methods"][method]] == [5, 6]
    every, decided = result["groups"]
    assert (every["accuracy"]["MV-GNN"], every["accuracy"]["majority class"]) == (0.8, 0.8)
    assert (decided["accuracy"]["MV-GNN"], decided["accuracy"]["majority class"]) == (1, 0.5)


def test_json_labels_choose_the_loops(suite):
    listed = {"a": {"loop line": "4", "pragma type": "NULL"}}
    listed["b"] = {"loop line": "6", "pragma type": "parallel for"}
    (suite / "labels.json").write_text(json.dumps(listed))
    (suite / "suite.toml").write_text(MANIFEST.replace("twin.c", "labels.json") + "run = false")
    rows = [line.replace(" ", "") for line in irgraph("eval", suite).splitlines()]
    assert {"|loops|2|2|", "|analysis|100.0%|100.0%|", "|runbytheprofile|0|0|"} <= set(rows)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "format version 2"),
        ("[[program]]", "[[program", "is not a suite"),
        ("arguments", "argumnts", "unknown field 'argumnts'"),
        ('["large"]', '"large"', "not a list of strings"),
        ('name = "sweep"', "", "the field 'name' is missing"),
        ('"twin.c"', '"gone.c"', "cannot read .*gone.c"),
        ('{ "sweep.c"', '{ "twin.c"', "is not a source of sweep"),
    ],
)
def test_a_bad_suite_is_refused(suite, old, new, message):
    (suite / "suite.toml").write_text(MANIFEST.replace(old, new))
    with pytest.raises(IrgraphError, match=message):
        read_suite(suite)


def test_a_program_that_fails_is_not_scored(suite):
    (suite / "sweep.c").write_text('#include <stdio.h>\nint main() { perror("why"); return 3; }')
    with pytest.raises(IrgraphError, match="status 3:\nwhy"):
        irgraph("eval", suite)


def test_generated_programs_repeat_and_stay_in_bounds(tmp_path):
    program = generate("bounds", 150)
    assert program == generate("bounds", 150) != generate("other", 150)
    (tmp_path / "loops.c").write_text(program.source)
    checks = ["-fsanitize=address,array-bounds", "-fno-sanitize-recover=all"]
    words = [*checks, "-w", f"-I{SUPPORT.parent}", "loops.c", SUPPORT, "-lm"]
    subprocess.run([toolchain.clang(), *words], cwd=tmp_path, check=True)
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    subprocess.run([tmp_path / "a.out", "1"], input=b"", env=environment, check=True)


def test_labels_follow_the_profile(tmp_path):
    loop = "for (int i = 0; i < 20; i++) {"
    cases = {
        f"{loop}\na[i] = b[i];": Truth(True, "do-all"),
        f"{loop} // stencil\na[i] = b[i + 1];": Truth(True, "stencil"),
        f"{loop}\nw[0] += // update +\nb[i];": Truth(True, "reduction"),
        f"{loop}\nw[0] = b[i];\na[i] = w[0];": Truth(True, "do-all"),
        f"{loop}\nw[0] += // update +\nb[i];\na[i] = w[0];": Truth(False, None),
        f"{loop}\na[i] += // update +\nw[0];\nw[0] = b[i];": Truth(False, None),
        f"{loop}\na[i] = a[i + 1];": Truth(False, None),
        f"{loop} // pipeline\na[i + 1] = a[i];": Truth(False, "pipeline"),
        f"{loop}\na[clash[i]] = b[i];": Truth(False, None),
        f"{loop} // ordered\nif (b[i] > 1) break;": Truth(False, None),
    }
    source = (
        '#include "support.h"\ndouble a[21], b[21], w[1];\nint main(int argc, char **argv) {\n'
        "start(argv[1]); fill_double(a, 21); fill_double(b, 21); int *clash = colliding(20);\n"
        + "".join(f"{case} }}\n" for case in cases)
        + "}\n"
    )
    made = profile_generated(tmp_path, source, "-O0")
    seen = read_profile(made.all_runs, Module(made.bitcode.read_bytes())).loops.values()
    labeller = Labeller(made.source.name, source)
    labels = [labeller.label(one) for one in sorted(seen, key=lambda one: one.position.line)]
    assert dict(zip(cases, labels, strict=True)) == cases


def test_copies_of_a_test_set_are_left_out(suite):
    analysis = analyse(suite / "twin.c", [])
    labels = [truth.parallel for _, truth in label_loops(analysis, Originals.read([]))]
    assert labels == [False, True, True, False, False]
    (suite / "twin.c").unlink()
    assert not list(label_loops(analysis, Originals.read([suite])))


def test_calibration_error_weighs_each_bin():
    probabilities = np.array([0.95, 0.95, 0.95, 0.05])
    assert calibration_error(probabilities, np.array([1, 1, 0, 0], bool)) == pytest.approx(0.225)


def test_train_then_eval_scores_only_unseen_families(data, tmp_path, monkeypatch):
    # An export takes seconds, so the other variants' weights are the shipped ones.
    shutil.copytree(SHIPPED, tmp_path / "w")
    shutil.copytree(IN_CHECKOUT, tmp_path / "w", dirs_exist_ok=True)
    monkeypatch.setattr("irgraph.training.mvgnn.train.VARIANTS", [WITH_PROFILE])
    irgraph("train", data, "-o", tmp_path / "w", "--epochs", 1, "--hold-out", "theirs")
    groups = json.loads(irgraph("eval", data, "--weights", tmp_path / "w", "--json"))["groups"]
    loops = read_data(data).loops
    provenance = read_provenance(WITH_PROFILE.path(tmp_path / "w"))
    assert set(provenance["calibrated_on"]) == VALIDATION & set(loops.family)
    assert set(provenance["families"]) == set(loops.family) - VALIDATION - HELD_OUT - {"theirs"}
    assert groups[-1]["name"] == "theirs"
    held_out = np.isin(loops.family, [*HELD_OUT, "theirs"])
    assert sum(group["loops"] for group in groups) == held_out.sum()


def test_commands_name_what_is_wrong(data, tmp_path):
    cut = tmp_path / "cut.npz"
    cut.write_bytes(data.read_bytes()[:-100])
    cases = {
        ("eval", cut): "is not a data set",
        ("eval", tmp_path / "gone"): "cannot read the data set",
        ("eval", tmp_path): "cannot read .*suite.toml",
        ("train", data, "-o", cut): "must be a directory",
        ("train", data, "-o", tmp_path, "--hold-out", "ours"): "no family 'ours'",
        ("corpus", cut, "--build-only"): "--build-only does not apply",
    }
    if not torch.cuda.is_available():
        cases["train", data, "-o", tmp_path, "--device", "cuda"] = "finds no CUDA device"
    for arguments, message in cases.items():
        with pytest.raises(IrgraphError, match=message):
            irgraph(*arguments)
