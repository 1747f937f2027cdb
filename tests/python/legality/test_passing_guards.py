"""A guard passes where the iterations are independent, and PCC_STATS names the check that fails."""

import pytest

from tests.conftest import Shell
from tests.pcc_stats import failed_checks, read_sites

PROGRAM = """\
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
#define CASE(c) case c: out[i] = in[i + c]; break;
enum { N = 40, M = 6 };
typedef struct { int width; double *cells; } Side;
typedef struct { double *grids[2]; int rows, width, sweeps; } Box;
double pool[4 * N * M], first[N], second[N];
int least = 2, most = M;

APART void by_pointer(double *w, int n, int mode, const Side *x, const Side *y) {
  for (int i = 0; i < n; i++) // bound and base behind a null pointer
    for (int k = 0; k < (mode ? x->width : y->width); k++)
      *w++ += (mode ? x->cells : y->cells)[k];
}
APART void by_value(double *out, double *in, int n, int mode, int x, int y) {
  for (int i = 0; i < n; i++) // the larger bound would overlap
    for (int k = 0; k < (mode ? x : y); k++) out[i] += in[k] * (k & i);
}
APART void in_header(double *out, int mode, const Side *x, const Side *y) {
  for (int i = 0; i < (mode ? x->width : y->width); i++) out[i] += i; // own bound
}
APART void by_branch(double *out, int n, int mode, int s, int t, int step) {
  for (int i = 0; i < n; i++) // strides and a step that are zero on the other side
    if (mode) for (int k = 0; k < M; k += step) out[i * s] += k;
    else for (int k = 0; k < M; k++) out[i * t + k] -= k;
}
APART void unstepped(double *out, int n, int m, int stride, const Side *step) {
  for (int i = 0; i < n; i++) { // a step that no iteration reads
    out[i * stride] += i;
    for (int k = 0; k < m; k += step->width) out[i * stride + k] += k;
  }
}
APART void by_switch(double *out, double *in, int n, int mode) {
  for (int i = 0; i < n; i++) // only the other cases would overlap
    switch (mode) {
    case 0: out[i] += in[i]; break;
    case 1: out[i] -= in[i]; break;
    CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9)
    }
}
APART void transposed(double *out, int n, int m, int mode) {
  for (int i = 0; i < n; i++) // either layout
    for (int k = 0; k < m; k++) out[mode ? i * m + k : k * n + i] += k;
}
APART void by_name(int n, int mode) {
  for (int i = 0; i < n; i++) (mode ? first : second)[i] += pool[i]; // one of two globals
}
APART void paired(double *a, double *b, int *s, int *t, int n, int mode, int warm) {
  for (int i = 0; i < n; i++) { // a stride that is chosen with its array
    double *out = a;
    int *stride = s;
    if (mode) out = b, stride = t;
    if (warm) for (int k = 0; k < *s + *t; k++) first[i] += k;
    out[i * *stride] = out[i * *stride] / 2 + i;
  }
}
APART void drawn(double *out, double *in, int n) {
  for (int i = 0; i < n; i++) { // a remainder in the bound
    int count = least + (i * 2654435761u ^ 77) % (most - least);
    for (int k = 0; k < count; k++) out[i * most + k] += in[k];
  }
}
APART void scale(double *out, double *in, int n, int pencil, int plane) {
  for (int i = 0; i < n; i++) // in place
    for (int j = 0; j < 2; j++)
      for (int k = 0; k < pencil; k++)
        out[i * plane + j * pencil + k] = in[i * plane + j * pencil + k] / 3;
}
APART void smooth(Box *box, int n) {
  for (int i = 0; i < n; i++) // boxes
    for (int t = 0; t < box[i].sweeps; t++) {
      double *to, *from;
      if (t & 1) to = box[i].grids[0], from = box[i].grids[1];
      else to = box[i].grids[1], from = box[i].grids[0];
      for (int j = 0; j < box[i].rows; j++)
        for (int k = 0; k < box[i].width; k++) to[j * box[i].width + k] += from[j + k];
    }
}

APART void copy(double *out, const Side *in, int n) {
  for (int i = 0; i < n; i++) out[i] = in->cells[i + 1]; // overlap
}
APART void rows(double *out, int n, int m, int stride) {
  for (int i = 0; i < n; i++) // stride
    for (int j = 0; j < m; j++) out[i * stride + j] += j;
}
APART void wraps(double *out, unsigned n, unsigned m, unsigned back) {
  for (unsigned i = 0; i < n; i++) // wrap
    out[i + m + back] += i;
}
APART void table(double **row, int n, int m) {
  for (int i = 0; i < n; i++) // inspector
    for (int j = 0; j < m; j++) row[i][j] += j;
}

int main(void) {
  for (int cell = 0; cell < 4 * N * M; cell++) pool[cell] = cell % 17;
  Side side = {M, pool + N * M};
  Box box[N];
  double *row[N];
  for (int at = 0; at < N; at++) {
    box[at] = (Box){{pool + 2 * at * M, pool + (2 * at + 1) * M}, 2, 2 + at % 2, at % 4};
    row[at] = pool + at;
  }
  for (int mode = 0; mode < 2; mode++) {
    Side *x = mode ? &side : 0, *y = mode ? 0 : &side;
    by_pointer(pool, N, mode, x, y);
    by_value(pool + M, pool, N, mode, mode ? M : N, mode ? N : M);
    in_header(pool, mode, x, y);
    by_branch(pool, N, mode, mode * M, !mode * M, mode);
    unstepped(pool, N, mode * M, M, x);
    by_switch(pool + N, pool, N, mode);
    transposed(pool, N, M, mode);
    by_name(N, mode);
    paired(pool, second, mode ? 0 : &least, mode ? &(int){1} : 0, N, mode, 0);
    paired(pool, second, &(int){0}, &(int){0}, N, mode, 0);
    drawn(pool + M, pool, N);
    scale(pool, pool + mode * N * M, N, 3, M);
    smooth(box, N);
    copy(pool + N * M, &side, N);
    rows(pool, N, M, M - 1);
    wraps(pool, N, M, -1u);
    table(row, N, M);
  }
  for (int cell = 0; cell < 4 * N * M; cell++)
    printf("%a\\n", pool[cell] + first[cell % N] - second[cell % N]);
}
"""


@pytest.fixture(scope="module")
def statistics(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("passing-guards"))
    shell.write("main.c", PROGRAM)
    shell.run("clang", "-O1", "main.c", "-o", "serial")
    shell.run("pcc", "-O1", "-fml-parallelize", "-fml-policy=all", "main.c", "-o", "threaded")
    done = shell.run("./threaded", PCC_STATS="1", PCC_FORCE_THREADS="1", OMP_NUM_THREADS="3")
    assert done.stdout == shell.run("./serial").stdout
    return done.stderr


def line_of(comment):
    (number,) = (n for n, it in enumerate(PROGRAM.splitlines(), 1) if it.endswith(f"// {comment}"))
    return number


@pytest.mark.parametrize(
    "loop",
    [
        "bound and base behind a null pointer",
        "the larger bound would overlap",
        "own bound",
        "strides and a step that are zero on the other side",
        "a step that no iteration reads",
        "only the other cases would overlap",
        "either layout",
        "one of two globals",
        "a remainder in the bound",
        "in place",
        "boxes",
    ],
)
def test_an_independent_loop_passes_at_every_entry(statistics, loop):
    assert sum(it.threaded for it in read_sites(statistics) if it.line == line_of(loop)) == 2


@pytest.mark.parametrize(
    ("loop", "failure"),
    [
        ("overlap", "in->cells and out overlap"),
        ("stride", "m > stride && m > 0"),
        ("wrap", "i + m + back may wrap"),
        ("inspector", "iterations may meet in row[]"),
    ],
)
def test_the_failed_check_is_named_and_counted(statistics, loop, failure):
    assert failed_checks(statistics)["main.c", line_of(loop)] == {failure: 2}


def test_a_chosen_stride_is_tested_though_its_other_reader_is_skipped(statistics):
    line = line_of("a stride that is chosen with its array")
    assert sum(it.threaded for it in read_sites(statistics) if it.line == line) == 2
    assert sum(failed_checks(statistics)["main.c", line].values()) == 2
