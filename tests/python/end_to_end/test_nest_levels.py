"""A restructured nest whose first loop has few trips shares the loops inside it."""

import pytest

from tests.conftest import Shell
from tests.pcc_stats import failed_checks, in_new_order

NESTS = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define KERNEL(name) __attribute__((noinline)) void name(float *o, float *x, int B, int M, int N)
KERNEL(product) {
  for (int b = 0; b < B; b++) // product
    for (int m = 0; m < M; m++)
      for (int n = 0; n < N; n++) {
        float s = 0;
        for (int k = 0; k < 200; k++) s += x[m * 200 + k] * x[(b * 200 + k) * N + n];
        o[(b * M + m) * N + n] = s;
      }
}
KERNEL(columns) {
  for (int b = 0; b < B; b++) // columns
    for (int n = 0; n < N; n++)
      for (int m = 0; m < M; m++) o[(b * M + m) * N + n] = sqrtf(x[(b * M + m) * N + n] + n);
}
KERNEL(two) {
  for (int b = 0; b < 2; b++) // two
    for (int n = 0; n < N; n++)
      for (int m = 1; m < M; m++) o[(b * M + m) * B + n] += o[(b * M + m - 1) * B + n] / 2 + x[n];
}
int main(int argc, char **argv) {
  static float x[1 << 21], o[1 << 21];
  for (int k = 0; k < 1 << 21; k++) x[k] = k % 1009 / 7.f;
  (*argv[1] == 'p' ? product : *argv[1] == 'c' ? columns : two)(
      argc > 5 ? x + 1 : o, x, atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
  unsigned long hash = 0;
  for (int k = 0; k < 1 << 21; k++) hash = hash * 31 + (long)(o[k] * 4096.) + (long)x[k];
  printf("%lx", hash);
}
"""
NAMES = {n: line.partition("// ")[2] for n, line in enumerate(NESTS.splitlines(), 1)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("nest_levels"))
    shell.write("a.c", NESTS)
    shell.run("pcc", "-O2", "-fml-parallelize", "-fml-policy=heuristic", "a.c", "-lm")
    shell.run("pcc", "-O2", "a.c", "-lm", "-o", "plain")
    return shell


def statistics(shell, threads, arguments):
    words = arguments.split()
    forced = {"OMP_NUM_THREADS": str(threads), "PCC_FORCE_THREADS": "1"}
    done = shell.run("./a.out", *words, PCC_STATS="1", **forced)
    assert done.stdout == shell.run("./plain", *words).stdout
    return done.stderr


@pytest.mark.parametrize("threads", [2, 64])
@pytest.mark.parametrize(
    "arguments",
    [
        "product 1 301 299",
        "product 3 13 1001",
        "columns 1 1001 999",
        "columns 3 13 40001",
        "two 999 1001 999",
    ],
)
def test_a_small_batch_takes_the_new_order_on_threads(built, threads, arguments):
    (site,) = in_new_order(statistics(built, threads, arguments))
    assert NAMES[site.line] == arguments.split()[0]
    assert site.threaded


@pytest.mark.parametrize(
    ("arguments", "failure"),
    [
        ("columns 1 1001 999 overlapping", "arrays overlap, or traps are on"),
        ("two 900 1001 999", "rows may run into one another"),
    ],
)
def test_a_failed_check_is_counted(built, arguments, failure):
    lines = statistics(built, 2, arguments).splitlines(keepends=True)
    own = "".join(line for line in lines if line.startswith("pcc: restructured"))
    assert list(failed_checks(own).values()) == [{failure: 1}]
    assert not in_new_order(own)
