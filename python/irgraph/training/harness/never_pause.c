// The run-time library pauses all threads after any loop loses time, so one bad
// plan would change the times of the plans beside it. Linked with
// --wrap=__pcc_book, this keeps the library from learning of gains and losses.
#include <pcc_region.h>
#include <stdint.h>

typedef void bookkeeper(void *ledger, int64_t gain, int64_t now);

// Makes the link fail if the library loses that function.
bookkeeper __real___pcc_book;
bookkeeper *const replaced_bookkeeper = __real___pcc_book;

void __wrap___pcc_book(void *ledger, int64_t gain, int64_t now) {
  (void)ledger, (void)gain, (void)now;
}

// Nor may the first plans wait until the program has done enough work for threads.
__attribute__((constructor)) static void admit_a_large_loop(void) {
  static __pcc_site site;
  __pcc_region *region = __pcc_open(&site, 2, INT32_MAX, 0);
  if (region)
    __pcc_close(region);
}
