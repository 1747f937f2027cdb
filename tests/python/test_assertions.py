"""Of several iterations whose assertions fail, the first in order ends the program."""

import pytest
from toy_program import is_threaded
from twin_builds import run_twins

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
