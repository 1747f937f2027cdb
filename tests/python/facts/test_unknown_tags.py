"""A tag that Python does not know is refused, and never read as another one."""

import json
import pickle
import subprocess
import sys

import pytest
from irgraph._native import Module
from irgraph.facts.reading import read_verdicts
from irgraph.facts.sites import plugin_arguments, read_unit
from irgraph.facts.tags import UnknownTagError
from irgraph.legality.nests.syntax import read_trees
from irgraph.support import toolchain

SOURCE = """
long f(long n, long *a, long *b, int *at, long *counts) {
  long sum = 0, best = 0, where = 0;
  for (long i = 0; i < n; i++) a[i] = b[i] * 3;
  for (long i = 0; i < n; i++) sum += a[i];
  for (long i = 0; i < n; i++) if (a[i] > best) { best = a[i]; where = i; }
  for (long i = 1; i < n; i++) a[i] = a[i - 1];
  for (long i = 0; i < n; i++) counts[at[i] & 255] += 1;
  for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) a[at[i]] = a[at[i]] * 3 / (j + 1);
  for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) a[i * n + j] = b[j] * 3;
  return sum + where;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tags")
    (folder / "a.c").write_text(SOURCE)
    flags = ["-c", "-g", "-O2", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
    command = [toolchain.clang(), *flags, *plugin_arguments(folder / "sites.json"), "a.c"]
    subprocess.run(command, cwd=folder, check=True)
    records = Module((folder / "a.bc").read_bytes()).loop_verdicts(["f"], fp_reductions=False)
    (folder / "verdicts.json").write_text(json.dumps(records))
    return folder


def misspelt(text, tag):
    assert f'"{tag}"' in text
    return text.replace(f'"{tag}"', '"novel"')


@pytest.mark.parametrize(
    ("tag", "what"),
    [
        ("guarded", "status"),
        ("require", "step"),
        ("disjoint", "step"),
        ("reduction", "role"),
        ("extremum", "role"),
        ("le", "operator"),
        ("load", "operator"),
        ("signed", "kind"),
        (">", "comparison"),
        ("carried-dependence", "reason code"),
    ],
)
def test_verdicts(folder, tag, what):
    text = misspelt((folder / "verdicts.json").read_text(), tag)
    with pytest.raises(UnknownTagError, match=f"unknown {what} 'novel'"):
        read_verdicts(json.loads(text))


@pytest.mark.parametrize(("tag", "what"), [("body", "part"), ("add", "combiner"), ("for", "form")])
def test_sites(folder, tmp_path, tag, what):
    (tmp_path / "sites.json").write_text(misspelt((folder / "sites.json").read_text(), tag))
    with pytest.raises(UnknownTagError, match=f"unknown {what}"):
        read_unit(tmp_path / "sites.json")


@pytest.mark.parametrize(
    ("tag", "what"),
    [("for", "statement"), ("operation", "expression"), ("*", "operator"), ("=", "assignment")],
)
def test_nest_trees(folder, tag, what):
    tree = [site.tree for site in read_unit(folder / "sites.json").sites if site.tree][-1]
    with pytest.raises(UnknownTagError, match=f"unknown {what} 'novel'"):
        read_trees(json.loads(misspelt(json.dumps(tree), tag)))


def test_the_error_can_leave_a_forked_worker():
    error = UnknownTagError("step", "novel")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_json_is_read_without_the_extension_module(folder):
    script = (
        "import json, sys; from irgraph.facts.reading import read_verdicts; "
        "print(len(read_verdicts(json.load(sys.stdin))), 'irgraph._native' in sys.modules)"
    )
    records = (folder / "verdicts.json").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", script], input=records) == b"9 False\n"
