// A hull spans the rows that are asked for, and everything if an address wraps.
// RUN: %clang -O1 %s %runtime -o %t && %t
#include "pcc_region.h"

#include <assert.h>
#include <stdint.h>

static int spans(__pcc_gap hull, int64_t low, int64_t high) {
  return hull.__low == low && hull.__high == high;
}

int main(void) {
  int64_t rows[] = {500, 100, 700, 900, 300, INT64_MAX - 4};
  const char *table = (const char *)rows;
  assert(spans(__pcc_hull(table, 5, 8, -8, 16), 92, 916));
  assert(spans(__pcc_hull(table, 3, 16, 0, 8), 300, 708));
  assert(spans(__pcc_hull(table + 32, 2, -8, 0, 8), 300, 908));
  assert(spans(__pcc_hull(table, 6, 8, 0, 8), 0, INT64_MAX));
}
