// The first call of each recursion ends the program or clears the way. Without that, later calls
// would fault, divide by zero, overflow the stack or never end.
#include <stdio.h>
#include <stdlib.h>

static unsigned link_to[2] = {1, 1};

static unsigned long churn(unsigned long value) {
    for (int step = 0; step < 3000000; step++)
        value = value * 6364136223846793005ul + (value >> 33);
    return value;
}

static unsigned long wait_for_first(unsigned key, int depth) {
    if (depth)
        return wait_for_first(2 * key, depth - 1) * 3 + wait_for_first(2 * key + 1, depth - 1);
    if (!key) {
        link_to[1] = churn(link_to[0]) == 0;
        return 1;
    }
    unsigned long steps = key;
    for (unsigned at = 1; at; at = link_to[at])
        steps = steps * 5 + 1;
    return steps;
}

static unsigned long stop_at_first(unsigned long key, int depth) {
    if (depth)
        return stop_at_first(2 * key, depth - 1) ^ 3 * stop_at_first(2 * key + 1, depth - 1);
    if (key == 1)
        for (unsigned long odd = 1; odd; odd += 2)
            key = key * key + odd;
    if (key == 2)
        return stop_at_first(key, 0) ^ 3 * stop_at_first(key, 0);
    if (key)
        return key & 1 ? *(const unsigned *)(key * 8) : 100 / (key & 1);
    if (churn(link_to[0])) {
        fprintf(stderr, "stopped\n");
        exit(3);
    }
    return 0;
}

int main(int count, char **words) {
    printf("%lx\n", wait_for_first(count - 1, count + 2));
    printf("%lx\n", stop_at_first(count - 1, count + 2));
    return 0;
}
