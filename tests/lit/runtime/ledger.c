// Losses pause threads for longer each time, and steady gains forgive them.
// RUN: %clang %s %runtime -o %t && %t
#include "runtime.h"

#include <assert.h>

int main(void) {
  const int64_t ms = 1000000;
  __pcc_ledger ledger = {0};
  __pcc_book(&ledger, -ms / 2, 0);
  assert(ledger.__resume_at == 0);
  __pcc_book(&ledger, -3 * ms / 2, 0);
  assert(ledger.__resume_at == 8 * ms);
  for (int setback = 0; setback < 40; ++setback)
    __pcc_book(&ledger, -2 * ms, 0);
  assert(ledger.__resume_at == 256 * ms);

  __pcc_book(&ledger, 9000 * ms, 0);
  __pcc_book(&ledger, -20 * ms, 1000 * ms);
  assert(ledger.__resume_at == 256 * ms);
  __pcc_book(&ledger, -2 * ms, 1000 * ms);
  assert(ledger.__resume_at == 1008 * ms);
}
