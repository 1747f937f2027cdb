"""A loop gets no threaded copy if facts show that it cannot pay, and keeps it otherwise.

A loop's line ends in a comment with its name and what becomes of it.
"""

import re
from dataclasses import replace

import pytest
from irgraph.compiler.choosing import choose_plans
from irgraph.facts.loops import Usage
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import parse_options
from irgraph.legality.judging import analyse
from irgraph.plan.plans import Reordered
from irgraph.plan.tuning import Tuned, loop_keys, write_tuning

from tests.toy_program import is_threaded

SOURCE = """\
#include <setjmp.h>
#include <stdlib.h>
#define STEP a[i] = a[i] * 0.5 + 1
void kernel(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // unknown-length parallel
}
static void always_short(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // constant-arguments small-bound
}
static void passes_on(double *a, int n) { always_short(a, 2 * n); }
static void once_long(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // one-unknown-argument parallel
}
static void escapes(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // address-taken parallel
}
void (*hook)(double *, int) = escapes;
void exported(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // other-files-may-call parallel
}
void callers(double *a, int n) {
  always_short(a, 3), passes_on(a, 50), once_long(a, 3), once_long(a, n);
  escapes(a, 3), exported(a, 3);
}

static int fixed = 100, sizes[2] = {10, 20}, resized = 100, verbose;
int public_size = 100;
void resize(int n) { resized = n; }
void globals(double *a, int n) {
  for (int i = 0; i < fixed; i++) STEP; // never-written-static small-bound
  for (int i = 0; i < sizes[1]; i++) STEP; // never-written-array small-bound
  for (int i = 0; i < resized; i++) STEP; // written-static parallel
  for (int i = 0; i < public_size; i++) STEP; // external-variable parallel
  if (verbose)
    for (int i = 0; i < n; i++) STEP; // unreachable small-bound
}

void ranges(double *a, int n, int m, unsigned char narrow) {
  int masked = n & 1023, wide = n & 0xFFFFFF;
  for (int i = 0; i < narrow; i++) STEP; // narrow-type small-bound
  for (int i = 0; i < masked; i++) STEP; // mask small-bound
  for (int i = 0; i < wide; i++) STEP; // wide-mask parallel
  for (int i = 0; i < (n & 1023); i++) STEP; // far-from-enough small-bound
  for (int i = 0; i < (n & 8191); i++) STEP; // nearly-enough parallel
  if (n > 500) {
    for (int i = 0; i < n; i++) STEP; // lower-bound parallel
    return;
  }
  if (m)
    a[0] = 0;
  for (int i = 0; i < n; i++) STEP; // dominating-test small-bound
  for (int i = 0; i < n; i++) // unknown-inner-loop parallel
    for (int j = 0; j < m; j++) a[(long)i * m + j] *= 2;
}

static int passes = 1;
void tested_last(double *a, int n) {
  for (long k = 0; k < 1000; k++) { // around-a-single-pass parallel
    int done = 0;
    do
      for (long i = k * n; i < k * n + n; i++) STEP;
    while (++done < passes);
  }
}

static double small[64], large[1 << 20], matrix[4096][64];
struct record { double head[16]; long count; double tail[4]; };
void arrays(double *restrict a, struct record *r, double (*rows)[64], int n, int k) {
  double *last = large + (1 << 20) - 1;
  for (int i = 0; i < n; i++) a[i] *= small[i]; // small-array small-bound
  for (int i = 0; i < n; i++) a[i] *= r->head[i]; // field small-bound
  for (int i = 0; i < n; i++) a[i] *= rows[k][i]; // row small-bound
  for (int i = 0; i < n; i++) a[i] *= large[i]; // large-array parallel
  for (int i = 0; i < n; i++) a[i] *= last[-i]; // backwards parallel
  for (int i = 0; i < n; i++) a[i] *= r->tail[i]; // last-field parallel
  for (int i = 0; i < n; i++) a[i] *= matrix[0][i]; // whole-matrix parallel
  for (int i = 0; i < n; i++) a[i] *= rows[0][i]; // all-rows parallel
  for (int i = 0; i < n; i++) a[i] *= small[i & 63]; // wrapping-subscript parallel
  for (int i = 0; i < n; i++) a[i] *= i < k ? small[i] : 2; // conditional-subscript parallel
}
union cell { double reals[1]; long integers[1]; };
void one_element(double *restrict a, union cell *cells, int n, int k) {
  for (int i = 0; i < n; i++) a[i] *= cells[k].reals[i]; // open-ended-union parallel
}
void fill(int i, double x) { small[i] = large[i] = matrix[i][i] = x; }

static void covered(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // under-long-loop caller-threaded
}
static void between(double *a, int n) { covered(a, n); }
static void under_unknown(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // caller-may-have-one-trip parallel
}
static void under_serial(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // caller-is-serial parallel
}
static void also_alone(double *a, int n) {
  for (int i = 0; i < n; i++) STEP; // also-called-outside parallel
}
static void under_guard(double *a, double *b, int n) {
  for (int i = 0; i < n; i++) a[i] = b[i] + 1; // callers-guard-may-fail parallel
}
void outer(double *a, double *b, int n, int count) {
  for (long k = 0; k < 1000; k++) under_guard(a + k * n, b + k * n, n); // guarded parallel
  for (long k = 0; k < 1000; k++) between(a + k * n, n); // covering-loop parallel
  for (long k = 0; k < count; k++) under_unknown(a + k * n, n);
  for (long k = 0; k < 1000; k++) under_serial(a, n), rand();
  for (long k = 0; k < 1000; k++) also_alone(a + k * n, n);
  also_alone(a, n);
}

static void prepare(double *a) {
  for (int i = 0; i < 50000; i++) STEP; // called-once set-up-code
}
static void prepare_again(double *a) {
  for (int i = 0; i < 50000; i++) STEP; // after-setjmp parallel
}
static void step(double *a) {
  for (int i = 0; i < 50000; i++) STEP; // called-often parallel
}
static void two_entries(double *a, int n) {
  if (n) goto middle;
again:
  for (int i = 0; i < 50000; i++) STEP; // irreducible-cycle parallel
middle:
  if (rand()) goto again;
}
static void jumps_back(double *a) {
  jmp_buf start;
  setjmp(start);
  prepare_again(a);
  if (rand()) longjmp(start, 1);
}
int main(int argc, char **argv) {
  double *a = (double *)argv;
  prepare(a), two_entries(a, argc), jumps_back(a);
  for (int i = 0; i < 5000000; i++) STEP; // once-but-long parallel
  while (rand()) step(a);
}
"""
CASES = {
    found[1]: (number, found[2])
    for number, line in enumerate(SOURCE.splitlines(), 1)
    if (found := re.search(r"// (\S+) (\S+)$", line))
}
PRODUCT = """\
static void product(int n, double c[restrict n][n], double a[restrict n][n], double b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
void f(void *c, void *a, void *b) { product(SIZE, c, a, b); }
"""


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    source = tmp_path_factory.mktemp("payoff") / "loops.c"
    source.write_text(SOURCE)
    return analyse(source, ["-O2"])


def by_line(analysis, *flags, pinned=None, loops=None):
    options, job = parse_options(flags), Job(("clang", "-O2"))
    loops = loops or analysis.loops
    choices = choose_plans(analysis.unit, loops, None, options, pinned or {}, job, None)
    return {choice.loop.site.line: choice for choice in choices}


@pytest.fixture(scope="module")
def usual(analysis):
    return by_line(analysis)


@pytest.mark.parametrize("case", CASES)
def test_only_facts_take_a_copy_away(usual, case):
    line, expected = CASES[case]
    assert (usual[line].declined or usual[line].decision) == expected


@pytest.mark.parametrize("case", ["small-array", "called-once", "under-long-loop"])
def test_the_user_a_profile_and_tuning_keep_their_say(analysis, usual, case):
    line, _ = CASES[case]
    profiled = [replace(loop, usage=Usage(1000, 1e6, 0.5)) for loop in analysis.loops]
    assert by_line(analysis, "-fml-policy=all")[line].decision == "parallel"
    assert by_line(analysis, loops=profiled)[line].decision == "parallel"
    tuned = by_line(analysis, pinned={usual[line].loop.site.id: "guided"})
    assert tuned[line].plans[0].text == "guided"


def test_a_tuned_plan_reaches_a_file_that_has_no_other_candidate(shell):
    source = shell.write("a.c", "float a[9]; void f(int n) { for (int i = 0; i < n; i++) a[i]++; }")
    shell.run("pcc", "-O2", "-fml-parallelize", "-c", "a.c", "-o", "plain.o")
    (key,) = loop_keys(analyse(source, ["-O2"]).unit.sites).values()
    write_tuning(shell.folder / "pcc-tuning.json", {key: Tuned("guided", "a.c", "f", 1)})
    shell.run("pcc", "-O2", "-fml-parallelize", "-c", "a.c")
    assert [is_threaded(shell, name) for name in ("plain.o", "a.o")] == [False, True]


@pytest.mark.parametrize(("size", "is_reordered"), [(6, False), (600, True)])
def test_a_nest_that_its_callers_keep_small_gets_no_new_order(tmp_path, size, is_reordered):
    source = tmp_path / "product.c"
    source.write_text(PRODUCT)
    choices = by_line(analyse(source, ["-O2", f"-DSIZE={size}"]))
    assert bool(choices[2].find(Reordered)) == is_reordered
    assert any(choice.changes_code for choice in choices.values()) == is_reordered
