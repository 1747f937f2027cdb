"""What is read from source without compiling it: directives, trees, windows, clauses and scopes."""

import pytest
from irgraph.tools.suggest import screening, xsbt
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.findings import Findings, LoopFinding
from irgraph.tools.suggest.frameworks import without, written_directives
from irgraph.tools.suggest.openmp.advice import corrected, pragmas
from irgraph.tools.suggest.openmp.clauses import Clauses, clauses_of
from irgraph.tools.suggest.openmp.facts import facts_of
from irgraph.tools.suggest.suggestion import Framework, Suggestion, inserted
from irgraph.tools.suggest.windows import LONGEST, windows

MIXED = b"""\
#include <tbb/tbb.h>
#include <sycl/sycl.hpp>
void f(int n) {
  MPI_Bcast(&n, 1, MPI_INT,
            0, MPI_COMM_WORLD);
  int kept = MPI_Barrier(MPI_COMM_WORLD);
#pragma omp parallel for
  for (int i = 0; i < n; i++) g(i);
  scale<<<1, n>>>(n);
  q.memcpy(a, b, n);
  clFinish(queue);
  tbb::parallel_sort(a, a + n);
}
"""


def test_each_frameworks_directives_are_found_and_taken_out():
    document = Document(MIXED)
    found = written_directives(document)
    assert [it.framework for it in found] == ["mpi", "openmp", "cuda", "sycl", "opencl", "tbb"]
    text, lines = without(document, found)
    assert lines == [4, 5, 6, 6, 6, 6]
    assert text.splitlines()[3:] == [MIXED.splitlines()[at] for at in (5, 7, 12)]


def test_inserted_lines_take_the_files_form():
    text = b"\xef\xbb\xbfvoid f() {\r\n\tg();\r\n}"
    added = inserted(text, [Suggestion(3, Framework.MPI, b"h();")])
    assert added == b"\xef\xbb\xbfvoid f() {\r\n\tg();\r\n\th();\r\n}"


def test_the_tree_nests_as_the_code_does():
    outline = Document(b"void f() { for (;;) if (g(x)) a[0] = 1; return; }").outline
    assert " ".join(tag for _, tag in xsbt.tags(outline, outline.functions[0])) == (
        "<block> <for> <statement/> <statement/> <if> <call/> <subscript/> <assignment/>"
        " <statement/> </if> </for> <return/> <statement/> </block>"
    )


def test_a_long_function_is_covered_by_windows_cut_between_statements():
    document = Document(b"void f() {\n" + b"if (x) {\n a = b + c;\n d = e;\n}\n" * 200 + b"}\n")
    found = list(windows(document))
    assert len(found) > 3 and all(it.end - it.start <= LONGEST for it in found)
    assert {document.outline.words[it.start] for it in found[1:]} == {b"if"}
    assert [at for it in found for at in it.places] == document.outline.places(found[0].function)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a[i] = b[i];", ""),
        ("{ t = b[i]; a[i] = t * t; }", "private(t)"),
        ("{ double t = b[i]; a[i] = t; }", ""),
        ("for (j = 0; j < n; j++) s += a[j];", "private(j) reduction(+: s)"),
        ("{ s = 0; for (int j = 0; j < n; j++) s += a[j]; b[i] = s; }", "private(s)"),
        ("{ for (int j = 0; j < 3; j++) v[j] = i; a[i] = v[1]; }", "private(v)"),
        ("s = (s + a[i]) - b[i] * 2;", "reduction(+: s)"),
        ("{ p = a[i] * p; if (a[i]) ++c; }", "reduction(*: p) reduction(+: c)"),
        ("if (a[i] > m) m = a[i];", "reduction(max: m)"),
        ("if (m > a[i]) { m = a[i]; }", "reduction(min: m)"),
        ("m = m > a[i] ? m : a[i];", "reduction(max: m)"),
        ("m = a[i] < m ? a[i] : m;", "reduction(min: m)"),
        ("m = std::fmin(m, a[i]);", "reduction(min: m)"),
        ("ok = ok && a[i] + 1;", "reduction(&&: ok)"),
        ("s = s * 2 + a[i];", ""),
        ("s = a[i] - s;", ""),
        ("{ s += a[i]; b[i] = s; }", ""),
        ("{ s += a[i]; s *= 2; }", ""),
        ("{ a[i] = last; last = b[i]; }", ""),
        ("if (a[i]) found = 1;", ""),
        ("{ *p = a[i]; b[i] = *p; }", ""),
    ],
)
def test_a_loops_text_shows_its_clauses(body, expected):
    facts = facts_of(Document(f"for (i = 0; i < n; i++) {body}".encode()), 0)
    assert facts.needed.text().decode().strip() == expected


def test_analysis_corrects_a_guess():
    loop = Document(b"for (i = 0; i < n; i++) { int k = i; t = a[k]; s += t; }")
    guess = clauses_of(b"private(i, k, n, s, ghost) reduction(*: t, s, a)")
    assert corrected(guess, facts_of(loop, 0)).text() == b" private(i, t) reduction(+: s)"


def test_a_pragmas_clauses_are_read_as_the_paper_counts_them():
    found = clauses_of(b"#pragma omp for firstprivate(a,b) lastprivate(c) reduction(max:m,v[0:n])")
    assert found == Clauses((b"a", b"b", b"c"), ((b"m", b"max"), (b"v", b"max")))


SCOPES = Document(b"""\
void f(float *a, int n) {
  { int gone = from_header; }
  for (int i = 1; i < n; i++)
    a[i] = a[i - 1];
  int later;
}
""")


@pytest.mark.parametrize(
    ("line", "framework", "directive", "fits"),
    [
        (3, "cuda", b"cudaFree(a);", True),
        (3, "cuda", b"cudaFree(from_header);", True),
        (3, "cuda", b"cudaFree(gone);", False),
        (3, "cuda", b"cudaFree(later);", False),
        (3, "cuda", b"cudaFree(invented);", False),
        (3, "cuda", b"cudaFree(a;", False),
        (4, "cuda", b"cudaFree(a);", False),
        (3, "openmp", b"#pragma omp parallel for schedule(static) private(n)", True),
        (3, "openmp", b"#pragma omp parallel for private(gone)", False),
        (5, "openmp", b"#pragma omp parallel for", False),
    ],
)
def test_the_screen_drops_what_cannot_stand_there(line, framework, directive, fits):
    assert screening.fits(SCOPES, Suggestion(line, Framework(framework), directive)) is fits


@pytest.mark.parametrize(("verdict", "count"), [("unknown", 1), ("dependent", 0), ("proved", 0)])
def test_a_guess_stands_only_where_analysis_has_no_answer(verdict, count):
    guess = Suggestion(3, Framework.OPENMP, b"#pragma omp for", 0.5)
    found = list(pragmas(SCOPES, [guess], Findings([LoopFinding(3, 3, verdict, "serial")])))
    assert [it.directive for it in found] == [b"#pragma omp parallel for"] * count


@pytest.mark.parametrize(
    ("body", "count"),
    [("if (a) break;", 0), ("if (a) return;", 0), ("while (a) break;", 1)],
)
def test_no_guess_threads_a_loop_that_is_left_early(body, count):
    document = Document(f"void f() {{\nfor (int i = 0; i < 9; i++) {{ {body} }}\n}}".encode())
    guess = Suggestion(2, Framework.OPENMP, b"#pragma omp parallel for", 0.5)
    assert len(list(pragmas(document, [guess], Findings()))) == count
