// Cuts a loop's iterations into blocks, and hands the blocks to threads.
#include "runtime.h"

#include <errno.h>

enum { FIXED_BLOCKS = 128, MIN_SHARE = 4, MAX_SHARE = 32, MAX_CHUNKED_SHARE = 4096 };
// Taking a block costs little beside this much work.
enum { BLOCK_CYCLES = 60000 };

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
  return value < low ? low : value > high ? high : value;
}

static int64_t wanted_blocks(const __pcc_region *region) {
  int64_t threads = region->threads, chunk = region->flags / __pcc_chunk;
  if (!(region->flags & (__pcc_cyclic | __pcc_dynamic | __pcc_guided)))
    return threads;
  if (chunk) // Each block has a record, so their number needs a limit.
    return clamp(region->trips / chunk, threads, threads * MAX_CHUNKED_SHARE);
  return threads * clamp(region->work / BLOCK_CYCLES / threads, MIN_SHARE, MAX_SHARE);
}

bool __pcc_cut_into_blocks(__pcc_region *region) {
  bool fixed = region->flags & __pcc_fixed;
  // Fixed blocks must not depend on how often the loop has run, either.
  region->forced |= fixed && region->flags & __pcc_forced;
  region->blocks = FIXED_BLOCKS;
  if (!__pcc_fit_buffers(region))
    return false;
  if (!fixed)
    region->blocks = wanted_blocks(region);
  if (region->blocks > region->trips)
    region->blocks = region->trips;
  if (region->threads > region->blocks)
    region->threads = (int)region->blocks;
  return true;
}

int64_t __pcc_part_start(int64_t total, int64_t parts, int64_t part) {
  int64_t longer_parts = total % parts;
  return total / parts * part + (part < longer_parts ? part : longer_parts);
}

int64_t __pcc_first_trip(const __pcc_region *region, int64_t block) {
  return __pcc_part_start(region->trips, region->blocks, block);
}

int64_t __pcc_begin_block(__pcc_region *region, int64_t block) {
  errno = 0;
  return region->trips / region->blocks + (block < region->trips % region->blocks);
}

void __pcc_end_block(__pcc_region *region, int64_t block) {
  int value = errno;
  if (!value)
    return;
  Worker *worker = &region->workers[__kmpc_bound_thread_num(NULL)];
  if (block >= worker->errno_block) {
    worker->errno_block = block;
    worker->errno_value = value;
  }
}

char *__pcc_record(__pcc_region *region, int64_t block) {
  return (char *)(region->workers + region->threads) + block * region->record_size;
}

// Gives the worker its next run of neighbouring blocks, which is empty if none is left. OpenMP may
// have started fewer threads than were asked for.
static void take_run(__pcc_region *region, Worker *worker, int thread) {
  int64_t team = __kmpc_bound_num_threads(NULL), blocks = region->blocks, length = 1;
  int64_t round = worker->runs++;
  if (region->flags & (__pcc_dynamic | __pcc_guided)) {
    if (region->flags & __pcc_guided) {
      int64_t left = blocks - __atomic_load_n(&region->next_block, __ATOMIC_RELAXED);
      length = clamp(left / (2 * team), 1, blocks);
    }
    worker->next = __atomic_fetch_add(&region->next_block, length, __ATOMIC_RELAXED);
  } else if (region->flags & __pcc_cyclic) {
    worker->next = round * team + thread;
  } else {
    worker->next = round ? blocks : __pcc_part_start(blocks, team, thread);
    length = __pcc_part_start(blocks, team, thread + 1) - __pcc_part_start(blocks, team, thread);
  }
  worker->end = worker->next + length < blocks ? worker->next + length : blocks;
}

const __pcc_share *__pcc_next_block(__pcc_region *region) {
  int thread = __kmpc_bound_thread_num(NULL);
  Worker *worker = &region->workers[thread];
  if (worker->runs)
    __pcc_end_block(region, worker->share.__number);
  if (worker->next >= worker->end)
    take_run(region, worker, thread);
  if (worker->next >= worker->end)
    return NULL;
  int64_t block = worker->next++;
  worker->share = (__pcc_share){block, __pcc_first_trip(region, block),
                                __pcc_begin_block(region, block), __pcc_record(region, block)};
  return &worker->share;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

int64_t __pcc_collapse(__pcc_region *region) {
  // With the least common multiple of rows and threads, a static schedule comes out even.
  int64_t parts = region->threads / common_divisor(region->trips, region->threads);
  if (region->flags & __pcc_fixed || region->trips / region->threads >= MAX_SHARE)
    parts = 1;
  region->trips *= parts;
  return parts;
}
