// Data on the heap for generated loops, and the means to tell whether they free it all.
#pragma once
#include <stdbool.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

struct link {
  struct link *next;
  double value;
};

struct branch {
  struct branch *child[2];
  double key;
  const double *value;
};

typedef double *block_pointer;
typedef struct link *link_pointer;

// A replaced allocator mixes its calls into this, which counts among a trial's results.
extern unsigned long allocator_log;

// A block's first cell is the number of cells after it, which is at least 1.
double *new_block(void);
// These show what they are given, and free it. A block or a slot may be null.
void show_block(double *block);
void show_slots(double **slots, int count);
void show_list(struct link *list);

// With a block in each slot if `is_full`, and otherwise in about half of them.
double **new_slots(int count, bool is_full);
struct link *new_list(int count);

// One `free` releases each of these.
// A search tree whose `count` + 1 nodes point into the first `count` + 1 cells.
struct branch *new_tree(const double *cells, int count);
// `count` pointers into the first `count` + 8 cells, each with 8 cells to read.
const double **new_views(const double *cells, int count);
// `count` letters and zeros, and one more zero.
char *new_text(int count);

// For a block with `__attribute__((cleanup))`.
static inline void release(double **block) { free(*block); }

// The bytes in use, or 0 until `measure_heap` has succeeded.
size_t live_heap(void);
bool measure_heap(void);

#ifdef __cplusplus
}
#endif
