#include <math.h>
#include <stdlib.h>

void grow(double *level, const double *shocks, int steps, int stride) {
  for (int step = 0; step < steps; step += stride)
    level[step] = level[step] * exp(0.01 * shocks[step]);
}

double price(double strike, int steps, int paths, unsigned seed) {
  double *level = malloc(steps * sizeof *level), *shocks = malloc(steps * sizeof *shocks), sum = 0;
  for (int step = 0; step < steps; step++)
    level[step] = 1;
  for (int path = 0; path < paths; path++) {
    for (int step = 0; step < steps; step++) {
      seed = seed * 1664525u + 1013904223u;
      shocks[step] = (seed >> 8) / 8388608.0 - 1;
    }
    grow(level, shocks, steps, 1 + path % 2);
    sum += level[path] > strike ? level[path] - strike : 0;
  }
  free(shocks);
  return sum / paths;
}
