// Notices when threads cost more time than they save, as on a busy machine, and pauses them.
#include "runtime.h"

// Old gains excuse this much loss, and no more.
static const int64_t MAX_CREDIT = 20 * MILLISECOND;
static const int64_t MAX_DEBT = MILLISECOND;
static const int64_t MAX_PAUSE = 2000 * MILLISECOND;
// A pause lasts 4 times the loss at first and 128 times at last, so that retries cost under 1%.
enum { FIRST_PAUSE_FACTOR = 4, MAX_DOUBLINGS = 5 };

// A pause that seems longer than any can be is from before the clock was set back.
bool __pcc_is_paused(const __pcc_ledger *ledger, int64_t now) {
  return now < ledger->__resume_at && ledger->__resume_at - now <= MAX_PAUSE;
}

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
