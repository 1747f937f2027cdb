// A recursion calls a weak function, which draws from a generator at each leaf.
#include <stdio.h>

static unsigned long state = 1;

__attribute__((weak)) unsigned long draw(void) {
    return state = state * 6364136223846793005u + 1442695040888963407u;
}

static unsigned long fold(int depth) {
    if (!depth)
        return draw() >> 40;
    unsigned long left = fold(depth - 1), right = fold(depth - 1);
    return left * 31 + (right ^ left >> 7);
}

int main(int argc, char **argv) {
    (void)argv;
    printf("%lu\n", fold(22 + argc));
    printf("%lu\n", state);
    return 0;
}
