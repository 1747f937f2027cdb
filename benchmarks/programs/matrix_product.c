// The textbook matrix product, or with -DBLAS the library's. Entries are small integers, so every
// order of the sums gives the same bits.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#ifdef BLAS
#include <cblas.h>
#endif

__attribute__((noinline)) void multiply(int n, double c[n][n], double a[n][n], double b[n][n]) {
#ifdef BLAS
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, *a, n, *b, n, 0, *c, n);
#else
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
#endif
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1500;
  double (*a)[n] = malloc(n * sizeof *a), (*b)[n] = malloc(n * sizeof *b);
  double (*c)[n] = malloc(n * sizeof *c);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      a[i][j] = (i + 3 * j) % 7 - 3;
      b[i][j] = (5 * i + j) % 11 - 5;
      c[i][j] = 1;
    }
  double start = now();
  multiply(n, c, a, b);
  printf("seconds: %.6f\n", now() - start);
  unsigned long hash = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      hash = hash * 31 + (long)c[i][j];
  printf("%lx\n", hash);
}
