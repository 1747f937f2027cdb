// Names that mean another thing in the loop's file than in its callee's.
#include <stdio.h>
#include <stdlib.h>

enum { N = 600 };
extern double second_name[];
double costly(double), neighbours(int), logarithm(double), third(double, double);
int order(const void *, const void *, size_t);
static double out[N];

#pragma clang diagnostic ignored "-Wincompatible-library-redeclaration"
__attribute__((noinline)) static int log2(unsigned x) { return x > 1 ? 1 + log2(x / 2) : 0; }

static int by_tens(const void *a, const void *b) { return *(int *)a / 10 - *(int *)b / 10; }

static void show(void) {
    for (int i = 0; i < N; i += 7)
        printf("%a ", out[i]);
    puts("");
}

int main(int argc, char **argv) {
    printf("%d %d\n", log2(argc), log2(99 * argc));
    for (int i = 1; i < N; i++) {
        second_name[i] = costly(i);
        out[i] = neighbours(i);
    }
    show();
    for (int i = 0; i < N; i++)
        out[i] = logarithm(costly(i));
    show();
    for (int i = 0; i < N; i++)
        out[i] = third(costly(i), 3.3);
    show();
    for (int i = 0; i < N; i++) {
        int square = i * i, multiple = 91 * i;
        out[i] = costly(order(&square, &multiple, sizeof square));
    }
    show();
    for (int i = 0; i < N; i++) {
        int keys[9];
        for (int k = 0; k < 9; k++)
            keys[k] = (i + k * k) % 3 * 10 + k;
        qsort(keys, 9, sizeof *keys, by_tens);
        out[i] = costly(keys[1] + keys[5]);
    }
    show();
}
