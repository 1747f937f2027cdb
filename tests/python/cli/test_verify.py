"""`irgraph verify` tests real threads, says so, and leaves the user's files alone."""

import os

import pytest
from irgraph.cli.app import app
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.tools import doctor
from irgraph.tools.project import folder_copy
from typer.testing import CliRunner

PROGRAM = """\
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static unsigned cells[1 << 20];
int main(int argc, char **argv) {
  const char *threads = getenv("OMP_NUM_THREADS");
  for (int i = 1; i < 1 << 20; i++)
    cells[i] = VALUE;
  printf("%u\\n", cells[999]);
  EXTRA;
}
"""


@pytest.fixture
def verify(shell):
    def run(*options, extra="", value="i % 1001 * i", status=0, before=(), **variables):
        shell.write("a.c", PROGRAM.replace("EXTRA", extra).replace("VALUE", value))
        command = ("irgraph", "verify", "a.c", "--threads", "3", "--no-races", *options)
        flags = ("--", "-fml-policy=heuristic")
        return shell.run(*before, *command, *flags, status=status, **variables).stdout

    return run


def test_loops_get_threads_on_one_core(verify):
    one_core = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    text = verify(before=one_core, OMP_THREAD_LIMIT="1", extra='fputs("no line end", stderr)')
    assert text.endswith("3 threads: same as clang's build; 1 loop ran on threads\nverified\n")


def test_a_program_without_threads_is_not_verified(verify):
    text = verify("--races", value="cells[i - 1] * 3 + i", status=1)
    assert "no loop ran on threads" in text and "verified" not in text


def test_the_program_reads_the_users_files_and_changes_none(shell, verify):
    shell.write("data/input.txt", "old")
    shell.write("../beside.txt", "old")
    (shell.folder / "link.txt").symlink_to(shell.write("../far.txt", "old"))
    extra = """
      const char *names[] = {"data/input.txt", "link.txt", argv[1]};
      for (int k = 0; k < 3; k++)
        if (getc(fopen(names[k], "r")) != 'o' || fputs("new", fopen(names[k], "w")) < 0) abort();
      fopen("result.txt", "w")"""
    text = verify("--arg", "../beside.txt", extra=extra)
    assert "note:" not in text and not (shell.folder / "result.txt").exists()
    assert {shell.read(it) for it in ("data/input.txt", "../beside.txt", "link.txt")} == {b"old"}


def test_it_runs_in_a_folder_on_request(shell, verify):
    verify("--run-in", ".", extra='fputs("new", fopen("result.txt", "w"))')
    assert shell.read("result.txt") == b"new"


@pytest.mark.parametrize(
    ("stream", "difference"),
    [("stderr", "on standard error, line 1 is '3'"), ('fopen("out", "w")', "the file out is not")],
)
def test_standard_error_and_files_are_compared(verify, stream, difference):
    assert difference in verify(extra=f"fputs(threads, {stream})", status=1)


def test_what_changes_anyway_or_is_ignored_is_not_compared(verify):
    extra = 'fprintf(fopen("log", "w"), "%d", getpid()); printf("took %s\\n", threads)'
    assert "note: the file log differs between two runs" in verify("--ignore", "^took", extra=extra)


def test_of_a_large_folder_only_what_is_named_is_copied(shell, monkeypatch):
    for name in ("in/a", "in/b", "other", "out/old"):
        shell.write(name, "")
    monkeypatch.chdir(shell.folder)
    monkeypatch.setattr(folder_copy, "MOST_FILES", 2)
    plan = folder_copy.plan_copy(["--input=in/a", "out/new", "x" * 5000, ""])
    copy = plan.make(shell.folder.with_name("copy"))
    assert not plan.is_whole
    assert {str(it.relative_to(copy)) for it in copy.rglob("*")} == {"in", "in/a", "out"}


def test_only_a_programs_own_openmp_needs_archer(shell, monkeypatch):
    def missing():
        raise IrgraphError("no Archer")

    monkeypatch.setattr(toolchain, "archer_environment", missing)
    monkeypatch.chdir(shell.folder)
    shell.write("a.c", PROGRAM.replace("EXTRA", "").replace("VALUE", "i"))
    command = ["verify", "a.c", "--threads", "2", "--", "-fml-policy=heuristic"]
    assert "no race found; 1 loop ran on threads" in CliRunner().invoke(app, command).stdout
    assert "no Archer" in str(CliRunner().invoke(app, [*command, "-fopenmp"]).exception)


def test_the_doctor_needs_no_openmp_library(monkeypatch):
    def cannot_link(*_):
        raise IrgraphError("cannot find -lomp")

    monkeypatch.setattr(doctor, "build_with_clang", cannot_link)
    done = CliRunner().invoke(app, ["doctor"])
    assert done.exit_code == 0 and "warning  OpenMP: cannot find -lomp" in done.stdout
