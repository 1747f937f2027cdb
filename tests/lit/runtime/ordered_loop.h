// What passes/Ordered generates around its stages, for the tests that write stages by hand.
#include "ordered.h"

#include <assert.h>
#include <string.h>

#define LOG(from, to) (__pcc_stages * (from) + (to))
#define EACH_TRIP(block) for (long trip = 0; ((block)->__done = trip) < (block)->__trips; ++trip)

// So that a store which must precede a fault is not moved behind it.
static inline void barrier(void) { __asm__ volatile("" ::: "memory"); }

static inline void *append(__pcc_block *block, int log, long size) {
  char *end = block->__logs[log] + block->__used[log];
  block->__used[log] += size;
  return end;
}

static inline void keep_old(__pcc_block *block, int stage, long *cell) {
  long old = *cell;
  barrier();
  *(long *)append(block, LOG(stage, stage), sizeof old) = old;
  *(__pcc_overwritten *)append(block, LOG(stage, stage), sizeof(__pcc_overwritten)) =
      (__pcc_overwritten){(char *)cell, sizeof old};
}

static inline void record(__pcc_block *block, int track, const void *cell, long size) {
  __pcc_span *hull = &block->__hulls[track];
  *hull = (__pcc_span){least(hull->__low, (long)cell), greatest(hull->__high, (long)cell + size)};
}

static inline bool allows(__pcc_block *block, int track, const long *cell) {
  __pcc_span allowed = block->__allowed[track];
  long low = (long)cell, high = (long)(cell + 1);
  return (allowed.__low <= low && high <= allowed.__high) || __pcc_allow(block, track, low, high);
}

// A window starts 64 bytes before its first write. Returns false if the bytes do not fit.
static inline bool write_window(__pcc_block *block, int track, int window, void *cell,
                                const void *value, long size) {
  long *origin = &block->__origins[window];
  *origin = *origin ? *origin : (long)cell - 64;
  if ((unsigned long)((long)cell - *origin) > __pcc_window_bytes - size)
    return false;
  char *place = block->__windows + window * __pcc_window_stride + ((long)cell - *origin);
  memcpy(place, value, size);
  memset(place + __pcc_mask_distance, 0xFF, size);
  record(block, track, cell, size);
  return true;
}

// `original` runs one iteration, and returns whether the loop goes on. Returns how often it ran.
static inline long run_loop(const __pcc_ordered_loop *loop, __pcc_entry *frame,
                            bool (*original)(void *frame)) {
  frame->__visits = 0;
  for (long left = loop->__history->__first_trips, runs = 1;; --left, ++runs) {
    if (!left)
      left = __pcc_run_ahead(loop, frame);
    if (!original(frame))
      return runs;
  }
}
