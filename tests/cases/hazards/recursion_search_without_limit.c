// A strided search has SIZE_MAX for its limit, and reads on into what the later calls write.
#include <stdint.h>
#include <stdio.h>

enum { COUNT = 1 << 14, PART = 512 };
static long cells[COUNT + 1], sums[COUNT];
size_t limit = SIZE_MAX;
long step = 1;

static void walk(long low, long high, long stride, size_t most) {
    if (high - low > PART) {
        walk(low, (low + high) / 2, stride, most);
        walk((low + high) / 2, high, stride, most);
        return;
    }
    unsigned long hash = low;
    for (int round = 0; round < 100000; round++)
        hash = hash * hash + round;
    const long *start = cells + low + 8;
    long sum = 0;
    for (size_t i = 0; i < most; i++) {
        long cell = start[i * stride];
        sum += cell;
        if (cell < 0)
            break;
    }
    sums[low] = sum + hash % 2;
    cells[low + 100] = hash % 1000 + 1;
}

int main(void) {
    cells[COUNT] = -1;
    walk(0, COUNT, step, limit);
    for (int low = 0; low < COUNT; low += PART)
        printf("%ld\n", sums[low]);
    return 0;
}
