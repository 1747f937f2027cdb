// Only some blocks write each variable, and one value that is written is a NaN.
#include <math.h>
#include <stdio.h>

enum { N = 400000 };
static double in[N], out[N];

int main(void) {
  for (int i = 0; i < N; i++)
    in[i] = i % 1000 - 500.5;
  for (int end = 0; end <= N; end += N / 8 + 7) {
    double root = -1;
    float half = -2;
    for (int i = 0; i < N; i++) {
      out[i] = cos(in[i]);
      if (i < end && in[i] > -400)
        root = sqrt(in[i]);
      if (in[i] * i > end * 400.0 && i < N / 3)
        half = in[i] * i / 2;
    }
    printf("%a %a %a\n", root, half, out[end % N]);
  }
}
