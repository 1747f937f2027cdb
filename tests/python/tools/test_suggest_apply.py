"""`irgraph suggest --apply` writes only what is proved or asked for, and what a trial bears out."""

import shutil
from pathlib import Path

import pytest
from irgraph.cli.app import app
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.checking import splits_work
from irgraph.tools.suggest.suggestion import Framework, Suggestion
from typer.testing import CliRunner

needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="MPI is not installed")
MAIN = """\
#include <stdio.h>
int main(int argc, char **argv) {
  %s
  long part = 0, total;
  %s
  return 0;
}
"""
RANKS = "int rank, size;"
SHARE = "for (int i = rank; i < 99; i += size)\n    part += i;\n  "
WHOLE = "for (int i = 0; i < 99; i++)\n    part += i;\n  "
PRINT = 'if (rank == 0)\n    printf("%ld\\n", part);'
GUESSES = [
    Suggestion(5, Framework.CUDA, b"cudaFree();", 0.9),
    Suggestion(5, Framework.MPI, b"MPI_Init();", 0.9),
    Suggestion(5, Framework.OPENMP, b"#pragma omp flush", 0.9),
]


def apply(shell, monkeypatch, guesses, *options):
    """With `guesses` in the models' place."""
    monkeypatch.setattr("irgraph.tools.suggest.suggesting.suggest", lambda *_: guesses)
    command = ["suggest", str(shell.folder / "a.c"), "--apply", *options]
    return CliRunner().invoke(app, command, catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ("", []),
        ("--framework openmp", []),
        ("--min-score 0", [Framework.OPENMP]),
        ("--framework cuda", [Framework.CUDA]),
        ("--framework mpi --framework openmp --min-score 0.5", [Framework.MPI, Framework.OPENMP]),
        ("--framework mpi --min-score 0.95", []),
    ],
)
def test_a_guess_is_written_only_on_request(shell, monkeypatch, options, written):
    shell.write("a.c", MAIN % (f"{RANKS} void cudaFree(void), MPI_Init(void);", SHARE))
    apply(shell, monkeypatch, GUESSES, *options.split(), "--", "-fml-policy=heuristic")
    assert [each.framework for each in GUESSES if each.directive in shell.read("a.c")] == written


def test_a_proved_pragma_is_written_unasked(shell):
    shell.write("a.c", "void f(int *a, int n) {\n  for (int i = 0; i < n; i++)\n    a[i] = i;\n}\n")
    shell.run("irgraph", "suggest", "a.c", "--apply", "--", "-fml-policy=heuristic")
    assert b"#pragma omp parallel for" in shell.read("a.c")


@pytest.mark.parametrize(
    ("variables", "work", "splits"),
    [
        (RANKS, SHARE, True),
        ("int rank = 0, size = 1;", SHARE, True),
        (RANKS, "int n = 96 / size; for (int i = 0; i < n; i++) part += i;" + PRINT, True),
        (RANKS, "for (int i = 0; i < 9; i++) if (i % size == rank) part += i;", True),
        (RANKS, 'if (rank == 0) part = 4; else printf("%ld", part);', True),
        ("", "MPI_Bcast(&part, 1, MPI_LONG, 0, MPI_COMM_WORLD);", True),
        ("", WHOLE, False),
        (RANKS, WHOLE + PRINT, False),
        (RANKS, WHOLE + 'printf("%d of %d: %ld", rank, size, part);', False),
        (RANKS, "if (size < 2 || argc < 2) return 1; if (rank != 0) return 0;" + WHOLE, False),
        ("int rank = 1;", "for (int i = 0; i < rank; i++) part += i;", False),
        ("int id = 0, size = argc;", "for (int i = id; i < size; i++) part += i;", False),
    ],
)
def test_a_program_splits_its_work_if_the_ranks_do_different_things(variables, work, splits):
    assert splits_work(Path("a.c"), (MAIN % (variables, work)).encode()) is splits


def test_a_serial_program_gets_no_mpi_call(shell):
    before = shell.write("a.c", MAIN % (RANKS, WHOLE + PRINT)).read_bytes()
    done = shell.run("irgraph", "suggest", "a.c", "--framework", "mpi", "--apply")
    assert "does not split its work" in done.stderr
    assert shell.read("a.c") == before


@needs_mpi
def test_nothing_is_written_if_the_output_depends_on_the_ranks(shell):
    before = shell.write("a.c", MAIN % (RANKS, SHARE + 'printf("%ld\\n", part);')).read_bytes()
    options = ("--framework", "mpi", "--apply", "--run", "--time-limit", "60")
    assert "output differs" in shell.run("irgraph", "suggest", "a.c", *options, status=1).stderr
    assert shell.read("a.c") == before


@needs_mpi
def test_a_pragma_is_written_only_if_the_output_stays(shell, monkeypatch):
    before = shell.write("a.c", MAIN % ("", 'puts("once");')).read_bytes()
    options = ("--min-score", "0", "--run", "--time-limit", "60")
    twice, once = (
        Suggestion(5, Framework.OPENMP, b"#pragma omp parallel num_threads(%d)" % count, 0.5)
        for count in (2, 1)
    )
    with pytest.raises(IrgraphError, match="output differs"):
        apply(shell, monkeypatch, [twice], *options)
    assert shell.read("a.c") == before
    apply(shell, monkeypatch, [once], *options)
    assert once.directive in shell.read("a.c")
