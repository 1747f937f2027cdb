"""The commands on a whole project, which has no compile_commands.json."""

import os
import re
import tomllib
from pathlib import Path

import irgraph
import pytest
from irgraph.cli.app import app
from irgraph.invocation import options
from irgraph.support import journal
from irgraph.tools.project.folder_copy import FolderCopy
from typer.testing import CliRunner

FILES = {
    "main.c": """\
#include <stdio.h>
double cost(int), out[4000];
int main(void) {
  for (int i = 0; i < 4000; i++)
    out[i] = cost(i);
  fprintf(fopen("result.txt", "w"), "%a", out[99]);
}
""",
    "the lib/cost.c": """\
#include "steps.h"
double cost(int i) {
  double x = i;
  for (int k = 0; k < STEPS; k++)
    x = x * 0.5 + 1 / (x + FIRST);
  return x;
}
""",
    "the lib/steps.h": "#define STEPS 500\n",
    "Makefile": """\
program: main.o libcost.a
\t$(CC) -o '$(CURDIR)/program' main.o -L. -lcost
main.o: main.c
\t$(CC) -O2 -c main.c
libcost.a: the\\ lib/cost.c
\tcd 'the lib' && $(CC) -O2 -DFIRST=2 -c cost.c && ar rcs ../libcost.a cost.o
""",
    "result.txt": "old",
}
THREADED = "main.c:4:3 in main: unknown, parallel"


@pytest.fixture
def project(shell):
    for name, text in FILES.items():
        shell.write(name, text)
    shell.run("make", "CC=pcc -fml-parallelize")
    return shell


def state(shell):
    return {path: path.stat().st_mtime_ns for path in shell.folder.rglob("*")}


def test_a_make_build_is_shown_as_linked_and_follows_edits(project):
    said = project.run("irgraph", "explain", "-p", ".").stdout
    assert THREADED in said and "the lib/cost.c:4:3" in said
    project.write("the lib/steps.h", "#error edited\n")
    assert "edited" in project.run("irgraph", "explain").stderr
    project.write("main.c", "\n" + FILES["main.c"])
    said = project.run("irgraph", "explain", "main.c", "-p", ".").stdout
    assert THREADED.replace(":4:", ":5:") in said and "cost.c" not in said


def test_no_link_is_promised_after_the_link(shell):
    shell.write("a.c", "int f(int), s;\nint main() { for (int i = 0; i < 12; i++) s = f(s); }")
    shell.write("b.c", "int f(int i) { return i; }")
    shell.run("pcc", "-O2", "-fml-parallelize", "-c", "a.c", "b.c")
    assert "the link may still" in shell.run("irgraph", "explain").stdout
    shell.run("pcc", "-fml-parallelize", "a.o", "b.o")
    assert "the link may still" not in shell.run("irgraph", "explain").stdout


def test_several_files_are_one_program(shell):
    for name, text in FILES.items():
        shell.write(name, text)
    files = ("main.c", "the lib/cost.c", "--", "-O2", "-DFIRST=2")
    assert THREADED in shell.run("irgraph", "explain", *files).stdout
    assert "--in-place" in shell.run("irgraph", "annotate", *files, status=1).stderr
    assert "cost.c: 0 loops annotated" in shell.run("irgraph", "annotate", "--diff", *files).stderr
    assert "knows of no build" in shell.run("irgraph", "explain", "-p", ".", status=1).stderr


@pytest.mark.parametrize("build", [("-p", "."), ("--build", "make")], ids=["replayed", "command"])
def test_verify_makes_both_builds_and_changes_nothing(project, build):
    before, quick = state(project), ("--threads", "2", "--no-races")
    run = f"'{project.folder}/program'; echo $OMP_NUM_THREADS >> result.txt"
    said = project.run("irgraph", "verify", *build, "--run", run, *quick, status=1).stdout
    assert "the file result.txt is not the same; 1 loop ran on threads" in said
    assert state(project) == before


def test_tune_needs_no_build_that_recompiles(shell):
    shell.write("a.c", FILES["main.c"].replace("cost(i)", "i / 3.").replace("4000", "4000000"))
    shell.run("make", "a", "CC=pcc -fml-parallelize")
    build = ("--build", "make a", "--run", "./a", "--dry-run")
    assert "tuning will take about" in shell.run("irgraph", "tune", *build).stdout


def test_verify_builds_nothing_outside_its_copy(shell):
    shell.write("a.c", "int main(void) {}")
    outside = shell.folder.with_name("outside")
    build = ("--build", f"$CC a.c -o '{outside}'", "--run", "true")
    assert "builds in a copy" in shell.run("irgraph", "verify", *build, status=1).stderr
    assert not outside.exists()


def test_a_copy_names_itself_in_each_spelling():
    copy = FolderCopy({}, is_whole=True, moved=[Path("/a b")])
    moved, others = rb'-I@/a b/x "@/a b" @/a\ b @/a$ b/y', rb"/z/a b /a bc ${z}/a b"
    assert copy.relocated(moved.replace(b"@", b"") + b" " + others, Path("/r")) == (
        moved.replace(b"@", b"/r") + b" " + others
    )


def test_the_journal_forgets_folders_that_are_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("PCC_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("gone", "kept"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        journal.write("a.o", [name], prunes=False)
    (tmp_path / "gone").rmdir()
    journal.write("b.o", ["new"], prunes=True)
    assert sorted(fields for *_, fields in journal.read(str(tmp_path))) == [["kept"], ["new"]]


def test_the_journal_is_private_in_a_cache_that_is_not(shell):
    shell.write("a.c", "int a;")
    script = "umask 0; mkdir -p cache/builds; chmod 755 cache; pcc -fml-parallelize -c a.c"
    shell.run("sh", "-ec", script, PCC_CACHE_DIR=str(shell.folder / "cache"))
    root = shell.folder / "cache/builds"
    assert [it.stat().st_mode & 0o777 for it in (root, *root.rglob("*.command"))] == [0o700, 0o600]


def test_an_ignored_toolchain_file_is_noticed(shell):
    shell.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)")
    toolchain = Path(shell.run("irgraph", "cmake-dir").stdout.strip(), "pcc-toolchain.cmake")
    shell.run("cmake", "-B", "old")
    for folder in ("old", "new"):
        shell.run("cmake", "-B", folder, "--toolchain", os.fspath(toolchain))
        said = shell.run("irgraph", "explain", "-p", folder, status=1).stderr
        assert ("has ignored pcc's toolchain file" in said) == (folder == "old")


def test_fortran_gets_a_note(shell):
    shell.write("a.f90", "end\n")
    said = shell.run("pcc", "-fml-parallelize", "-###", "-c", "a.f90", status=None).stderr
    assert "a.f90 is Fortran, and gets no threads" in said
    assert "is Fortran" in shell.run("irgraph", "explain", "a.f90", status=1).stderr


def test_help_and_versions_follow_clangs(shell):
    def added(*flags):
        ours, clangs = (shell.run(name, *flags).stdout for name in ("pcc", "clang"))
        assert ours.startswith(clangs)
        return ours.removeprefix(clangs)

    assert added("--version") == f"pcc {irgraph.VERSION}\n"
    listed = set(re.findall(r"-f[\w-]+", added("--help")))
    assert {flag.partition("=")[0] for flag in (*options._SETTINGS, *options._PATHS)} <= listed
    assert added("-Xlinker", "--version") == ""
    package = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert package["version"] == irgraph.VERSION
    assert CliRunner().invoke(app, ["--version"]).stdout == f"irgraph {irgraph.VERSION}\n"
