// `qsort` and `bsearch`. Both compare the same pairs as glibc's, so ties and comparators that are
// no order give the same result.
#include "models.h"

#include <string.h>

typedef int Comparator(const void *, const void *);

MODEL(const void *, bsearch, const void *key, const char *elements, size_t count, size_t size,
      Comparator *compare) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = (low + high) / 2;
    int order = compare(key, elements + middle * size);
    if (!order)
      return elements + middle * size;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}

// Merges the two sorted halves of a run, of which the first is the shorter.
static inline __attribute__((always_inline)) void merge(char *run, size_t count, size_t size,
                                                        char *spare, Comparator *compare) {
  char *left = run, *middle = run + count / 2 * size, *right = middle, *end = run + count * size;
  char *to = spare;
  for (; left != middle && right != end; to += size) {
    size_t from_left = compare(left, right) <= 0 ? size : 0;
    memcpy(to, from_left ? left : right, size);
    left += from_left;
    right += size - from_left;
  }
  memcpy(to, left, middle - left);
  memcpy(run, spare, right - run);
}

// A merge sort from the top down. It keeps its own stack, since only an inlined body learns the
// size and the comparator. It sorts a copy, so that the program's array is read and written once.
MODEL(void, qsort, void *elements, size_t count, size_t size, Comparator *compare) {
  enum { DEEPEST = 64, MOST_BYTES = 1 << 22 };
  if (count > MOST_BYTES || size > MOST_BYTES)
    give_up();
  char *copy = obtain(2 * count * size, MALLOC_ALIGNMENT);
  memcpy(copy, elements, count * size);
  // Each bit of the path tells whether a run is the second half of the one above it.
  size_t lengths[DEEPEST], depth = 0, path = 0, sorted = 0;
  for (size_t length = count; sorted < count;) {
    for (; length > 1; length /= 2, path *= 2)
      lengths[depth++ % DEEPEST] = length;
    for (++sorted; path & 1; path /= 2) {
      length = lengths[--depth % DEEPEST];
      merge(copy + (sorted - length) * size, length, size, copy + count * size, compare);
    }
    if (depth)
      length = lengths[(depth - 1) % DEEPEST] - length;
    path |= 1;
  }
  memcpy(elements, copy, count * size);
  release(copy);
}
