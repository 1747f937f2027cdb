// Linked into pcc's build with -Wl,--wrap, between the program and the workers. It counts jobs that
// run on threads, and under FUZZ_BACKWARDS runs a job's parts one at a time, the last first. Short
// loops on few cores otherwise tend to run in serial order, which hides a dependence.
#define _GNU_SOURCE
#include "runtime.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { ORDERED_FORKS_PER_TRIAL = 3 };

// A part of a pipeline waits for the one before, and so never passes the turn on.
static const int64_t PATIENCE = 20 * MILLISECOND;

void __real___pcc_run_job(const Job *job);
extern atomic_int fuzz_forks, fuzz_forks_in_trial;

// The clock leaps once, a few blocks into a sample, so that threads take over the rest.
int64_t __real___pcc_wall_time(void);
static atomic_long leaps, reads_until_leap;

int64_t __wrap___pcc_wall_time(void) {
  leaps += reads_until_leap > 0 && --reads_until_leap == 0;
  return __real___pcc_wall_time() + leaps * 100 * MILLISECOND;
}

typedef struct {
  const Job *job;
  atomic_int finished;
} Turns;

static void take_turn(void *context, int part) {
  Turns *turns = context;
  int turn = turns->job->parts - 1 - part;
  int64_t deadline = __real___pcc_wall_time() + PATIENCE * turn;
  while (turns->finished < turn && __real___pcc_wall_time() < deadline)
    sched_yield();
  turns->job->run(turns->job->context, part);
  turns->finished++;
}

void __wrap___pcc_run_job(const Job *job) {
  Turns turns = {job, 0};
  Job backwards = {take_turn, &turns, job->parts, job->stack_use, .waits_for_workers = true};
  fuzz_forks += job->parts > 1;
  bool is_ordered =
      job->parts > 1 && getenv("FUZZ_BACKWARDS") && fuzz_forks_in_trial++ < ORDERED_FORKS_PER_TRIAL;
  __real___pcc_run_job(is_ordered ? &backwards : job);
}

// A schedule is only flags to the run-time library, so each entry of a loop gets the next one.
// Every third entry starts as a sample, unless its blocks are fixed or it is a restructured nest's.
enum { DYNAMIC = __pcc_dynamic, CYCLIC = __pcc_cyclic, GUIDED = __pcc_guided, CHUNK = __pcc_chunk };
void *__real___pcc_open(__pcc_site *site, int64_t trips, int64_t work, int64_t flags);

void *__wrap___pcc_open(__pcc_site *site, int64_t trips, int64_t work, int64_t flags) {
  static const int schedules[] = {0,       CYCLIC, CYCLIC + CHUNK,      CYCLIC + 3 * CHUNK,
                                  DYNAMIC, GUIDED, DYNAMIC + 2 * CHUNK, GUIDED + CHUNK};
  static atomic_uint entries;
  unsigned entry = entries++;
  int schedule = schedules[entry % 8];
  bool is_nest = strstr(site->__file, "restructured ") == site->__file;
  if (entry % 3 == 2 && !(flags & __pcc_fixed) && !is_nest) {
    flags |= __pcc_guessed;
    __atomic_store_n(&site->__enough_work, INT64_MAX, __ATOMIC_RELAXED);
    reads_until_leap = 2 + entry / 3 % 4;
  }
  return __real___pcc_open(site, trips, work,
                           (flags & ~(DYNAMIC | CYCLIC | GUIDED)) % CHUNK | (flags & DESCENDS) |
                               schedule);
}
