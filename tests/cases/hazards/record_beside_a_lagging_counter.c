// A best value that a costly test seldom replaces, in a loop that carries its counter twice.
#include <math.h>
#include <stdio.h>

__attribute__((noinline)) double last_record(const double *data, int n) {
    double best = 0;
    for (size_t i = 0; i + 1 <= n; i++) {
        double v = data[i] / (0.5 + data[i] * data[i]);
        if (v < sin(best * 0.7) * cos(best * 1.3) * tanh(best + 1.0) - 0.5)
            best = i;
    }
    return best;
}

int main(void) {
    static double data[3000];
    for (int i = 0; i < 3000; i++)
        data[i] = i * 7919 % 1009 / 250.0 - 2;
    for (int n = 20; n < 3000; n += 97)
        printf("%a\n", last_record(data, n));
    return 0;
}
