"""A program in two files, of which one has a loop for threads."""

THREAD = ("-fml-parallelize", "-fml-policy=all")
KERNEL = """\
void fill(unsigned *a, const unsigned *b, int n) {
  for (int i = 0; i < n; i++)
    a[i] = b[i] * 3 + i;
}
"""
MAIN = """\
#include <stdio.h>
void fill(unsigned *a, const unsigned *b, int n);
static unsigned a[1000], b[1000];
int main(void) {
  unsigned hash = 0;
  fill(a, b, 1000);
  for (int i = 0; i < 1000; i++)
    hash = hash * 31 + a[i];
  printf("%u\\n", hash);
}
"""
HASH = f"{sum(i * 31 ** (999 - i) for i in range(1000)) % 2**32}\n"


def is_threaded(shell, name):
    return b"__pcc_fork" in shell.read(name)


def assert_threaded_and_right(shell, name):
    assert is_threaded(shell, name)
    assert shell.run(f"./{name}", OMP_NUM_THREADS="3").stdout == HASH
