// What generated loops see of the program that runs them.
#pragma once
// The loop in `ballast` is then no candidate for threads.
#pragma clang system_header
#include "digest.h"

#ifdef __cplusplus
extern "C" {
#endif

// Every generated subscript is at least 0 and less than LENGTH.
enum { LENGTH = 2048, ROWS = 48 };

enum cell { CELL_8, CELL_16, CELL_32, CELL_64, CELL_FLOAT, CELL_DOUBLE, CELL_COMPLEX };

// One trial. The arrays hold the case's kind of cell, and may overlap unless it asks otherwise.
struct input {
  void *a, *b, *c;
  void *rows; // ROWS pointers to cells, with room for ROWS more cells after each
  int *p;     // ROWS indices from 0 to 255
  int n;      // -3 to 40
  int count;  // n, but at least 0
  int m;      // 0 to 7
  int s;      // a row stride: 0 to 16
  int d;      // a distance: 0 to 48
};

typedef void entry(const struct input *);

struct fuzz_case {
  int number;
  entry *run;
  enum cell cell;
  int apart;
};

extern const struct fuzz_case fuzz_cases[]; // ends with a null `run`

// This adds to the case's digest, as do the input's arrays after each trial.
void show_cells(const void *cells, size_t size);
#define SHOW_CELL(type, value)                                                                     \
  do {                                                                                             \
    type shown = value;                                                                            \
    show_cells(&shown, sizeof shown);                                                              \
  } while (0)

// Spells what its argument expands to.
#define NAME_OF(x) QUOTED(x)
#define QUOTED(x) #x

// Work that pcc's estimate counts and the optimiser deletes. A few trips of a loop that calls it
// pass the default work test. Returns 1.
static inline int ballast(void) {
  for (int k = 0; k < 30000; k++) {
  }
  return 1;
}

// Has a hidden state, which it adds to the digest.
unsigned unseen(unsigned value);

// Runs it on `a` and on `c` at once. It must show nothing, and the arrays must be apart.
void in_two_threads(entry *run, const struct input *in);

// Runs it in a forked child, and shows the child's digest.
void in_child(entry *run, const struct input *in);

#ifdef __cplusplus
}

// An allocator whose state moves a vector's pointers from their usual offsets.
template <class Cell, class State> struct Stateful {
  using value_type = Cell;
  State state = {};
  Cell *allocate(size_t count) { return (Cell *)operator new(count * sizeof(Cell)); }
  void deallocate(Cell *cells, size_t) { operator delete(cells); }
  bool operator==(const Stateful &) const { return true; }
};
#endif
