"""Ordered loops keep clang's results under the flags and modes that change the code around them."""

import pytest

from tests.pcc_stats import read_sites

PROGRAM = """
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
double w[4000];
char text[4096];
int length[8] = {100, 4000, 7, 300, 50, 2000, 1, 9};
__attribute__((noinline)) float narrowed(double c, float x) { return (float)c * x; }
__attribute__((noinline)) float converted(int c, float x) { return (float)c * x; }

__attribute__((noinline)) double run(int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) { // the loop
    double local[8], x = sin(i) + cos(w[i]);
    for (int k = 0; k < 8; k++)
      local[k] = exp(x * k);
    if (i % 500 == 0)
      memset(text, i, length[i / 500]);
    sum += local[i & 7] + narrowed(0.1, x) + converted(16777219, x);
    sum = sum > 1e30 ? x / w[i] : sum;
    if (sum > 1e40)
      break;
  }
  return sum;
}

int main(void) {
  fesetround(FE_DOWNWARD);
  double sum = run(4000);
  printf("%a %d %d\\n", sum, fetestexcept(FE_DIVBYZERO), text[0] + text[1999] + text[3999]);
}
"""
LINE = 1 + PROGRAM[: PROGRAM.index("// the loop")].count("\n")


@pytest.mark.parametrize("flag", ["-g", "-D_FORTIFY_SOURCE=2"])
def test_locals_constants_and_checked_writes(shell, flag):
    (shell.folder / "main.c").write_text(PROGRAM)
    build = ["-O2", flag, "main.c", "-lm", "-o"]
    shell.run("clang", *build, "plain")
    assert shell.run("pcc", "-fml-parallelize", "-fml-policy=all", *build, "threaded").stderr == ""
    seen = shell.run("./threaded", OMP_NUM_THREADS="3", PCC_FORCE_THREADS="1", PCC_STATS="1")
    assert seen.stdout == shell.run("./plain").stdout
    assert any(site.line == LINE and site.threaded for site in read_sites(seen.stderr))
