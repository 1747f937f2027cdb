// A slow loop whose estimate is a guess gets its threads, whatever the first samples met.
// RUN: %clang %s %runtime -Wl,--wrap=__pcc_wall_time,--wrap=__pcc_book,--wrap=__pcc_idle_cores -o %t
// RUN: env OMP_NUM_THREADS=8 %t
#include "runtime.h"

#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

enum { TEAM = 8, LOW = 1000, GUESS = __pcc_guessed | __pcc_doubtful };

static _Atomic int64_t now = 1;
int64_t __wrap___pcc_wall_time(void) { return now; }
void __wrap___pcc_book(__pcc_ledger *ledger, int64_t gain, int64_t time) {}
int __wrap___pcc_idle_cores(void) { return TEAM; }

typedef struct {
  int64_t trips, estimate, terms, trip_time;
  void (*callee)(void);
  bool collapses;
  __pcc_site site;
} Loop;

static void body(__pcc_member *member, void *captures) {
  const Loop *loop = captures;
  for (const __pcc_share *own; (own = __pcc_next_block(member));) {
    now += own->__trips * loop->trip_time;
    if (loop->callee)
      loop->callee();
  }
}

// The threads that one entry got, or 0 if the original loop ran.
static int enter(Loop *loop) {
  __pcc_region *region = __pcc_may_be_slow(&loop->site, loop->estimate)
                             ? __pcc_open(&loop->site, loop->trips, loop->estimate, loop->terms)
                             : NULL;
  if (!region)
    return 0;
  if (loop->collapses)
    __pcc_collapse(region);
  assert(__pcc_launch(region, 0, 0));
  __pcc_fork(region, body, loop);
  int threads = region->threads;
  __pcc_close(region);
  return threads;
}

static void enter_a_slow_callee(void) {
  assert(enter(&(Loop){3, LOW, GUESS, 10 * MILLISECOND}) == 2);
}

static void *enter_once(void *loop) {
  enter(loop);
  return NULL;
}

static sigjmp_buf way_out;
static void jump_out(int number) { siglongjmp(way_out, 1); }
static void time_out(void) { raise(SIGALRM); }

int main(void) {
  assert(enter(&(Loop){2, LOW, GUESS, MILLISECOND, enter_a_slow_callee}) == 1);
  assert(__pcc_worker_count() == 1);
  assert(enter(&(Loop){100, LOW, GUESS, MILLISECOND}) == TEAM && "workers that it has to start");
  assert(enter(&(Loop){100, LOW, GUESS, MILLISECOND}) == TEAM && "workers that exist");
  assert(enter(&(Loop){2, LOW, GUESS, MILLISECOND, .collapses = true}) == TEAM);

  Loop pair = {2, LOW, GUESS | __pcc_calls_loops, 10 * MICROSECOND};
  enter(&pair);
  enter(&pair);
  assert(enter(&pair) == 2 && "its callees have no use for the threads");

  Loop moved = {4, LOW, GUESS};
  pthread_t other;
  pthread_create(&other, NULL, enter_once, &moved);
  pthread_join(other, NULL);
  moved.trip_time = MILLISECOND;
  assert(enter(&moved) == 3 && "the thread that timed it has ended");

  static Loop interrupted = {4, LOW, GUESS, MILLISECOND, time_out};
  signal(SIGALRM, jump_out);
  if (!sigsetjmp(way_out, true))
    enter(&interrupted);
  interrupted.callee = NULL;
  assert(enter(&interrupted) == 3 && "a handler has left its sample");

  Loop narrow = {100, 1000 * LOW, __pcc_guessed | 2L << 32, MILLISECOND};
  __pcc_forget_pace(&narrow.site);
  assert(enter(&narrow) == TEAM && "a slower copy is not sampled");

  Loop inspected = {4, LOW, GUESS, 10 * MICROSECOND, .site.__least_work = 500 * LOW};
  assert(enter(&inspected));
  for (int entry = 0; entry < 100; ++entry)
    assert(!enter(&inspected) && "it repays threads, but not its inspectors");
  assert(!enter(&(Loop){4, LOW, GUESS, MILLISECOND, .site.__least_work = 5000 * LOW}));
}
