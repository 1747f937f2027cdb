// Prints, in microseconds, how long the first region takes to start and what a later one costs.
// A region is two iterations of nothing, so build with -fml-policy=all.
#include <stdio.h>
#include <time.h>

enum { REPEATS = 900 }; // -fml-policy=all forces a loop's first 1,000 entries
static int cells[64];
static volatile int count = 2;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

__attribute__((noinline)) static void touch(int n) {
  for (int i = 0; i < n; i++)
    cells[16 * i] += i;
}

int main(void) {
  now();
  double start = now();
  touch(count);
  double first = now();
  for (volatile int repeat = 0; repeat < REPEATS; repeat++)
    touch(count);
  printf("%f %f\n", first - start, (now() - first) / REPEATS);
  return cells[16] != REPEATS + 1;
}
