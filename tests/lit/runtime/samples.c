// A loop learns from the clock whether its entries repay threads, and never stops asking.
// RUN: %clang %s %runtime -Wl,--wrap=__pcc_wall_time -o %t && env OMP_NUM_THREADS=2 %t
#include "runtime.h"

#include <assert.h>

enum { WORK = 20000, QUICK = 1000, LONG = 200000, DOUBTFUL = __pcc_doubtful };

static _Atomic int64_t now = 1;
int64_t __wrap___pcc_wall_time(void) { return now; }

static Prospect prospect(__pcc_site *site, int64_t work) {
  return __pcc_prospect(site, 99, work, DOUBTFUL);
}

static int entries_until_sample(__pcc_site *site) {
  int entries = 0;
  for (Prospect found; (found = prospect(site, WORK)) != UNMEASURED; ++entries)
    assert(found == TOO_QUICK);
  return entries;
}

static int quick_entries_on_threads(__pcc_site *site) {
  int entries = 0;
  for (; prospect(site, WORK) == SLOW; ++entries)
    __pcc_learn_pace(site, WORK, QUICK, true);
  return entries;
}

int main(void) {
  static __pcc_site site, large, early, late;
  assert(entries_until_sample(&early) == 799 && "with no workers, small loops add up first");
  now += 10 * MILLISECOND;
  assert(entries_until_sample(&late) == 49 && "a program that has run for a while waits less");
  __pcc_region *running = __pcc_open(&large, 99, 1L << 40, 0);
  __pcc_staff(running, 0);
  assert(prospect(&site, WORK) == TOO_QUICK && "nothing is timed inside a region");
  __pcc_close(running);
  assert(prospect(&site, WORK) == UNMEASURED);

  int rest = -1;
  for (int sample = 0; sample < 60; ++sample) {
    __pcc_learn_pace(&site, WORK, QUICK, false);
    int next = entries_until_sample(&site);
    assert(next >= rest && next <= 2 * rest + 2 && "the rest grows by steps");
    rest = next;
  }
  assert(rest > 1000 && rest <= 16384);

  static __pcc_site mapping;
  __pcc_mapping_test_time = 100 * MICROSECOND;
  for (int sample = 0; sample < 20; ++sample)
    __pcc_learn_pace(&mapping, WORK, QUICK, false);
  assert(entries_until_sample(&mapping) > 500000 && "costly samples are rare");
  __pcc_mapping_test_time = 0;

  __pcc_learn_pace(&site, WORK, LONG, false);
  assert(prospect(&site, WORK) == SLOW);
  assert(prospect(&site, WORK / 20) == TOO_QUICK && "time is in proportion to the estimate");
  int64_t expected = __pcc_expected_work(&site, 2 * WORK);
  assert(expected > 1.99 * LONG && expected < 2.01 * LONG);
  int after_long = quick_entries_on_threads(&site);
  assert(after_long > 4 && after_long < 20);
  __pcc_learn_pace(&site, WORK, 1000 * LONG, true);
  assert(quick_entries_on_threads(&site) > 20 * after_long && "a slow entry pays for more tries");
}
