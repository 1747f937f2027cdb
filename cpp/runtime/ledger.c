// Notices when threads cost more time than they save, as on a busy machine, and pauses them.
#include "runtime.h"

#include <time.h>

// Old gains excuse this much loss, and no more.
static const int64_t MAX_CREDIT = 20 * MILLISECOND;
static const int64_t MAX_DEBT = MILLISECOND;
static const int64_t MAX_PAUSE = 2000 * MILLISECOND;
// A pause lasts 4 times the loss at first and 128 times at last, so that retries cost under 1%.
enum { FIRST_PAUSE_FACTOR = 4, MAX_DOUBLINGS = 5 };

static int64_t read_clock(clockid_t clock) {
  struct timespec time = {0, 0};
  clock_gettime(clock, &time);
  return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

int64_t __pcc_wall_time(void) { return read_clock(CLOCK_MONOTONIC); }

int64_t __pcc_thread_time(void) { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

void __pcc_book(__pcc_ledger *ledger, int64_t gain, int64_t now) {
  ledger->__credit += gain;
  if (ledger->__credit >= MAX_CREDIT) {
    ledger->__credit = MAX_CREDIT;
    ledger->__setbacks = 0;
  } else if (ledger->__credit < -MAX_DEBT) {
    int64_t pause = -ledger->__credit * (FIRST_PAUSE_FACTOR << ledger->__setbacks);
    ledger->__resume_at = now + (pause < MAX_PAUSE ? pause : MAX_PAUSE);
    ledger->__setbacks += ledger->__setbacks < MAX_DOUBLINGS;
    ledger->__credit = 0;
  }
}
