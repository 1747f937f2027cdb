// Wherever the costly trips lie and whatever the schedule, an idle thread takes some of them.
// RUN: %clang %s %runtime -o %t && env OMP_NUM_THREADS=2 %t && env OMP_NUM_THREADS=5 %t
#include "runtime.h"

#include <assert.h>

enum { TRIPS = 100000, COSTLY = TRIPS / 100 };

typedef struct {
  long first_costly;
  _Atomic unsigned members;
} Loop;

// A costly trip lasts until a second member has one too.
static void body(__pcc_member *member, void *captures) {
  Loop *loop = captures;
  for (const __pcc_share *own; (own = __pcc_next_block(member));)
    if (own->__first < loop->first_costly + COSTLY &&
        own->__first + own->__trips > loop->first_costly)
      for (loop->members |= 1 << member->number; __builtin_popcount(loop->members) < 2;)
        sched_yield();
}

int main(void) {
  unsigned alarm(unsigned);
  alarm(60);
  const int schedules[] = {0, __pcc_cyclic, __pcc_dynamic, __pcc_guided};
  for (int schedule = 0; schedule < 4; ++schedule)
    for (long first = 0; first < TRIPS; first += (TRIPS - COSTLY) / 3) {
      Loop loop = {first};
      int flags = schedules[schedule] | __pcc_guessed | __pcc_forced;
      __pcc_region *region = __pcc_open(&(__pcc_site){0}, TRIPS, 10000000, flags);
      assert(__pcc_launch(region, 0, 0));
      __pcc_fork(region, body, &loop);
      __pcc_close(region);
    }
}
