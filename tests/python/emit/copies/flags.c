// With strict exceptions, an operation raises its flags even if nothing uses its value.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#define N 64
static double a[N * N], b[N * N], huge = 1e300;
#define ROWS for (int i = 0; i < n; i++)
#define AT [i * n + j]
#define CASE(name) __attribute__((noinline)) static void name(int n)

static double either(int first, double x, double y) { return first ? x : y; }

CASE(unused_value) {
  for (int j = 0; j < n; j++) // in order
    ROWS { double inverse = 1 / a AT; b AT = a AT; }
}

CASE(empty_branch) {
  for (int j = 0; j < n; j++) // in order
    ROWS { if (1 / a AT > 0) {} b AT = a AT; }
}

CASE(unused_argument) {
  for (int j = 0; j < n; j++) // in order
    ROWS b AT = either(n, a AT, 1 / a AT);
}

CASE(unused_conversion) {
  double limit = huge;
  for (int j = 0; j < n; j++)
    ROWS { int whole = limit; b AT = n < 0 ? whole : 0; }
}

CASE(guarded_division) {
  for (int j = 0; j < n; j++) // restructured
    ROWS b AT = a AT != 0 ? 1 / a AT : -a AT;
}

int main(int count, char **words) {
  void (*cases[])(int) = {unused_value, empty_branch, unused_argument, unused_conversion,
                          guarded_division};
  for (int k = 0; k < 5; k++) {
    feclearexcept(FE_ALL_EXCEPT);
    cases[k](N - 1 + count);
    printf("%d %g\n", fetestexcept(FE_ALL_EXCEPT), b[100]);
  }
}
