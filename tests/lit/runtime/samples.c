// A loop with a low estimate gets threads after two slow samples in a row, and is sampled again.
// RUN: %clang %s %runtime -o %t && env OMP_NUM_THREADS=2 %t
#include "runtime.h"

#include <assert.h>

enum { WORK = 20000, QUICK = 5000, LONG = 60000 };

static int entries_until_sample(__pcc_site *site, Prospect expected) {
  int entries = 0;
  for (Prospect found; (found = __pcc_prospect(site, WORK)) != UNMEASURED; ++entries)
    assert(found == expected);
  return entries;
}

int main(void) {
  static __pcc_site site, large;
  assert(!__pcc_open(&site, 99, WORK, __pcc_doubtful) && "it does not start the threads");
  __pcc_region *running = __pcc_open(&large, 99, 1L << 40, 0);
  __pcc_staff(running, 0);
  assert(__pcc_prospect(&site, WORK) == TOO_QUICK && "nor is it timed inside a region");
  __pcc_close(running);

  __pcc_region *sample = __pcc_open(&site, 99, WORK, __pcc_doubtful);
  assert(sample && sample->threads == 1);
  __pcc_close(sample); // as after a failed guard
  __pcc_sample(&site, WORK, LONG);
  assert(entries_until_sample(&site, TOO_QUICK) == 256);
  __pcc_sample(&site, WORK, LONG);
  assert(__pcc_prospect(&site, WORK / 4) == TOO_QUICK && "time is in proportion to the estimate");
  assert(entries_until_sample(&site, SLOW) == 255);
  __pcc_sample(&site, WORK, QUICK);
  assert(entries_until_sample(&site, TOO_QUICK) == 256);
}
