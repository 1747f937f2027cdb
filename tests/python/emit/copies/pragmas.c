// A pragma on rounding or exceptions holds for the loops under it.
#include <fenv.h>
#include <stdio.h>

#define N 1000
static double a[N], b[N];
static int whole[N];

__attribute__((noinline)) static void rounding(void) {
#pragma STDC FENV_ACCESS ON
  for (int i = 0; i < N; i++) // serial: fenv-pragma
    b[i] = a[i] + 1.0 / 3;
  for (int i = 0; i < N; i++) // threaded
    whole[i] = i;
}

__attribute__((noinline)) static void exceptions(void) {
#pragma clang fp exceptions(strict)
  for (int i = 0; i < N; i++) // serial: fenv-pragma
    b[i] = a[i] != 0 ? 1 / a[i] : 0;
}

__attribute__((noinline)) static void contraction(void) {
#pragma STDC FP_CONTRACT OFF
  for (int i = 0; i < N; i++) // threaded
    b[i] = a[i] * 3 + 1;
}

int main(int count, char **words) {
  a[count] = 2;
  fesetround(FE_UPWARD);
  rounding();
  printf("%a %d\n", b[9], whole[count]);
  feclearexcept(FE_ALL_EXCEPT);
  exceptions();
  printf("%d %a\n", fetestexcept(FE_DIVBYZERO), b[count]);
  contraction();
  printf("%a\n", b[count]);
}
