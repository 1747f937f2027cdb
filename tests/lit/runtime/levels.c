// Few trips hand the threads inward, on any team, if the loops there hold enough of the work.
// RUN: %clang %s %runtime -o %t && %t
#include "runtime.h"

#include <assert.h>

enum { LONG = 30000000, SHORT = 20000, ALL = 16 * __pcc_inner_share };

static Refusal level(int64_t trips, int threads, int64_t trip, int flags, __pcc_site *site) {
  __pcc_region region = {.site = site, .trips = trips, .work = trips * trip, .flags = flags};
  return __pcc_choose_level(&region, threads);
}

#define LEVEL(...) level(__VA_ARGS__, &(__pcc_site){0})

int main(void) {
  for (int threads = 2; threads <= 64; threads *= 2) {
    for (int trips = 2; trips <= threads * 3 / 4; ++trips)
      assert(LEVEL(trips, threads, LONG, ALL) == FEW_TRIPS);
    assert(LEVEL(threads, threads, LONG, ALL) == ADMITTED);
    assert(LEVEL(threads + 1, threads, LONG, ALL) == FEW_TRIPS);
    assert(LEVEL(threads + 1, threads, SHORT, ALL) == ADMITTED);
    assert(LEVEL(20 * threads + 1, threads, LONG, ALL) == ADMITTED);
    assert(LEVEL(2, threads, LONG, 0) == ADMITTED);
  }
  assert(LEVEL(8, 64, LONG, ALL / 2) == ADMITTED && "half of each trip would be serial");

  __pcc_site site = {0};
  assert(level(3, 64, LONG, __pcc_calls_loops, &site) == SAMPLE);
  __pcc_learn_share(&site, 0, 1000);
  assert(level(3, 64, LONG, __pcc_calls_loops, &site) == ADMITTED);
  __pcc_learn_share(&site, 990, 1000);
  assert(level(3, 64, LONG, __pcc_calls_loops, &site) == FEW_TRIPS);
}
