// The memory that instrumented code shares with the run-time library.
#ifndef PCC_PROFILER_HOOKS_H
#define PCC_PROFILER_HOOKS_H

#include "format.h"

// A site word is the site's number above ZONE_BITS that hold twice the depth of its loop, callers'
// loops included. It is negative in a muted frame. Code adds a constant to its frame's first word.
enum { ZONE_BITS = 8, DEEPEST_IN_FUNCTION = 30, DEEPEST_CALL = 64 };
typedef int64_t SiteWord;

typedef struct {
  uint64_t entries, longest, iterations_before_entry;
  uint64_t header_time, previous_header_time, iterations_at_header;
} LoopCounters;

typedef struct {
  uint64_t made, answered, cycles;
  SiteWord site;
  const void *target;
  struct Frame *last_callee;
} CallCounters;

// A frame's words: its site word, a count for each block, LoopCounters, and CallCounters.
static inline size_t word_of_block(size_t block) { return 1 + block; }
static inline size_t word_of_loop(const pcc_function *function, size_t loop) {
  return word_of_block(function->blocks.count) + loop * sizeof(LoopCounters) / 8;
}
static inline size_t word_of_call(const pcc_function *function, size_t call) {
  return word_of_loop(function, function->loops.count) + call * sizeof(CallCounters) / 8;
}

typedef struct {
  const void *address;
  uint64_t size, storage;
} GlobalExtent;

// One in each instrumented object file.
typedef struct {
  struct Unit *unit; // set when it is registered
  uint64_t version;
  const char *description, *directory;
  const GlobalExtent *globals;
  uint64_t global_count;
  uint64_t *muted_words; // room for the unit's largest frame
} Registration;

#endif
