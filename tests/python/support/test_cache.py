"""What a build leaves for later commands, and that a bad cache costs only time."""

import sys

import pytest
from irgraph.support import cache

from tests.toy_program import KERNEL

# pcc, with legality out of order.
FORGETFUL_PCC = """\
import irgraph.driver.main as main, irgraph._native as native
native.Module.loop_verdicts = None
main.pcc()
"""
EXPLAIN = (
    "-O2",
    "-fml-parallelize",
    "-c",
    "kernel.c",
    "-o",
    "/dev/null",
    "-fml-report=report.json",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PCC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_report_after_a_build_judges_and_compiles_nothing(shell):
    shell.write("kernel.c", KERNEL)
    assert "without threads" in shell.run(sys.executable, "-c", FORGETFUL_PCC, *EXPLAIN).stderr
    shell.run("pcc", "-O2", "-fml-parallelize", "-Wall", "-MD", "-c", "kernel.c")
    log = shell.run(sys.executable, "-c", FORGETFUL_PCC, *EXPLAIN, PCC_DEBUG="1", TMPDIR=".").stderr
    assert ": plan " in log
    assert ": compile " not in log
    assert shell.loops()[0]["decision"] == "parallel"


def test_an_edit_or_a_flag_gets_a_verdict_of_its_own(shell):
    def decision(statement, *flags):
        shell.write("kernel.c", f"float f(float *a, int n) {{ {statement}; }}")
        shell.run("pcc", *EXPLAIN, *flags)
        return shell.loops()[0]["decision"]

    loop = "float s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; return s"
    assert decision(loop, "-fml-fp-reductions") == "parallel"
    assert decision(loop) == "serial"
    assert decision(loop.replace("s +=", "s *= s +"), "-fml-fp-reductions") == "serial"


@pytest.mark.parametrize("damage", [lambda it: it[:-1], lambda it: b"", lambda it: it[::-1]])
def test_a_damaged_entry_is_a_miss(folder, damage):
    cache.store(key := cache.key_of(b"a"), b"data")
    assert cache.load(key) == b"data"
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load(key) is None


def test_keys_that_share_a_file_never_get_each_others_data(folder, monkeypatch):
    monkeypatch.setattr(cache, "_SLOTS", 1)
    first, second = cache.key_of(b"a", b"b"), cache.key_of(b"ab")
    cache.store(first, b"first")
    cache.store(second, b"second")
    assert (cache.load(first), cache.load(second)) == (None, b"second")
    assert len(list(folder.iterdir())) == 1


@pytest.mark.parametrize("name", ["", "/dev/full/cache", "shared"])
def test_a_folder_that_cannot_be_used_keeps_nothing(folder, monkeypatch, name):
    folder.mkdir()
    folder.chmod(0o770)
    monkeypatch.setenv("PCC_CACHE_DIR", str(folder) if name == "shared" else name)
    cache.store(key := cache.key_of(b"a"), b"data")
    assert cache.load(key) is None
