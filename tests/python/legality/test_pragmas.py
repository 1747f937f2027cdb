"""What a pragma in front of a loop means to pcc."""

import pytest

from tests.objects import assert_same_but_for_record
from tests.toy_program import THREAD

PROGRAM = """\
#include <stdio.h>
int rand(void);
double other(int i);
static inline double drawn(void) {{ return rand(); }}
double a[999], table[9];
int place[999], counter;
void kernel(double *out, const int *index, int n) {{
  double t, sum = 0;
{pragma}
  {loop}
  a[0] += sum;
}}
int main(void) {{
  for (int i = 0; i < 999; i++) place[i] = i * 7 % 999;
  kernel(a, place, 999);
  for (int i = 0; i < 999; i++) printf("%a\\n", a[i]);
}}
"""
OTHER = "extern int counter;\ndouble other(int i) { return i * 0.3 + counter; }\n"
OVERRULED = "loop kept serial despite '#pragma pcc independent'"
EACH = "for (int i = 0; i < n; i++) "
CALLING = EACH + "{ t = other(i); out[index[i]] = t * t; }"
PRODUCT = """\
void product(double (*restrict c)[500], double (*a)[500], double (*b)[500]) {{
{0}
  for (int i = 0; i < 500; i++)
{1}
    for (int j = 0; j < 500; j++)
{2}
      for (int k = 0; k < 500; k++)
        c[i][j] += a[i][k] * b[k][j];
}}
"""

HINTED = """\
static inline float row(float *x, int k) {{
  float s = 0;
#pragma {0}
  for (int j = 0; j < k; j++)
    {1};
  return s;
}}
void rows(float *restrict out, float (*x)[1003], int n, int k) {{
  if (k > 20) return;
  for (int i = 0; i < n; i++)
    out[i] = row(x[i], k);
}}
"""


def first_loop(shell, pragma, loop):
    """Also checks that the program prints what clang's does."""
    shell.write("main.c", PROGRAM.format(pragma=pragma, loop=loop))
    shell.write("other.c", OTHER)
    shell.run("clang", "-c", "other.c")  # so that the link cannot see into it either
    shell.run("clang", "main.c", "other.o", "-o", "plain")
    done = shell.run("pcc", *THREAD, "-fml-report=report.json", "-w", "main.c", "other.o")
    assert shell.run("./a.out", OMP_NUM_THREADS="3").stdout == shell.run("./plain").stdout
    found = shell.loops()[0]
    is_overruled = pragma == "#pragma pcc independent" and found["decision"] == "serial"
    assert (OVERRULED in done.stderr) if is_overruled else (done.stderr == "")
    return found


@pytest.mark.parametrize(
    ("pragma", "loop"),
    [
        ("#pragma pcc independent", CALLING),
        ("#pragma pcc \\\r\nindependent  // says the caller", CALLING),
        ('_Pragma("pcc independent")\n#pragma unroll 2', EACH + "out[index[i]] += other(i);"),
    ],
)
def test_a_promise_settles_what_analysis_cannot_tell(shell, pragma, loop):
    found = first_loop(shell, pragma, loop)
    assert (found["verdict"], found["decision"]) == ("unknown", "parallel")


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = 1; i < n; i++) out[i] = out[i - 1] + other(i);",
        EACH + "sum += other(i);",
        EACH + "table[0] += other(i); sum = table[0];",
        EACH + "{ sum = sum * 0.5 + other(i); out[i] = sum; }",
        EACH + 'printf("%d\\n", i);',
        EACH + "out[i] = drawn();",
        "for (counter = 0; counter < n; counter++) out[counter] = other(0);",
    ],
)
def test_a_promise_does_not_overrule_what_analysis_shows(shell, loop):
    found = first_loop(shell, "#pragma pcc independent", loop)
    assert found["decision"] == "serial" or found["ordered"]


@pytest.mark.parametrize(
    "pragma",
    [
        "#pragma clang loop vectorize(assume_safety)",
        "#pragma GCC ivdep",
        "#pragma ivdep",
        "#pragma omp simd",
        "#pragma pcc independent\nsum = 1;",
        "#pragma pcc independent\nif (n)",
        "#pragma pcc independent if(n < 9)",
    ],
)
def test_promises_about_vectors_or_other_statements_say_nothing_of_threads(shell, pragma):
    assert first_loop(shell, pragma, CALLING)["decision"] == "serial"


def test_a_promise_alone_wakes_the_planner_and_adds_no_warning(shell):
    source = PROGRAM.format(pragma="#pragma pcc independent", loop=CALLING)
    shell.write("kernel.c", source[: source.index("int main")].replace("static ", ""))
    command = (
        "pcc",
        "-fml-parallelize",
        "-fml-policy=heuristic",
        "-Wall",
        "-Werror",
        "-c",
        "kernel.c",
    )
    shell.run(*command)
    assert b"__pcc_fork" in shell.read("kernel.o")
    assert "on the source's promise, not on proof" in shell.run(*command, "-Rpass=ml").stderr


def test_an_overruled_promise_is_explained_once_and_is_no_warning(shell):
    loop = EACH + "out[i] = drawn();"
    shell.write("main.c", PROGRAM.format(pragma="#pragma pcc independent", loop=loop))
    command = ("pcc", "-fml-parallelize", "-Werror", "-c", "main.c")
    said = shell.run(*command).stderr
    assert f"main.c:10:3: {OVERRULED}: the library's 'rand' may keep state" in said
    assert "main.c:10:40: note: 'drawn()' leads to it" in said
    assert shell.run(*command, "-Rpass-missed=ml").stderr.count("[stateful-call]") == 1


@pytest.mark.parametrize("level", range(3))
def test_a_marked_loop_and_those_inside_keep_their_order(shell, level):
    pragmas = ["#pragma pcc serial" if place == level else "" for place in range(3)]
    shell.write("product.c", PRODUCT.format(*pragmas))
    shell.run(
        "pcc", *THREAD, "-O2", "-Wall", "-Werror", "-fml-report=report.json", "-c", "product.c"
    )
    loops = shell.loops()
    assert not any(loop["transformations"] for loop in loops)
    if level:
        assert [loop["decision"] for loop in loops] == ["parallel", "nested", "nested"]
    else:
        assert [loop["reason"]["code"] for loop in loops] == ["opted-out"] * 3


def test_a_loop_that_may_not_be_vectorised_is_not(shell):
    shell.write("product.c", PRODUCT.format("", "#pragma clang loop vectorize(disable)", ""))
    assembly = shell.run("pcc", *THREAD, "-O2", "-fno-slp-vectorize", "-S", "product.c", "-o", "-")
    assert "__pcc_fork" in assembly.stdout
    assert "mulpd" not in assembly.stdout


@pytest.mark.parametrize(
    "body",
    [
        "#pragma pcc \\\nser\\\nial\n" + EACH + "a[i] = i;",
        "#pragma pcc serial\nwhile (*a) [&](auto v) { " + EACH + "a[i] = v; }(0);",
    ],
)
def test_an_opt_out_holds_over_continued_lines_and_in_lambdas(shell, body):
    shell.write("kernel.cpp", f"void f(int *a, int n) {{\n{body}\n}}\n")
    shell.run("pcc++", *THREAD, "-fml-report=report.json", "-c", "kernel.cpp")
    assert {loop["reason"]["code"] for loop in shell.loops()} == {"opted-out"}


@pytest.mark.parametrize(
    ("hint", "flag"),
    [
        ("clang loop vectorize(enable)", "-g"),
        ("clang loop vectorize_width(4)", "-flto=thin"),
        ("omp simd reduction(+: s)", "-fopenmp-simd"),
    ],
)
def test_a_sum_that_a_hint_lets_clang_reorder_keeps_clangs_code(shell, hint, flag):
    shell.write("rows.c", HINTED.format(hint, "s += x[j]"))
    arguments = ("-O2", flag, "-c", "rows.c")
    shell.run("clang", *arguments, "-o", "plain.o")
    assert "the vector hint on the sum at rows.c:" in shell.run("pcc", *THREAD, *arguments).stderr
    assert_same_but_for_record(shell, "rows.o", "plain.o")
    assert shell.run("pcc", *THREAD, "-fml-fp-reductions", *arguments).stderr == ""


def test_a_hint_on_a_loop_with_no_sum_keeps_the_threads(shell):
    shell.write("rows.c", HINTED.format("clang loop vectorize(enable)", "x[j] += 1"))
    assert shell.run("pcc", *THREAD, "-O2", "-c", "rows.c").stderr == ""
    assert b"__pcc_fork" in shell.read("rows.o")
