// Each call gets a row of its caller's table from a helper, and the caller refills the table.
#include <stdio.h>

enum { WIDTH = 4 };

__attribute__((noinline)) static const long *row_of(const long *table, int row) {
    return table + row * WIDTH;
}

static long walk(const long *row, int depth) {
    if (!depth)
        return row[0] ^ row[1] ^ row[2] ^ row[3];
    long table[2 * WIDTH], sum = 0;
    for (int move = 0; move < 3 + depth % 2; move++) {
        for (int k = 0; k < 2 * WIDTH; k++)
            table[k] = (row[k % WIDTH] * 7 + move + k) % 1009;
        sum += walk(row_of(table, move & 1), depth - 1);
    }
    return sum;
}

int main(int argc, char **argv) {
    (void)argv;
    long first[WIDTH] = {1, 2, 3, 4};
    printf("%ld\n", walk(first, 10 + argc));
    return 0;
}
