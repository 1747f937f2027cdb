// Ripples from stones dropped into a pond. Plain serial C: no pragma and no restrict.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 1536, HEIGHT = 768, STONES = 48, SHADES = 8 };

struct stone {
  double x, y, phase;
};

static double next_random(unsigned *state) {
  *state = *state * 1664525u + 1013904223u;
  return *state / 4294967296.0;
}

// Each stone needs the random state that the one before left.
static void drop(struct stone *stones, int count) {
  unsigned state = 7;
  for (int s = 0; s < count; s++) {
    stones[s].x = WIDTH * next_random(&state);
    stones[s].y = HEIGHT * next_random(&state);
    stones[s].phase = 6.28 * next_random(&state);
  }
}

// Rows are independent, provided that `water` does not overlap `stones`.
void ripple(double *water, int width, int height, const struct stone *stones, int count) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      double level = 0;
      for (int s = 0; s < count; s++) {
        double dx = x - stones[s].x, dy = y - stones[s].y;
        double distance = sqrt(dx * dx + dy * dy);
        level += sin(distance / 48 + stones[s].phase) / (1 + distance / 96);
      }
      water[y * width + x] = level;
    }
}

// Threads would add these in another order, and round differently.
double energy(const double *water, int size) {
  double total = 0;
  for (int i = 0; i < size; i++)
    total += water[i] * water[i];
  return total;
}

// Integer sums are exact in any order.
int count_crests(const double *water, int size) {
  int crests = 0;
  for (int i = 1; i < size - 1; i++)
    crests += water[i] > water[i - 1] && water[i] > water[i + 1];
  return crests;
}

int main(void) {
  struct stone stones[STONES];
  double *water = malloc(sizeof(double) * WIDTH * HEIGHT);
  if (!water)
    return 1;
  drop(stones, STONES);
  ripple(water, WIDTH, HEIGHT, stones, STONES);

  for (int y = 0; y < HEIGHT; y += 64) {
    for (int x = 0; x < WIDTH; x += 24)
      putchar(" .:-=+*#"[(int)((SHADES - 0.01) * (1 + tanh(water[y * WIDTH + x])) / 2)]);
    putchar('\n');
  }
  printf("energy %a, %d crests\n", energy(water, WIDTH * HEIGHT),
         count_crests(water, WIDTH * HEIGHT));
  free(water);
  return 0;
}
