// Each schedule runs every iteration once, in ascending order for each member, on any team.
// RUN: %clang %s %runtime -o %t
// RUN: env OMP_NUM_THREADS=3 %t && env OMP_NUM_THREADS=4 OMP_THREAD_LIMIT=2 %t
#include "runtime.h"

#include <assert.h>

enum { MOST = 1000 };
static int owner[MOST];

static void visit(__pcc_member *member, void *visits) {
  long last = -1;
  for (const __pcc_share *own; (own = __pcc_next_block(member)); --last) {
    assert(own->__first > last && own->__trips > 0);
    for (last = own->__first; last < own->__first + own->__trips; ++last) {
      __atomic_fetch_add((int *)visits + last, 1, __ATOMIC_RELAXED);
      owner[last] = member->number;
    }
  }
}

static long run(long trips, int flags) {
  __pcc_site site = {0};
  int visits[MOST] = {0};
  __pcc_region *region = __pcc_open(&site, trips, 1L << 30, flags | __pcc_forced);
  long blocks = __pcc_launch(region, 8, 0);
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
  assert(owner[9] == 0 && owner[10] == 1 && owner[60] == 0);
  run(MOST, 0);
  assert(owner[0] == 0 && owner[MOST / 4] == 0 && owner[MOST - 1] > 0);
}
