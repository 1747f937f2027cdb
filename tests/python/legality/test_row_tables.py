"""The inspector of a `double ***`: hulls of rows first, and the rows themselves if hulls meet."""

import pytest

from tests.conftest import Shell

PROGRAM = """\
#include <stdio.h>
#include <string.h>
enum { N = 12 };
static double pool[2 * N * N][N], *rows[2][N][N], **planes[2][N];
__attribute__((noinline)) void relax(double ***out, double ***in, int n) {
  for (int z = 1; z < n - 1; z++)
    for (int y = 0; y < n / STEP; y++)
      for (int x = 1; x < n - 1; x++)
        out[z][STEP * y][x] += in[z - 1][y][x - 1] / 2 + in[z + 1][y][x + 1] / 4;
}
int main(int argc, char **argv) {
  int mixed = !strcmp(argv[1], "mixed");
  for (int grid = 0; grid < 2; grid++)
    for (int z = 0; z < N; z++) {
      planes[grid][z] = rows[grid][z];
      for (int y = 0; y < N; y++)
        rows[grid][z][y] = pool[mixed ? (y * N + z) * 2 + grid : (grid * N + z) * N + y];
    }
  for (int cell = 0; cell < 2 * N * N * N; cell++)
    pool[cell / N][cell % N] = cell % 17;
  if (!strcmp(argv[2], "written"))
    rows[0][3][4] = rows[0][8][6];
  if (!strcmp(argv[2], "read"))
    rows[1][9][3] = rows[0][2][4];
  if (!strcmp(argv[2], "last-cell"))
    rows[1][9][3] = rows[0][1][0] - (N - 2);
  relax(planes[0], planes[1], N);
  for (int row = 0; row < 2 * N * N; row++)
    printf("%a %a\\n", pool[row][1], pool[row][N - 2]);
}
"""


@pytest.fixture(scope="module", params=[1, 2])
def built(tmp_path_factory, request):
    shell = Shell(tmp_path_factory.mktemp("row-tables"))
    shell.write("relax.c", PROGRAM)
    flags = ("-O1", f"-DSTEP={request.param}", "relax.c")
    shell.run("pcc", *flags, "-o", "serial")
    shell.run("pcc", *flags, "-fml-parallelize", "-fml-policy=all", "-o", "threaded")
    return shell


@pytest.mark.parametrize("layout", ["planes", "mixed"])
@pytest.mark.parametrize("shared", ["nothing", "written", "read", "last-cell"])
def test_rows_are_threaded_exactly_if_none_is_shared(built, layout, shared):
    done = built.run("./threaded", layout, shared, PCC_STATS="1", OMP_NUM_THREADS="3")
    assert done.stdout == built.run("./serial", layout, shared).stdout
    (account,) = (line for line in done.stderr.splitlines() if "relax.c:6:" in line)
    assert ("1 threaded" if shared == "nothing" else "1 guard") in account
