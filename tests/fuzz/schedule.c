// Linked into pcc's build with -Wl,--wrap, between the program and OpenMP. It counts parallel
// regions, and under FUZZ_BACKWARDS runs a region's threads one at a time, the last first. Short
// loops on few cores otherwise tend to run in serial order, which hides a dependence.
#include <omp.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_CAPTURES = 64, ORDERED_FORKS_PER_TRIAL = 3 };

// A thread that waits at a barrier never passes the turn on.
static const double patience_s = 0.02;

typedef void outlined(int *, int *, ...);
void __real___kmpc_fork_call(void *place, int count, outlined *body, ...);
extern atomic_int fuzz_forks, fuzz_forks_in_trial;

struct region {
  outlined *body;
  void *captures[MOST_CAPTURES];
  int backwards;
  atomic_int finished;
};

#define FOUR(c, i) c[i], c[i + 1], c[i + 2], c[i + 3]
#define SIXTEEN(c, i) FOUR(c, i), FOUR(c, i + 4), FOUR(c, i + 8), FOUR(c, i + 12)

static void take_turn(int *global_id, int *bound_id, struct region *region) {
  int turn = omp_get_num_threads() - 1 - omp_get_thread_num();
  if (turn == 1)
    fuzz_forks++;
  double deadline = omp_get_wtime() + patience_s * turn;
  while (region->backwards && region->finished < turn && omp_get_wtime() < deadline)
    sched_yield();
  void **c = region->captures;
  region->body(global_id, bound_id, SIXTEEN(c, 0), SIXTEEN(c, 16), SIXTEEN(c, 32), SIXTEEN(c, 48));
  region->finished++;
}

void __wrap___kmpc_fork_call(void *place, int count, outlined *body, ...) {
  struct region region = {.body = body};
  region.backwards = getenv("FUZZ_BACKWARDS") && fuzz_forks_in_trial++ < ORDERED_FORKS_PER_TRIAL;
  if (count > MOST_CAPTURES)
    abort();
  va_list captures;
  va_start(captures, body);
  for (int i = 0; i < count; i++)
    region.captures[i] = va_arg(captures, void *);
  va_end(captures);
  __real___kmpc_fork_call(place, 1, (outlined *)take_turn, &region);
}
