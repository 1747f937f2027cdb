// A loop of three trips that is entered millions of times: all that it can show is the work test.
#include <stdio.h>

__attribute__((noinline)) void scale(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 0.5 + 1;
}

int main(int argc, char **argv) {
  static double points[2][1024][3];
  for (unsigned step = 0; step < 40000000; step++)
    scale(points[step >> 10 & 1][step & 1023], points[~step >> 10 & 1][step & 1023], argc + 2);
  printf("%a\n", points[0][5][1]);
}
