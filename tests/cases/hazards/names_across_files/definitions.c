#include <stddef.h>

double first_name[600];
extern double second_name[600] __attribute__((alias("first_name")));

// It sorts integers, and is not stable.
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    int *keys = base;
    for (size_t i = 0; i < count; i++)
        for (size_t j = count; --j > i;)
            if (compare(keys + i, keys + j) > 0) {
                int greater = keys[i];
                keys[i] = keys[j];
                keys[j] = greater;
            }
}
