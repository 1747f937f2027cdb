// Past the exit, the rows' lengths are absurd. What was written ahead must not show in a later call.
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 200, WIDTH = 64 };
double out[N * WIDTH + 200000];
static size_t length[N];

__attribute__((noinline)) double run(int steps, double *rows) {
    double sum = 0;
    for (int i = 0; i < N; i++) {
        size_t count = length[i];
#pragma nounroll
        for (size_t j = 0; j < count; j++) {
            double x = rows[i * (size_t)WIDTH + j];
            for (int k = 0; k < steps; k++)
                x += sin(x + i + j + k);
            if (x != x)
                return sum;
            rows[i * (size_t)WIDTH + j] = x;
        }
        sum += rows[i * (size_t)WIDTH];
        if (sum > 1e9)
            break;
    }
    return sum;
}

int main(int argc, char **argv) {
    (void)argv;
    for (int last = 20; last < 30; last++) {
        for (int i = 0; i < N; i++)
            length[i] = i <= last ? 3 : (size_t)-1 / 8 - 1000;
        memset(out, 0, sizeof out);
        out[last * WIDTH] = 1e10;
        double stopped = run(argc, out);
        for (int i = 0; i < N; i++)
            length[i] = 3;
        memset(out, 0, sizeof out);
        printf("%a %a\n", stopped, run(argc, out));
    }
    return 0;
}
