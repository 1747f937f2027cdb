// Linked with --wrap around four functions of the run-time library, this makes a
// timed program follow exactly the plan that is being timed.
#include <pcc_region.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void bookkeeper(void *ledger, int64_t gain, int64_t now);
typedef bool judge(void *trial, int threads, const __pcc_region *region);
typedef bool watcher(int64_t now);

// These make the link fail if the library loses one of the functions.
bookkeeper __real___pcc_book;
judge __real___pcc_rival_runs;
watcher __real___pcc_machine_is_busy;
watcher *const replaced_watcher = __real___pcc_machine_is_busy;
bookkeeper *const replaced_bookkeeper = __real___pcc_book;
judge *const replaced_judge = __real___pcc_rival_runs;
__pcc_region *__real___pcc_open(__pcc_site *site, int64_t trips, int64_t work, int64_t flags);

// The library pauses all threads after any loop loses time, so one bad plan
// would change the times of the plans beside it.
void __wrap___pcc_book(void *ledger, int64_t gain, int64_t now) {
  (void)ledger, (void)gain, (void)now;
}

bool __wrap___pcc_rival_runs(void *trial, int threads, const __pcc_region *region) {
  (void)trial, (void)threads, (void)region;
  return false;
}

bool __wrap___pcc_machine_is_busy(int64_t now) {
  (void)now;
  return false;
}

static int schedule_flag;

// Gives another schedule to the loops that were built as `static`.
void __irgraph_force_schedule(const char *name) {
  schedule_flag = !strcmp(name, "dynamic")  ? __pcc_dynamic
                  : !strcmp(name, "guided") ? __pcc_guided
                  : !strcmp(name, "cyclic") ? __pcc_cyclic
                                            : 0;
}

__pcc_region *__wrap___pcc_open(__pcc_site *site, int64_t trips, int64_t work, int64_t flags) {
  return __real___pcc_open(site, trips, work, flags | schedule_flag);
}

// Nor may the first plans wait until the program has done enough work for threads.
__attribute__((constructor)) static void start(void) {
  static __pcc_site site;
  __pcc_region *region = __pcc_open(&site, 2, INT32_MAX, 0);
  if (region)
    __pcc_close(region);
  const char *schedule = getenv("IRGRAPH_SCHEDULE");
  __irgraph_force_schedule(schedule ? schedule : "static");
}
