"""The weights that only `irgraph eval` reads are not installed, and eval finds them or says so."""

import json
import shutil
from pathlib import Path

import irgraph
import pytest
from irgraph.cli.app import app
from irgraph.training import ablations
from typer.testing import CliRunner

SOURCE = """void work(int n, double *restrict a) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = 2 * i;
}
"""
MANIFEST = """version = 1
[[program]]
name = "work"
sources = ["work.c"]
labels = { "work.c" = "work.c" }
run = false
"""
KEPT = ablations.IN_CHECKOUT


def scored(shell, model, *options):
    """The ablations' rows, and the notes."""
    suite = shell.write("suite/work.c", SOURCE).parent
    shell.write("suite/suite.toml", MANIFEST)
    command = ["eval", "--model", model, "--json", str(suite), *map(str, options)]
    done = CliRunner().invoke(app, command, catch_exceptions=False)
    result = json.loads(done.stdout)
    rows = result["sets"][0]["methods"] if model == "clauses" else result["groups"][0]["accuracy"]
    return [name for name in rows if name.endswith(" view")], done.stderr


def test_the_package_holds_none():
    installed = {path.name for path in Path(irgraph.__file__).parent.rglob("*.onnx")}
    kept = {path.name for path in KEPT.iterdir()}
    assert len(kept) == 7
    assert "ranker.onnx" in installed
    assert not kept & installed


@pytest.mark.parametrize(
    ("model", "file", "rows"),
    [
        ("clauses", "clauses.graph.onnx", ["graph view", "text view"]),
        ("mv-gnn", "node-view.onnx", ["node view", "structural view"]),
    ],
)
def test_eval_finds_them_or_says_what_it_lacks(shell, monkeypatch, model, file, rows):
    found, said = scored(shell, model)
    assert found == rows
    assert "note" not in said

    monkeypatch.setattr(ablations, "IN_CHECKOUT", shell.folder / "absent")
    found, said = scored(shell, model)
    assert found == []
    assert file in said
    assert "--ablations" in said

    shutil.copy(KEPT / file, shell.folder)
    found, said = scored(shell, model, "--ablations", shell.folder)
    assert found == rows[:1]
    assert f"{shell.folder} lacks" in said
