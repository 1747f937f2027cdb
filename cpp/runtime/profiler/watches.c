// Whether a transition reads only what a finished loop wrote in its last iteration. If so, a
// thread's private copy of that memory can stand in for it.
#include "runtime.h"

// The writer's finished loops, outermost first, of which that has held so far.
typedef struct {
  uint32_t common_depth, count;
  RunningLoop loops[];
} Watch;

static Table watches;

static Watch *watch_of(uint64_t key) { return (Watch *)*pccprof_slot(&watches, key, 0); }

bool pccprof_start_watch(uint64_t key, uint32_t writer, unsigned common_depth) {
  unsigned depth = writer ? pccprof_depth_of(writer) : 0;
  if (depth <= common_depth)
    return false;
  Watch *watch = pccprof_allocate(sizeof *watch + (depth - common_depth) * sizeof(RunningLoop));
  *watch = (Watch){common_depth, depth - common_depth};
  for (uint32_t i = 0; i < watch->count; ++i)
    watch->loops[i] = pccprof_loop_around(writer, common_depth + 1 + i);
  *pccprof_slot(&watches, key, 0) = (uintptr_t)watch;
  return true;
}

// A loop that ends at its condition reaches its header once more than its body.
static uint64_t start_of_last_iteration(RunningLoop loop) {
  return *loop.iterations == loop.counters->iterations_at_header
             ? loop.counters->previous_header_time
             : loop.counters->header_time;
}

// A transition whose count has run into its flag has no watch.
bool pccprof_keep_watch(uint64_t key, uint64_t written) {
  Watch *watch = watch_of(key);
  for (uint32_t i = 0; watch && i < watch->count; ++i)
    if (written < start_of_last_iteration(watch->loops[i]))
      watch->count = i;
  return !watch || watch->count;
}

unsigned pccprof_late_depth(uint64_t key) {
  const Watch *watch = watch_of(key);
  return watch ? watch->common_depth + watch->count : 0;
}
