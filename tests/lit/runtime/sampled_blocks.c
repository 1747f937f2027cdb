// A sample runs its first trips alone. If they are slow, threads take the rest of that same entry.
// RUN: %clang %s %runtime -Wl,--wrap=__pcc_wall_time -o %t
// RUN: env OMP_NUM_THREADS=3 PCC_FORCE_THREADS=1 %t 3 && env OMP_NUM_THREADS=1 %t 1
#include "runtime.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

static _Atomic int64_t now = 1;
int64_t __wrap___pcc_wall_time(void) { return now; }

typedef struct {
  long slow_from, total, last;
  _Atomic unsigned members;
} Loop;

static void body(__pcc_member *member, void *captures) {
  Loop *loop = captures;
  for (const __pcc_share *own; (own = __pcc_next_block(member));) {
    loop->members |= 1 << member->number;
    *(__pcc_share *)own->__results = *own;
    for (long trip = own->__first; trip < own->__first + own->__trips; ++trip) {
      now += trip >= loop->slow_from ? MILLISECOND : 0;
      *(long *)__pcc_buffer(member, 0, own->__number) += trip;
      *(long *)__pcc_buffer(member, 1, own->__number) = trip;
      errno = trip ? errno : EDOM;
    }
  }
}

static int threads_used(long trips, long slow_from) {
  __pcc_site site = {.__enough_work = INT64_MAX};
  Loop loop = {slow_from};
  errno = 0;
  __pcc_region *region = __pcc_open(&site, trips, trips, __pcc_doubtful | __pcc_guessed);
  assert(__pcc_reduced(region, (long)&loop.total, 0, 8, 8, __pcc_signed, __pcc_add));
  assert(__pcc_scratch(region, (long)&loop.last, 0, 8, false));
  assert(__pcc_launch(region, sizeof(__pcc_share), 0));
  assert(!__pcc_may_be_slow(&site, trips) && "a recursion under the sample is not sampled");
  __pcc_fork(region, body, &loop);
  long next = 0;
  const __pcc_share *share;
  for (long block = 0; (share = (__pcc_share *)__pcc_record(region, block)); ++block) {
    assert(share->__first == next && "the records hold every trip, in order");
    next += share->__trips;
  }
  __pcc_close(region);
  assert(next == trips && loop.total == trips * (trips - 1) / 2 && loop.last == trips - 1);
  assert(errno == EDOM);
  return __builtin_popcount(loop.members);
}

int main(int argc, char **argv) {
  int threads = atoi(argv[1]);
  assert(threads_used(1000, 1000) == 1 && !__pcc_worker_count());
  assert(threads_used(2, 0) == 1);
  assert(threads_used(14, 0) == threads);
  assert(threads_used(100000, 50000) == threads);
}
