// Many loops just large enough for threads, which is where a busy machine hurts most.
#include <stdio.h>

enum { CELLS = 24000, STEPS = 40000 };
static double field[2][CELLS];

__attribute__((noinline)) void smooth(double *next, const double *now, int n) {
  for (int i = 1; i < n - 1; i++)
    next[i] = (now[i - 1] + now[i] + now[i + 1]) / 3;
}

int main(void) {
  for (int i = 0; i < CELLS; i++)
    field[0][i] = 1 + i % 17;
  for (int step = 0; step < STEPS; step++)
    smooth(field[~step & 1], field[step & 1], CELLS);
  printf("%a\n", field[0][CELLS / 2]);
}
