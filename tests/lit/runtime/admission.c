// When a loop gets no threads.
// RUN: %clang %s %runtime -lm -o %t && env OMP_NUM_THREADS=2 %t
#include "runtime.h"

#include <assert.h>
#include <fenv.h>

int main(void) {
  static __pcc_site site, paused;
  const long much = 1L << 40;
  assert(!__pcc_open(&site, 99, 30000, 0) && "too little work so far to start threads");

  __pcc_region *first = __pcc_open(&site, 99, much, 0);
  assert(first && first->threads == 2);
  assert(!__pcc_open(&site, 99, much, __pcc_forced) && "another region has them");
  __pcc_region *fixed = __pcc_open(&site, 99, much, __pcc_fixed);
  assert(fixed && fixed->threads == 1);
  __pcc_close(fixed);
  __pcc_close(first);

  assert(!__pcc_open(&site, 99, much, 2L << 32) && "two threads do not make up for this copy");

  paused.__ledger.__resume_at = __pcc_wall_time() + 1999 * MILLISECOND;
  assert(!__pcc_open(&paused, 99, much, 0));
  feenableexcept(FE_DIVBYZERO);
  assert(!__pcc_open(&site, 99, much, __pcc_forced) && "traps must come in order");
  fedisableexcept(FE_DIVBYZERO);
  assert(__pcc_open(&site, 99, much, __pcc_forced));
}
