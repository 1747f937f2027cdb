// An overlap test is exact at both ends, and passes on no margin that may have been clamped.
// RUN: %clang -O1 %s %runtime -o %t && %t
#include "pcc_region.h"

#include <assert.h>
#include <stdint.h>

int main(void) {
  assert(__pcc_apart(180, 100, -80, -40, 0) && !__pcc_apart(179, 100, -80, -40, 0));
  assert(__pcc_apart(60, 100, -80, -40, 0) && !__pcc_apart(61, 100, -80, -40, 0));
  assert(__pcc_apart(100, 100, -80, -40, 1) && !__pcc_apart(100, 100, -80, -40, 0));
  assert(!__pcc_apart(101, 100, -80, -40, 1));
  assert(__pcc_apart(INT64_MAX, INT64_MIN, -1, -1, 0));
  assert(!__pcc_apart(INT64_MAX, INT64_MIN, -INT64_MAX, -1, 0));
}
