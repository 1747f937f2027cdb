// A recursion divides by each result that is not zero, so it never raises the flag for division by zero.
#include <fenv.h>
#include <stdio.h>

static double network(int depth, double x) {
    if (!depth)
        return x > 3 ? 0 : x;
    double sum = 0;
    for (int i = 0; i < depth % 3 + 2; i++) {
        double part = network(depth - 1, x + i);
        sum += part != 0 ? 1 / part : 0.5;
    }
    return sum;
}

int main(int argc, char **argv) {
    (void)argv;
    feclearexcept(FE_ALL_EXCEPT);
    printf("%a\n", network(13 + argc, 1));
    printf("%d\n", fetestexcept(FE_DIVBYZERO) != 0);
    return 0;
}
