// Each schedule runs every iteration once, on any team, and starts each member on its own part.
// RUN: %clang %s %runtime -o %t
// RUN: env OMP_NUM_THREADS=3 %t && env OMP_NUM_THREADS=4 OMP_THREAD_LIMIT=2 %t
#include "runtime.h"

#include <assert.h>

enum { MOST = 1000 };
static long first_trips[3];

static void visit(__pcc_member *member, void *visits) {
  bool is_first = true;
  for (const __pcc_share *own; (own = __pcc_next_block(member)); is_first = false) {
    assert(own->__trips > 0);
    if (is_first)
      first_trips[member->number] = own->__first;
    for (long trip = own->__first; trip < own->__first + own->__trips; ++trip)
      __atomic_fetch_add((int *)visits + trip, 1, __ATOMIC_RELAXED);
  }
}

static long run(long trips, int flags) {
  __pcc_site site = {0};
  int visits[MOST] = {0};
  __pcc_region *region = __pcc_open(&site, trips, 1L << 30, flags | __pcc_forced);
  assert(__pcc_launch(region, 8, 0));
  long blocks = region->blocks;
  __pcc_fork(region, visit, visits);
  __pcc_close(region);
  for (int trip = 0; trip < MOST; ++trip)
    assert(visits[trip] == (trip < trips));
  return blocks;
}

int main(void) {
  const int schedules[] = {0, __pcc_cyclic, __pcc_dynamic, __pcc_guided};
  const long sizes[] = {2, 3, 7, 129, MOST};
  for (int schedule = 0; schedule < 4; ++schedule)
    for (int size = 0; size < 5; ++size)
      for (int chunk = 0; chunk < 3; ++chunk)
        for (int fixed = 0; fixed < 2; ++fixed)
          run(sizes[size], schedules[schedule] | chunk * __pcc_chunk | fixed * __pcc_fixed);

  assert(run(MOST, __pcc_cyclic | 10 * __pcc_chunk) == 100);
  assert(first_trips[0] == 0 && first_trips[1] == 10);
  run(MOST, 0);
  assert(first_trips[0] == 0 && first_trips[1] >= MOST / 3);
}
