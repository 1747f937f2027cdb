// The sweep over sorted claims agrees with a comparison of all pairs.
// RUN: %clang -O1 %s %runtime -o %t && %t
#include "pcc_region.h"

#include <assert.h>
#include <stdlib.h>

int main(void) {
  static __pcc_site site;
  __pcc_region *region = __pcc_open(&site, 2, 0, __pcc_fixed);
  int outcomes[2][2] = {{0}};
  srand(1);
  for (int round = 0; round < 20000; ++round) {
    struct { long low, high, owner; int writes; } claims[120];
    int many = round % 4 == 0, count = many ? 120 : rand() % 7, expected = 1;
    __pcc_gap gap = {0, 0};
    int stored = round % 3 ? rand() % (count + 1) : count;
    for (int i = 0; i < count; ++i) {
      long low = (1L << 40) + rand() % (many ? 40000 : 24);
      claims[i] = (__typeof__(claims[i])){low, low + rand() % 12 - 1, rand() % 4 - 1, rand() % 2};
      claims[i].writes &= i < stored;
      if (i < stored)
        __pcc_claim(region, low, claims[i].high, claims[i].owner, claims[i].writes);
      else if (low < gap.__low || claims[i].high > gap.__high)
        gap = __pcc_claim_read(region, low, claims[i].high, claims[i].owner);
      for (int j = 0; j < i; ++j) {
        long from = low > claims[j].low ? low : claims[j].low;
        int overlap = from < claims[i].high && from < claims[j].high;
        int same_owner = claims[i].owner >= 0 && claims[i].owner == claims[j].owner;
        expected &= !(overlap && !same_owner && (claims[i].writes || claims[j].writes));
      }
    }
    assert(__pcc_disjoint(region) == expected);
    ++outcomes[many][expected];
  }
  assert(outcomes[0][0] > 99 && outcomes[0][1] > 99 && outcomes[1][0] > 99 && outcomes[1][1] > 99);
  __pcc_close(region);
}
