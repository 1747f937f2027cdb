// A loop that threads make faster, but whose results a serial loop must then fetch from other cores.
#include <stdio.h>

enum { ROWS = 1200, WIDTH = 64, STEPS = 20000 };
static double table[ROWS][WIDTH];

__attribute__((noinline)) void fill(double seed) {
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < WIDTH; j++)
      table[i][j] = seed * j + i;
}

__attribute__((noinline)) double wander(void) {
  double sum = 0;
  for (unsigned i = 0, row = 0; i < ROWS; i++, row = (row + 547 + (sum < 0)) % ROWS)
    for (int j = 0; j < WIDTH; j += 8)
      sum = sum * 0.5 + table[row][j];
  return sum;
}

int main(void) {
  double result = 1;
  for (int step = 0; step < STEPS; step++) {
    fill(result / 4096);
    result = wander();
  }
  printf("%a\n", result);
}
