"""Tests of two arrays for overlap are calls, and exact to the element."""

from tests.pcc_stats import read_sites

SOURCE = """
#include <stdio.h>
#include <stdlib.h>
enum { N = 100 };
static long memory[8 * N];
__attribute__((noinline)) void gather(long *to, const long *from, long n) {
  for (long i = 0; i < n; i++) to[i] = from[2 * i] + i;
}
int main(int argc, char **argv) {
  while (*++argv) gather(memory + 4 * N + atoi(*argv), memory + 4 * N, N);
}
"""


def test_arrays_that_only_touch_pass_and_one_shared_element_fails(shell):
    shell.write("gather.c", SOURCE)
    shell.run("pcc", "-O2", "-fml-parallelize", "-fml-policy=all", "gather.c", "-o", "gather")
    assert "__pcc_apart" in shell.run("nm", "gather").stdout

    def threaded(*offsets):
        done = shell.run("./gather", *offsets, PCC_STATS="1", OMP_NUM_THREADS="2")
        return sum(site.threaded for site in read_sites(done.stderr))

    assert threaded("-100", "199") == 2
    assert threaded("-99", "0", "198") == 0
