// Long division agrees with the compiler's.
// RUN: %clang %s %runtime -o %t && %t
#include "pcc_region.h"

#include <assert.h>
#include <stdlib.h>

static __pcc_i128 any(void) {
  __pcc_u128 bits = 0;
  for (int part = 0; part < 4; ++part)
    bits = bits << 32 | (unsigned)mrand48();
  return (__pcc_i128)bits >> lrand48() % 128;
}

int main(void) {
  for (int round = 0; round < 20000; ++round) {
    __pcc_i128 a = any(), b = any();
    assert(__pcc_div(a, b) == (b ? a / b : 0));
  }
  assert(__pcc_div(-__pcc_largest - 1, -1) == (__pcc_i128)1 << 63);
}
