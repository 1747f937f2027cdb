// What generated ordered loops see of the program that runs them.
#pragma once
#include "digest.h"
#include "heap.h"

#include <ctype.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_ARRAYS = 32 };

struct record {
  double x;
  float y;
  unsigned key;
};

struct node {
  struct node *next;
  int i;
  unsigned visits;
};

// One trial.
struct input {
  void *at[MOST_ARRAYS];
  int n;        // iterations, in which `i` is each of 0..n - 1
  int m;        // 0 to 7
  int stride;   // 0 to 8
  int distance; // 0 to n
  int stop;     // the `i` of the first iteration with a `MARK`, if it is in 0..n - 1
  double limit; // 0 to 1
  unsigned long seed;
  FILE *file;       // writing to it fails in some trials
  const char *path; // likewise
};

// What an array holds. "Past the stop" is in the iterations after `stop`, if the case `STOPS`.
enum kind {
  // Any values. `warn` changes them. Arrays of one kind may overlap, and bytes may lie in words.
  FLOAT = 'f',
  DOUBLE = 'd',
  EXTENDED = 'L',
  BYTE = 'b',
  SHORT = 'h',
  UNSIGNED = 'u',
  WORD = 'w',
  RECORD = 'r', // a lone DOUBLE may be a record's `x`
  // These may overlap too.
  COUNT = 'c', // 0 to n
  BOUND = 'n', // n
  // These are on their own.
  INDEX = 'x',    // 0 to n - 1
  MARK = 'm',     // 0 before the stop, 10 at it, and either after it
  FLAG = 's',     // 0, or 10 now and then
  ORDER = 'o',    // the `i` of each iteration
  LIST = 'l',     // the first of n nodes; past the stop, the links may be wild
  POINTER = 'p',  // to doubles; null or wild past the stop
  DIVISOR = 'z',  // 1 to 3; 0 past the stop
  SMALL = 'k',    // 0 to 7; wild past the stop
  GUARDED = 'g',  // doubles; unmapped past the stop
  ARGUMENT = 'e', // doubles, of which some are outside the domains of libm
  RESULT = 'y',   // doubles, which may become NaN
};

enum trait {
  DOWN = 1,   // `i` falls
  STOPS = 2,  // the loop is sure to end at `stop`
  WRITES = 4, // to streams
  RAISES = 8, // floating-point exceptions, by operations that are neither dead nor folded
};

struct fuzz_case {
  int number;
  long (*run)(const struct input *);
  // Two characters for each of `at`: its kind, and a digit. That is the number of cells for each
  // iteration, with 16 more in all. 0 is a lone cell.
  const char *arrays;
  int traits;
};

extern const struct fuzz_case fuzz_cases[]; // ends with a null `run`

void show_extended(long double value);

// Counts a variable of static duration among the trial's memory.
void watch(const void *variable, size_t size);

// Shows all memory and errno, prints, draws random numbers, and changes some cells.
void warn(int i);

// A target for pointers whose code pcc never sees. It counts its calls in the trial.
double unknown_target(double value);

#ifdef __cplusplus
}

// Shows when it is destroyed, and what a variable holds by then.
template <class Value> struct Witness {
  const Value &value;
  ~Witness() { show_extended(value); }
};

// Counts its destruction.
struct Scope {
  unsigned &count;
  ~Scope() { count = count * 3 + 1; }
};

struct Order {
  const int *first, *last;
  const int *begin() const { return first; }
  const int *end() const { return last; }
};

// A first base, which moves a second one away from the start of the object.
struct Mixin {
  virtual void mix() {}
};

struct Entry {
  double value;
  long place;
  Entry(double value, long place) : value(value), place(place) {}
};

// Shows a vector or a string, and leaves it as new.
template <class Sequence> [[gnu::noinline]] void show_sequence(Sequence &sequence) {
  show_bytes(sequence.data(), sequence.size() * sizeof sequence[0]);
  show_integer(sequence.capacity());
  Sequence().swap(sequence);
}

// Likewise for a vector of those.
template <class Rows> [[gnu::noinline]] void show_rows(Rows &rows) {
  for (auto &row : rows)
    show_sequence(row);
  show_integer(rows.capacity());
  Rows().swap(rows);
}
#endif
