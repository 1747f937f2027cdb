// What is, and what only looks like, a dependence through memory.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MANY = 200000, N = 50 };
typedef struct { long part[5]; } Large;
typedef struct Node { struct Node *next; long value; } Node;

int where[MANY];
long hits[MANY], out[N], work[8], shared;
char bytes[N + 1];
Large records[N];
void add_to(long *sum, long amount); // in library.c

static long on_stack(int n) {
  long scratch[300], fixed = n, varying[n + 1];
  add_to(&fixed, 1);
  return (scratch[299] = scratch[0] = fixed) + (varying[n] = n);
}
static long by_value(Large copy) { return ++copy.part[3]; }
static long variadic(int n, ...) {
  va_list rest;
  va_start(rest, n);
  long sum = 0;
  while (n--) sum += va_arg(rest, long);
  va_end(rest);
  return sum;
}

int main(void) {
  for (int i = 0; i < MANY; ++i) where[i] = i;
  for (int i = 0; i < MANY; ++i) hits[where[i]] += i; // @permuted
  where[70001] = 3, where[150000] = 149999, where[MANY - 1] = 0;
  for (int i = 0; i < MANY; ++i) hits[where[i]] += i; // @three_collisions

  for (int i = 0; i < N; ++i) out[i] = on_stack(i) + by_value(records[i]); // @stack
  for (int i = 0; i < N; ++i) out[i] = variadic(7, 1L, 2L, 3L, 4L, 5L, 6L, on_stack(i)); // @variadic
  for (int i = 0; i < N; ++i) { // @declared_inside
    long local[2] = {i}, *literal = (long[]){i, 1};
    out[i] = ++local[1] + ++literal[1];
  }
  for (int i = 0; i < N; ++i) { // @heap
    long *block = i % 2 ? malloc(40) : calloc(5, 8);
    void *aligned;
    block[4] = i;
    block = realloc(block, 4000);
    if (posix_memalign(&aligned, 64, 64)) abort();
    out[i] = *(long *)aligned = block[499] = block[4];
    free(block), free(aligned);
  }
  long *blocks[N];
  for (int i = 0; i < N; ++i) blocks[i] = calloc(2, 8);
  for (int i = 1; i < N; ++i) out[i] = blocks[i][1], free(blocks[i - 1]); // @frees_what_was_read

  for (int i = 0; i < N; ++i) bytes[i] = 'a'; // @neighbouring_bytes
  for (int i = 0; i < N - 2; i += 2) memset(bytes + i, 'b', 3); // @overlapping_memset
  for (int i = 1; i < N; ++i) records[i] = records[i - 1]; // @memcpy
  for (int i = 0; i < N; ++i) out[i] = sin(i) + strlen(bytes) + strcmp(bytes, "bbc"); // @library
  for (int i = N - 1; i; --i) out[i] = strlen(bytes), bytes[i] = 0; // @strlen
  int exponent;
  for (int i = 0; i < N; ++i) frexp(i, &exponent); // @frexp
  for (int i = 0; i < N; ++i) // @other_file
    add_to(&shared, i); // @call

  for (int i = 0; i < 3; ++i) // @outer_war
    for (int j = 0; j < 3; ++j) { // @inner_war
      out[3 * i + j] = work[0];
      if (i == 2 && j == 0) work[0] = 1;
    }
  for (int i = 0; i < N; ++i) { // @work_array
    for (int j = 0; j < 8; ++j) work[j] = i + j;
    out[i] = work[i % 8];
  }

  long sum = work[7], previous = 0, temporary, flagged = 0;
  for (int i = 0; i < N; ++i) sum += out[i]; // @sum
  for (int i = 0; i < N; ++i) out[i] = previous, previous = i; // @previous
  for (int i = 0; i < N; ++i) temporary = i, out[i] = temporary; // @temporary
  for (int i = 0; i < N; ++i) { // @same_condition
    if (i % 2) flagged = i;
    if (i % 2) out[i] = flagged;
  }
  Node nodes[N];
  for (int i = 0; i < N; ++i) nodes[i] = (Node){i ? &nodes[i - 1] : NULL, i};
  for (Node *node = &nodes[N - 1]; node; node = node->next) ++node->value; // @list
  printf("%ld %ld %ld %ld\n", sum, shared, hits[3], out[5]);
}
