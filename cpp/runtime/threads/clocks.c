// Times in nanoseconds.
#include "process.h"

#include <time.h>

static int64_t nanoseconds(struct timespec time) {
  return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

// This is the one clock that has a reserved name and needs no system call.
CLOSE_AT_HAND int64_t __pcc_wall_time(void) {
  struct timespec time = {0, 0};
  timespec_get(&time, TIME_UTC);
  return nanoseconds(time);
}

int64_t __pcc_thread_time(void) {
  struct timespec time = {0, 0};
  KERNEL(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
  return nanoseconds(time);
}
