// Prints, in microseconds: how long until a worker runs the first region's second iteration, how
// long that whole entry takes, and what a later one costs. Build with -fml-policy=all.
#include <stdio.h>
#include <time.h>

enum { REPEATS = 900 }; // -fml-policy=all forces a loop's first 1,000 entries
static double times[64];
static volatile int count = 2;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

double (*clock_in_loop)(void) = now;

__attribute__((noinline)) static void stamp(int n) {
#pragma pcc independent
  for (int i = 0; i < n; i++)
    times[8 * i] = clock_in_loop();
}

int main(void) {
  times[0] = now();
  double start = now();
  stamp(count);
  double first = now(), on_worker = times[8];
  for (volatile int repeat = 0; repeat < REPEATS; repeat++)
    stamp(count);
  printf("%f %f %f\n", on_worker - start, first - start, (now() - first) / REPEATS);
}
