#include <math.h>
#include <string.h>

extern double first_name[];

double costly(double x) {
    for (int k = 0; k < 6; k++)
        x = sin(x) + 0.5 * x + 2;
    return x;
}

double neighbours(int i) { return first_name[i] + first_name[i - 1]; }
double logarithm(double x) { return __builtin_elementwise_log2(x); }
int order(const void *a, const void *b, size_t size) { return memcmp(a, b, size); }

double third(double x, double divisor) {
#pragma clang fp reciprocal(on)
    return x / divisor;
}
