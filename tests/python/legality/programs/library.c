// The rarer functions of libm and libc. A comment gives what must become of each loop.
#define _GNU_SOURCE
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { N = 500 };
double in[N + 1], out[N];

static void show(void) {
  for (int i = 0; i < N; i++)
    printf("%a\n", out[i]);
}

int main(void) {
  for (int i = 0; i <= N; i++) // threads
    in[i] = sinf64(i) * 9 + cosf32(i) + expf64x(-i) + fabsf32x(i - 9);
  for (int i = 0; i < N; i++) // threads
    out[i] = __fpclassify(in[i]) + (isnan)(nan("")) + (isinf)(in[i]) + issignaling(in[i]) +
             fromfp(in[i], FP_INT_UPWARD, 16) + totalorder(&in[i], &in[i + 1]) + getpayload(in + i);
  show();
  for (int i = 0; i < N; i++) // threads
    out[i] = fadd(in[i], 0.1) + dmull(in[i], 0.1L) + ffma(in[i], 3, 1) + fsqrtl(i);
  show();
  for (int i = 0; i < N; i++) // threads
    out[i] = div(i, 7).rem * 100 + ldiv(i, 9).quot + ffs(i) + ffsll(i) + imaxabs(9 - i);
  show();
  for (int i = 0; i < N; i++) // carried-dependence
    out[i] = in[i + 1] = totalordermag(&in[i], &in[0]);
  for (int i = 0; i < N; i++) // stateful-call
    out[i] += lgammaf64(in[i] + 3);
  show();
}
