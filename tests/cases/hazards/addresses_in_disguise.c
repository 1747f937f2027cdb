// Each iteration writes to its own block through an address that has been an integer, a double or
// two halves. Then a comparator looks at where elements lie.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 600 };
static double out[N];

static double costly(double x) {
    for (int k = 0; k < 6; k++)
        x = sin(x) + 0.5 * x;
    return x;
}

static double total(const long *cells, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += cells[k];
    return costly(sum);
}

static void show(void) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum = 0.9 * sum + out[i];
    printf("%a\n", sum);
}

typedef struct Item {
    struct Item *array;
    long key;
} Item;

static int by_key_within_array(const void *one, const void *other) {
    const Item *a = one, *b = other;
    return (size_t)(a - a->array) < 8 ? (a->key > b->key) - (a->key < b->key) : 0;
}

int main(int argc, char **argv) {
    int count = argc + 5;
    for (int i = 0; i < N; i++) {
        long *cells = malloc((count + 1) * sizeof *cells);
        for (int k = 0; k <= count; k++)
            cells[k] = sizeof *cells * (1 + k % 2);
        *(long *)((uintptr_t)(cells + count) - cells[i % count]) = i;
        out[i] = total(cells, count);
        free(cells);
    }
    show();
    for (int i = 0; i < N; i++) {
        long *cells = calloc(count, sizeof *cells);
        union {
            double real;
            uint32_t halves[2];
            uint64_t bits;
        } *boxes = malloc(count * sizeof *boxes), box;
        for (int k = 0; k < count; k++)
            boxes[k].bits = (uintptr_t)(cells + k);
        box.real = boxes[i % count].real;
        *(long *)box.bits += i;
        *(long *)((uint64_t)boxes[i % 3].halves[1] << 32 | boxes[i % 3].halves[0]) += 7;
        out[i] = total(cells, count);
        free(boxes);
        free(cells);
    }
    show();
    for (int i = 0; i < N; i++) {
        Item items[8];
        for (int k = 0; k < 8; k++)
            items[k] = (Item){items, (i + 5 * k * k) % 23};
        qsort(items, 8, sizeof *items, by_key_within_array);
        out[i] = costly(items[0].key - items[6].key);
    }
    show();
}
