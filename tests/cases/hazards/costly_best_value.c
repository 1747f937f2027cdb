// Keeps the value with the least key so far, works that key out again for each test, and lists the best.
#include <math.h>
#include <stdio.h>

enum { COUNT = 400000 };
static double values[COUNT], bests[COUNT];

static double key(double x) { return sin(x) * exp(-x * 1e-5) + sqrt(x + 1); }

int main(int argc, char **argv) {
    (void)argv;
    for (int i = 0; i < COUNT; i++)
        values[i] = 100 + (i * 7919L + 5000 * argc) % 1000003 / 64.0;
    double best = 1e9;
    int place = -1;
    for (int i = 0; i < COUNT; i++) {
        if (key(values[i]) < key(best)) {
            best = values[i];
            place = i;
        }
        bests[i] = best;
    }
    double digest = 0;
    for (int i = 0; i < COUNT; i++)
        digest += bests[i];
    printf("%d %a %a\n", place, best, digest);
    return 0;
}
