"""Suggestions land in live code, hold together, and claim no proof that they lack."""

import shutil
from pathlib import Path

import pytest
from irgraph.tools.suggest import libclang, screening
from irgraph.tools.suggest.checking import first_error, together
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.findings import Findings, LoopFinding, analyse
from irgraph.tools.suggest.mpi import rules
from irgraph.tools.suggest.mpi.filling import fill
from irgraph.tools.suggest.mpi.needs import Call
from irgraph.tools.suggest.mpi.trial import trial
from irgraph.tools.suggest.openmp.advice import pragmas
from irgraph.tools.suggest.suggestion import Framework, Suggestion, inserted

ALL = ["-fml-policy=all"]
FILL = b"void fill(double *a, int n) {\n%bfor (int i = 0; i < n; i++) a[i] = i;\n}\n"
SUM = b"""\
#include <stdio.h>
int main(int argc, char **argv) {
  int rank, size;
  long part = 0, total;
%b  for (int i = rank; i < 1000; i += size)
    part += i;
  if (rank == 0)
    printf("%%ld", total);
%b  return 0;
}
"""
MPI = ("irgraph", "suggest", "a.c", "--framework", "mpi")


def filled(text):
    return fill(Path("a.c"), text, [], rules.predict(Document(text, cxx=False)))


@pytest.mark.parametrize("before", [b"", b"/* first */ "])
def test_nothing_is_proved_that_would_change_a_line_number(tmp_path, before):
    found = analyse(tmp_path / "a.c", FILL % before + b"int line = __LINE__;\n", ALL)
    assert found.loops[0].verdict == "proved" and not found.pragmas


def test_a_proof_is_not_written_into_a_comment():
    proof = Suggestion(3, Framework.OPENMP, b"#pragma omp parallel for")
    assert not list(pragmas(Document(FILL % b"/* a\n/* b */ "), [], Findings(pragmas=[proof])))


@pytest.mark.parametrize(("line", "kept"), [(4, False), (5, False), (7, True)])
def test_a_proof_must_hold_with_the_new_calls(tmp_path, line, kept):
    text = b"""void ask(int *);
void f(int *a) {
  int step = 0;
  for (int i = 0; i < 1000; i++) {
    a[i + step] = a[i] + 1;
  }
}
"""
    findings = analyse(tmp_path / "a.c", text, ALL)
    (proof,) = findings.pragmas
    call = Suggestion(line, Framework.MPI, b"ask(&step);" if line < 7 else b"ask(0);", 0.5)
    found, _ = together(tmp_path / "a.c", text, ALL, [call, proof], findings)
    assert call in found and (proof in found) is kept


@pytest.mark.parametrize(
    ("first", "last"),
    [
        (b"/* a\n\n\n b */\n", b"/* x\n */"),
        (b"#if 0\n int n = 1;\n n++;\n#endif\n", b""),
        (b"// a \\\n\n\n", b"// b \\\n c\n"),
    ],
)
def test_calls_land_in_live_code(first, last):
    text = SUM % (first, last)
    result = inserted(text, filled(text))
    dead = result.partition(b"#if 0")[2].partition(b"#endif")[0]
    assert sum(it.text == b"MPI_COMM_WORLD" for it in Document(result).tokens) == 3
    assert {b"MPI_Init", b"MPI_Finalize"} <= Document(result).names and b"MPI" not in dead


def test_no_call_outscores_what_it_needs():
    scores = {b"Init": 0.2, b"Comm_rank": 0.3, b"Comm_size": 0.3, b"Reduce": 1, b"Finalize": 0.1}
    calls = [Call(5, b"MPI_" + name, score) for name, score in scores.items()]
    found = fill(Path("a.c"), SUM % (b"", b""), [], calls)
    assert [it.score for it in found] == [0.99] * 6


def test_a_send_scores_as_its_receive():
    text = b"int main() {\nint rank, x;\nif (rank == 0) {\nx = 4;\n} else if (rank == 1) {\n"
    text += b"return x;\n}\n}\n"
    found = fill(Path("a.c"), text, [], [Call(5, b"MPI_Send", 0.9), Call(6, b"MPI_Recv", 0.4)])
    assert [it.score for it in found] == [0.4] * 3


def test_no_call_comes_without_init(shell):
    shell.write("a.c", (SUM % (b"", b"")).replace(b";\n", b"; ", 2).replace(b"{\n", b"{ "))
    assert shell.run(*MPI).stdout == ""


def test_a_header_alone_is_not_proved(shell):
    before = shell.write("a.c", SUM % (b"", b"")).read_bytes()
    assert "0 added" in shell.run(*MPI, "--min-score", "1", "--apply").stderr
    assert shell.read("a.c") == before


REGION = Document(b"""\
void f(int *a, int n) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++)
      a[i] = 0;
    for (int i = 0; i < n; i++)
      if (a[i]) break;
    for (int i = 0; i < n; i++)
      for (int j = 1; j < n; j++)
        a[j] = a[j - 1];
  }
}
""")


@pytest.mark.parametrize(
    ("line", "framework", "directive", "fits"),
    [
        (5, "cuda", b"cudaFree(a);", False),
        (4, "cuda", b"cudaFree(a);", True),
        (5, "openmp", b"#pragma omp barrier", False),
        (6, "openmp", b"#pragma omp barrier", False),
        (12, "openmp", b"#pragma omp barrier", True),
        (12, "openmp", b"#pragma omp single", False),
    ],
)
def test_a_guess_keeps_pragmas_with_their_statements(line, framework, directive, fits):
    assert screening.fits(REGION, Suggestion(line, Framework(framework), directive)) is fits


@pytest.mark.parametrize(
    ("line", "clause", "count"), [(7, b"", 0), (9, b" collapse(2)", 0), (9, b"", 1)]
)
def test_a_guess_in_a_region_threads_no_loop_that_forbids_it(line, clause, count):
    guess = Suggestion(line, Framework.OPENMP, b"#pragma omp for" + clause, 0.5)
    findings = Findings([LoopFinding(10, 7, "dependent", "serial")])
    assert len(list(pragmas(REGION, [guess], findings))) == count


def test_a_header_may_be_c_or_cxx():
    assert not first_error(Path("a.h"), b"template <class T> T f();", [])
    assert not first_error(Path("a.h"), b"int class;", [])
    assert first_error(Path("a.h"), b"int (;", [])


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_a_trial_builds_in_the_builds_folder(shell):
    shell.write("build/include/a.h", "#error found\n")
    flags = [f"-working-directory={shell.folder / 'build'}", "-Iinclude"]
    assert "#error found" in trial(shell.folder / "a.c", b"#include <a.h>\n", flags).build_error


def test_a_file_that_crashes_the_parser_is_an_error(shell):
    before = shell.write("a.c", SUM % (b"int deep = " + b"!" * 200_000 + b"1;\n", b"")).read_bytes()
    assert "irgraph: error: " in shell.run(*MPI, "--apply", status=1).stderr
    assert shell.read("a.c") == before


def test_a_clause_on_which_clang_hangs_is_an_error(monkeypatch):
    monkeypatch.setattr("irgraph.tools.suggest.checking._LIMIT_S", 1)
    text = b"void f() {\n#pragma omp scan init_complete\n}\n"
    assert first_error(Path("a.c"), text, [])
    assert not libclang.errors(libclang.parse(Path("a.c"), text, ["-fopenmp"]))
