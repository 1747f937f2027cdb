// What generated nests share with the program that times them.
#ifndef IRGRAPH_NEST_H
#define IRGRAPH_NEST_H

#include <math.h>

// Above the generator's capacity by an odd number of cache lines, so that the
// arrays do not all fall into the same cache sets.
enum { CELLS = (1 << 21) + 9 * 64 };

extern double a_f64[CELLS], w_f64[CELLS], b_f64[CELLS], c_f64[CELLS];
extern float a_f32[CELLS], w_f32[CELLS], b_f32[CELLS], c_f32[CELLS];
extern unsigned a_u32[CELLS], w_u32[CELLS], b_u32[CELLS], c_u32[CELLS];
extern unsigned char a_u8[CELLS], w_u8[CELLS], b_u8[CELLS], c_u8[CELLS];

struct input {
  void *a, *w, *rows;
  const void *b, *c;
  const int *order, *starts;
  int n, m, k;
};

typedef void (*nest_function)(const struct input *);

#endif
