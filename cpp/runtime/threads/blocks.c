// Cuts a loop's iterations into blocks, and hands the blocks to threads.
#include "runtime.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>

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
  region->threads =
      (int)least(region->threads, least(region->trips, fixed ? region->blocks : INT_MAX));
  __pcc_staff(region, region->stack_use);
  if (region->refusal == NO_WORKERS && !fixed)
    return false;
  if (!fixed)
    region->blocks = wanted_blocks(region);
  region->blocks = least(region->blocks, region->trips);
  return true;
}

int64_t __pcc_part_start(int64_t total, int64_t parts, int64_t part) {
  int64_t longer_parts = total % parts;
  return total / parts * part + (part < longer_parts ? part : longer_parts);
}

int64_t __pcc_first_trip(const __pcc_region *region, int64_t block) {
  return __pcc_part_start(region->trips, region->blocks, block);
}

void __pcc_keep_errno(__pcc_member *member, int64_t block) {
  if (errno) {
    member->errno_block = block;
    member->errno_value = errno;
  }
  errno = 0;
}

char *__pcc_record(__pcc_region *region, int64_t block) {
  return (char *)(region->members + region->threads) + block * region->record_size;
}

// Gives the member its next run of neighbouring blocks, which is empty if none is left.
static void take_run(__pcc_member *member) {
  __pcc_region *region = member->region;
  int64_t team = region->threads, thread = member->number, blocks = region->blocks, length = 1;
  int64_t round = member->runs++;
  if (region->flags & (__pcc_dynamic | __pcc_guided)) {
    if (region->flags & __pcc_guided) {
      int64_t left = blocks - __atomic_load_n(&region->next_block, __ATOMIC_RELAXED);
      length = clamp(left / (2 * team), 1, blocks);
    }
    member->next = __atomic_fetch_add(&region->next_block, length, __ATOMIC_RELAXED);
  } else if (region->flags & __pcc_cyclic) {
    member->next = round * team + thread;
  } else {
    member->next = round ? blocks : __pcc_part_start(blocks, team, thread);
    length = __pcc_part_start(blocks, team, thread + 1) - __pcc_part_start(blocks, team, thread);
  }
  member->end = member->next + length < blocks ? member->next + length : blocks;
}

const __pcc_share *__pcc_next_block(__pcc_member *member) {
  __pcc_region *region = member->region;
  __pcc_keep_errno(member, member->share.__number);
  if (member->next >= member->end)
    take_run(member);
  int64_t block = member->next < member->end ? member->next++ : region->blocks;
  atomic_store_explicit(&member->progress, block, memory_order_relaxed);
  if (block == region->blocks)
    return NULL;
  int64_t trips = region->trips / region->blocks + (block < region->trips % region->blocks);
  member->share =
      (__pcc_share){block, __pcc_first_trip(region, block), trips, __pcc_record(region, block)};
  return &member->share;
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
