// Each bin has room for 16 items and a count. In the second sweep, one count is over that room, so
// two iterations share items.
#include <stdio.h>

enum { BINS = 4000, ROOM = 16 };
static int count[BINS];
static unsigned item[BINS * ROOM];

static void sweep(void) {
    for (int bin = 0; bin < BINS; bin++) // expect: parallel
        for (int k = 0; k < count[bin]; k++)
            for (int round = 0; round < 20; round++)
                item[ROOM * bin + k] = item[ROOM * bin + k] * 33 ^ bin;
}

int main(void) {
    for (int bin = 0; bin < BINS; bin++)
        count[bin] = 1 + bin % ROOM;
    sweep();
    count[BINS / 2 - 1] = ROOM * (BINS / 2);
    sweep();
    unsigned long digest = 1;
    for (int i = 0; i < BINS * ROOM; i++)
        digest = (digest ^ item[i]) * 1099511628211ul;
    printf("%lx\n", digest);
    return 0;
}
