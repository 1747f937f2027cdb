"""A threaded loop whose assertion fails ends the program as the serial loop does."""

import pytest

from tests.toy_program import is_threaded
from tests.twin_builds import run_twins

# The second thread fails at once, and the first only at the end of its long share.
SOURCE = """
#include <assert.h>
#include <math.h>
static double a[900000];
INLINING static void check(int i) {
  assert(i != 299999);
  assert(i < 300000);
}
int main(void) {
  for (int i = 0; i < 900000; i++) {
    check(i);
    a[i] = sin(i) * cos(i);
  }
  return a[5] > 9;
}"""


@pytest.mark.parametrize(
    "flags", ["-DINLINING=", "-DINLINING='__attribute__((noinline))'", "-DINLINING= -O0"]
)
def test_the_first_failure_in_order_is_the_one_reported(shell, flags):
    shell.write("main.c", SOURCE)
    plain, ours = run_twins(shell, f"$CC {flags} main.c -lm -o p", status=-6)
    assert "i != 299999" in plain.stderr
    assert ours.stderr == plain.stderr
    assert is_threaded(shell, "p")


NULL = """
#include <assert.h>
#include <math.h>
struct row { double *cells; };
static double a[200][300];
__attribute__((noinline)) void fill(struct row **rows, struct row *source) {
  for (int i = 0; i < 200; i++) {
    assert(source);
    assert(rows[i]);
    for (int j = 0; j < 300; j++)
      rows[i]->cells[j] = sin(source->cells[j] + i);
  }
}
int main(int count, char **words) {
  static double zeros[300];
  struct row all[200], *rows[200], first = {zeros}, *source = &first;
  for (int i = 0; i < 200; i++)
    rows[i] = &all[i], all[i].cells = a[i];
  if (count == 1)
    POINTER = 0;
  fill(rows, source);
}"""


@pytest.mark.parametrize("pointer", ["source", "rows[150]"])
def test_no_guard_follows_a_null_pointer_that_is_asserted(shell, pointer):
    shell.write("main.c", NULL.replace("POINTER", pointer))
    plain, ours = run_twins(shell, "$CC main.c -lm -o p", status=-6)
    assert f"`{pointer.replace('150', 'i')}' failed" in plain.stderr
    assert ours.stderr == plain.stderr
    passing = shell.run("./p", "valid", OMP_NUM_THREADS="3", PCC_STATS="1")
    assert "main.c:7: 1 entries, 1 threaded" in passing.stderr
