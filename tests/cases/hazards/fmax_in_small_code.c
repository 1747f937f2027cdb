// Code that is kept small calls libm's fmax, which treats a signalling NaN in its own way.
#include <math.h>
#include <stdio.h>
#define N 30000
double in[N + 3], out[N + 1];
__attribute__((minsize, noinline)) void work(int count) {
    double m = 0;
    in[N - 9] = __builtin_nans("");
    for (int i = 0; i < N; i++)
        m = fmax(m, fabs(in[i]));
    out[0] = m;
}
int main(int count, char **words) {
    for (int i = 0; i < N + 3; i++)
        in[i] = 1 + i % 977 / 7.0;
    work(count);
    printf("%a\n", out[0]);
}
