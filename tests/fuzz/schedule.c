// Linked into pcc's build with -Wl,--wrap, between the program and OpenMP. It counts parallel
// regions, and under FUZZ_BACKWARDS runs a region's threads one at a time, the last first. Short
// loops on few cores otherwise tend to run in serial order, which hides a dependence.
#include <omp.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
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

// With turns, the first thread would take a whole dynamic schedule, in serial order and with no
// race. So each thread gets every n-th iteration, from the end: one of the orders that OpenMP
// allows.
static _Thread_local int64_t next_iteration, first_iteration;
void __real___kmpc_dispatch_init_8(void *, int, int, int64_t, int64_t, int64_t, int64_t);
int __real___kmpc_dispatch_next_8(void *, int, int *, int64_t *, int64_t *, int64_t *);

void __wrap___kmpc_dispatch_init_8(void *place, int id, int schedule, int64_t first, int64_t last,
                                   int64_t step, int64_t chunk) {
  if (!getenv("FUZZ_BACKWARDS"))
    __real___kmpc_dispatch_init_8(place, id, schedule, first, last, step, chunk);
  first_iteration = first;
  next_iteration = last - (omp_get_num_threads() - 1 - omp_get_thread_num());
}

int __wrap___kmpc_dispatch_next_8(void *place, int id, int *is_last, int64_t *from, int64_t *to,
                                  int64_t *step) {
  if (!getenv("FUZZ_BACKWARDS"))
    return __real___kmpc_dispatch_next_8(place, id, is_last, from, to, step);
  *from = *to = next_iteration;
  next_iteration -= omp_get_num_threads();
  return *from >= first_iteration;
}

// A schedule is only flags to the run-time library, so each entry of a loop gets the next one. With
// turns, those in which the first thread would take everything are left out.
enum { DYNAMIC = 1, CYCLIC = 8, GUIDED = 16, CHUNK = 256 };
void *__real___pcc_open(void *site, int64_t trips, int64_t work, int flags);

void *__wrap___pcc_open(void *site, int64_t trips, int64_t work, int flags) {
  static const int schedules[] = {0,       CYCLIC, CYCLIC + CHUNK,      CYCLIC + 3 * CHUNK,
                                  DYNAMIC, GUIDED, DYNAMIC + 2 * CHUNK, GUIDED + CHUNK};
  static atomic_uint entries;
  int schedule = schedules[entries++ % (getenv("FUZZ_BACKWARDS") ? 4 : 8)];
  return __real___pcc_open(site, trips, work,
                           (flags & ~(DYNAMIC | CYCLIC | GUIDED)) % CHUNK | schedule);
}
