// When an ordered loop asks for threads, by a clock that only its iterations move. The caller runs
// all blocks here, so threads never gain.
// RUN: %clang -O1 %s %runtime -Wl,--wrap=__pcc_wall_time,--wrap=__pcc_thread_time \
// RUN:   -Wl,--wrap=__pcc_run_job,--wrap=__pcc_idle_cores -o %t
// RUN: env OMP_NUM_THREADS=2 %t
#include "ordered_loop.h"

static _Atomic int64_t now = 1000 * MILLISECOND;
static int64_t trip_time, staged_time, rounds, visits;

int64_t __wrap___pcc_wall_time(void) { return now; }
int64_t __wrap___pcc_thread_time(void) { return now; }
int __wrap___pcc_idle_cores(void) { return 1; }

void __wrap___pcc_run_job(const Job *job) {
  rounds += job->parts > 1;
  job->run(job->context, 0);
}

typedef struct {
  __pcc_entry entry;
  long left;
} Frame;

static bool original(void *frame) {
  now += trip_time;
  return --((Frame *)frame)->left;
}

static int head(__pcc_block *block) {
  Frame *frame = (Frame *)block->__frame;
  block->__done = frame->left - 1;
  if (block->__trips >= frame->left)
    return __pcc_cold;
  frame->left -= block->__trips;
  return __pcc_finished;
}

static int body(__pcc_block *block) {
  now += staged_time * block->__trips;
  return __pcc_finished;
}

// Returns the time that it took, in hundredths of the original's.
static int64_t run(long entries, long trips, int64_t time, int64_t slowdown) {
  __pcc_ordered_loop loop = {&(__pcc_site){0},
                             &(__pcc_history){1},
                             {head, body},
                             .__head_offset = offsetof(Frame, left),
                             .__head_size = sizeof(long)};
  int64_t start = now;
  trip_time = time, staged_time = time * slowdown, rounds = visits = 0;
  for (long entry = 0; entry < entries; ++entry) {
    Frame frame = {.left = trips};
    run_loop(&loop, &frame.entry, original);
    visits += frame.entry.__visits;
  }
  return (now - start) * 100 / (entries * trips * time);
}

int main(void) {
  run(1, 900, MICROSECOND, 1);
  assert(!__pcc_worker_count() && "under a millisecond starts no workers");
  run(1, 2000, MICROSECOND, 1);
  assert(__pcc_worker_count() && rounds);

  run(10000, 100, 20, 1);
  assert(!rounds && visits < 50 && "short entries soon stay away");

  assert(run(1, 1000000, MICROSECOND, 4) <= 101 && rounds > 2 && "a loser is tried again, rarely");
  assert(run(5000, 200, MICROSECOND, 4) <= 101 && rounds > 2);
  assert(run(1, 2000, MILLISECOND, 4) <= 103 && rounds > 1);
}
