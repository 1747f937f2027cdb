// The square roots of a restructured nest leave errno and the exception flags as libm's do.
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <xmmintrin.h>

#define N 64
static double a[N * N], b[N * N];
static float x[N * N], y[N * N];

__attribute__((noinline)) static void doubles(int n) {
  for (int j = 0; j < n; j++) // restructured
    for (int i = 0; i < n; i++)
      b[i * n + j] = sqrt(a[i * n + j]);
}

__attribute__((noinline)) static void floats(int n) {
  for (int j = 0; j < n; j++) // restructured
    for (int i = 0; i < n; i++)
      y[i * n + j] = sqrtf(x[i * n + j]);
}

static void report(void (*run)(int), int n) {
  errno = 0;
  feclearexcept(FE_ALL_EXCEPT);
  run(n);
  printf("%d %d\n", errno, fetestexcept(FE_ALL_EXCEPT));
}

int main(int count, char **words) {
  static const double wide[] = {4, NAN, -NAN, -0.0, INFINITY, -INFINITY, -1, -0x1p-1074};
  static const float narrow[] = {4, NAN, -NAN, -0.0, INFINITY, -INFINITY, -1, -0x1p-149f};
  for (int k = 0; k < 16; k++) {
    if (k == 8)
      _mm_setcsr(_mm_getcsr() | 0x40); // Subnormal operands count as zero.
    a[100] = wide[k % 8], x[100] = narrow[k % 8];
    report(doubles, N - 1 + count);
    report(floats, N - 1 + count);
  }
}
