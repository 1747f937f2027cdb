// Estimates of work know nothing of cache misses. So a loop that falls somewhat short of the work
// test is now and then timed on one thread, and gets threads if it took long enough for them.
#include "runtime.h"

// What the work test's 80,000 cycles stand for.
enum { ENOUGH_NANOSECONDS = 30000 };
enum { ENTRIES_PER_SAMPLE = 256 };

// The program's own threads may get here at once. An update that is lost only delays a sample.
static int64_t peek(const int64_t *cell) { return __atomic_load_n(cell, __ATOMIC_RELAXED); }
static void poke(int64_t *cell, int64_t value) { __atomic_store_n(cell, value, __ATOMIC_RELAXED); }

Prospect __pcc_prospect(__pcc_site *site, int64_t work) {
  if (!__pcc_threads_are_idle())
    return TOO_QUICK;
  int64_t left = peek(&site->__until_sample), enough = peek(&site->__enough_work);
  if (!left)
    return UNMEASURED;
  poke(&site->__until_sample, left - 1);
  return work >= enough ? SLOW : TOO_QUICK;
}

void __pcc_sample(__pcc_site *site, int64_t work, int64_t nanoseconds) {
  int64_t enough = nanoseconds > 0 ? 1 + work * ENOUGH_NANOSECONDS / nanoseconds : INT64_MAX;
  int64_t before = site->__sampled_work ? site->__sampled_work : INT64_MAX;
  // A page fault or another process slows one entry, so it takes two slow samples in a row.
  poke(&site->__enough_work, enough > before ? enough : before);
  poke(&site->__until_sample, !site->__sampled_work ? 0 : ENTRIES_PER_SAMPLE);
  site->__sampled_work = enough;
}
