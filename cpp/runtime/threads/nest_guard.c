// Checks that the arrays of a restructured nest are the distinct memory that its proof took them
// for.
#include "pcc_nest.h"
#include "runtime.h"

#include <errno.h>
#include <string.h>

int __pcc_may_reorder(const __pcc_extent *extents, int count) {
  // A trap must come from the first iteration that raises it.
  if (__pcc_traps(__pcc_float_state()))
    return 0;
  int caller_errno = errno;
  __pcc_region ranges = {0};
  int64_t owner = 0, bytes = 0; // a byte takes about a cycle, or more
  for (const __pcc_extent *each = extents; each < extents + count; ++each) {
    int64_t base = (int64_t)each->__base;
    bytes += (each->__high - each->__low) * greatest(each->__rows, 1);
    if (!each->__rows)
      __pcc_claim(&ranges, base + each->__low, base + each->__high, owner++, (int)each->__writes);
    else
      __pcc_claim(&ranges, base, base + each->__rows * each->__row_step, owner++, false);
    for (int64_t row = 0; row < each->__rows; ++row) {
      int64_t start;
      memcpy(&start, each->__base + row * each->__row_step, sizeof start);
      __pcc_claim(&ranges, start + each->__low, start + each->__high, owner++, (int)each->__writes);
    }
  }
  int apart = __pcc_disjoint(&ranges) && !__pcc_may_be_mapped_twice(bytes);
  __pcc_free(ranges.claims.items);
  errno = caller_errno;
  return apart;
}
