// Cuts a loop's iterations into blocks, and hands the blocks to threads.
//
// Each member starts with a stock of its own, so that it meets the same data at every entry. When
// that is used up, it steals the later half of another member's.
#include "runtime.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>

enum { FIXED_BLOCKS = 128, MOST_CHUNKS_PER_THREAD = 4096 };
// An estimate that is a guess may be far too low.
enum { GUESSED_BLOCKS_PER_THREAD = 16 };
// A block's record is written twice, and one thread merges them all.
enum { CYCLES_PER_RECORD_BYTE = 32, MOST_BLOCKS = 16384 };

typedef struct {
  int64_t least_cycles, most_per_thread;
} Grain;

static Grain grain_of(const __pcc_region *region) {
  if (region->flags & (__pcc_dynamic | __pcc_guessed))
    return (Grain){8000, 4096};
  return region->flags & (__pcc_cyclic | __pcc_guided) ? (Grain){40000, 64} : (Grain){200000, 8};
}

static int64_t wanted_blocks(const __pcc_region *region, int64_t trips) {
  int64_t threads = region->threads, chunk = region->flags / __pcc_chunk;
  if (chunk)
    return clamp(trips / chunk, threads, threads * MOST_CHUNKS_PER_THREAD);
  Grain grain = grain_of(region);
  int64_t cycles = grain.least_cycles + (int64_t)region->record_size * CYCLES_PER_RECORD_BYTE;
  int64_t most = least(grain.most_per_thread, MOST_BLOCKS / threads);
  int64_t fewest = region->flags & __pcc_guessed ? GUESSED_BLOCKS_PER_THREAD : 1;
  // Forced threads are there to find faults, which may need several blocks on one thread.
  if (region->insists && region->flags & (__pcc_cyclic | __pcc_dynamic | __pcc_guided))
    fewest = GUESSED_BLOCKS_PER_THREAD;
  return threads * clamp(region->work / cycles / threads, fewest, most);
}

bool __pcc_cut_into_blocks(__pcc_region *region) {
  bool fixed = region->flags & __pcc_fixed;
  int64_t trips = region->trips - region->sampled_trips;
  // Fixed blocks must not depend on how often the loop has run, either.
  region->forced |= fixed && region->flags & __pcc_forced;
  region->blocks = FIXED_BLOCKS;
  if (!__pcc_fit_buffers(region))
    return false;
  region->threads = (int)least(region->threads, least(trips, fixed ? region->blocks : INT_MAX));
  __pcc_staff(region, region->stack_use);
  if (region->refusal == NO_WORKERS && !fixed)
    return false;
  if (region->is_pipeline) {
    region->blocks = region->sampled_blocks + __pcc_cut_pipeline(region);
    return region->pipeline;
  }
  int64_t blocks = least(fixed ? region->blocks : wanted_blocks(region, trips), trips);
  if (!fixed && !region->descends && blocks == region->threads && region->timed &&
      region->work < LEADING_CYCLES)
    region->lead_trips = trips / blocks / LEAD_STEPS * region->site->__lead;
  region->block_trips = (trips - region->lead_trips) / blocks;
  region->longer_blocks = (trips - region->lead_trips) % blocks;
  region->blocks = region->sampled_blocks + blocks;
  return true;
}

int64_t __pcc_part_start(int64_t total, int64_t parts, int64_t part) {
  return total / parts * part + least(part, total % parts);
}

int64_t __pcc_first_trip(const __pcc_region *region, int64_t block) {
  block -= region->sampled_blocks;
  return region->sampled_trips + (block ? region->lead_trips : 0) + region->block_trips * block +
         least(block, region->longer_blocks);
}

void __pcc_keep_errno(__pcc_member *member, int64_t block) {
  if (errno && block >= member->errno_block) {
    member->errno_block = block;
    member->errno_value = errno;
  }
  errno = 0;
}

char *__pcc_record(__pcc_region *region, int64_t block) {
  return block < region->blocks ? region->records + block * region->record_size : NULL;
}

// The blocks `lane + stride * k`, for k from `next` up to `end`. It fits one word, so that its
// owner and a thief can each change it in one atomic step.
typedef union {
  struct {
    uint64_t next : 24, end : 24, lane : 16;
  };
  uint64_t word;
} Stock;

static int64_t stride_of(const __pcc_region *region) {
  return region->flags & __pcc_cyclic ? region->threads : 1;
}

static int64_t first_block(const __pcc_region *region, Stock stock) {
  return region->sampled_blocks + stock.lane + stride_of(region) * stock.next;
}

static Stock own_stock(const __pcc_region *region, int number) {
  int64_t blocks = region->blocks - region->sampled_blocks, team = region->threads;
  if (region->flags & __pcc_cyclic)
    return (Stock){.end = (blocks - number + team - 1) / team, .lane = number};
  return (Stock){.next = __pcc_part_start(blocks, team, number),
                 .end = __pcc_part_start(blocks, team, number + 1)};
}

static __pcc_share share_of(__pcc_region *region, int64_t block) {
  int64_t first = __pcc_first_trip(region, block);
  return (__pcc_share){block, first, __pcc_first_trip(region, block + 1) - first,
                       __pcc_record(region, block)};
}

void __pcc_deal_blocks(__pcc_region *region) {
  // A lone block is not worth stealing: the caller takes over a part that has not begun.
  bool one_each =
      !region->is_pipeline && region->blocks - region->sampled_blocks == region->threads;
  for (int number = 0; number < region->threads; ++number) {
    __pcc_member *member = &region->members[number];
    *member = (__pcc_member){.region = region, .number = number, .has_one_block = one_each};
    // A failed assertion waits for the first blocks, so those stay with the caller.
    int part = region->descends && !region->asserts ? region->threads - 1 - number : number;
    if (one_each)
      member->share = share_of(region, region->sampled_blocks + part);
    else
      atomic_init(&member->stock, own_stock(region, part).word);
  }
}

static bool exchange(__pcc_member *member, Stock *expected, Stock wanted) {
  return atomic_compare_exchange_weak(&member->stock, &expected->word, wanted.word);
}

// The member's next block, or the number of blocks if its stock is used up.
static int64_t take_own(__pcc_member *member) {
  Stock stock = {.word = atomic_load_explicit(&member->stock, memory_order_relaxed)};
  while (stock.next < stock.end)
    if (exchange(member, &stock, (Stock){{stock.next + 1, stock.end, stock.lane}}))
      return first_block(member->region, stock);
  return member->region->blocks;
}

static bool steal_from(__pcc_member *victim, __pcc_member *thief) {
  __pcc_region *region = thief->region;
  // Where each member is to run on a thread of its own, none may lose its first block.
  int reserved = region->insists && !victim->has_begun;
  for (Stock stock = {.word = victim->stock}; stock.next + reserved < stock.end;) {
    Stock loot = {{(stock.next + stock.end) / 2, stock.end, stock.lane}};
    thief->progress = first_block(region, loot);
    ++thief->thefts;
    if (exchange(victim, &stock, (Stock){{stock.next, loot.next, stock.lane}})) {
      thief->stock = loot.word;
      return true;
    }
  }
  return false;
}

static bool steal(__pcc_member *thief) {
  const __pcc_region *region = thief->region;
  for (int step = 1; step < region->threads; ++step)
    if (steal_from(&region->members[(thief->number + step) % region->threads], thief))
      return true;
  return false;
}

// Moves `member->share` on, unless no block is left.
static bool advance(__pcc_member *member) {
  if (member->has_one_block)
    return !member->has_begun;
  __pcc_region *region = member->region;
  if (region->is_sampling)
    return __pcc_next_sampled_block(member);
  if (region->is_pipeline)
    return __pcc_next_in_pipeline(member);
  int64_t block = take_own(member);
  while (block == region->blocks && steal(member))
    block = take_own(member);
  member->share = share_of(region, block);
  return block < region->blocks;
}

const __pcc_share *__pcc_next_block(__pcc_member *member) {
  __pcc_keep_errno(member, member->share.__number);
  bool has_block = advance(member);
  atomic_store_explicit(&member->progress, has_block ? member->share.__number : INT64_MAX,
                        memory_order_release);
  atomic_store_explicit(&member->has_begun, true, memory_order_relaxed);
  return has_block ? &member->share : NULL;
}

static int64_t count_thefts(const __pcc_region *region) {
  int64_t thefts = 0;
  for (int number = 0; number < region->threads; ++number)
    thefts += region->members[number].thefts;
  return thefts;
}

bool __pcc_are_done_before(const __pcc_region *region, int64_t block) {
  // A theft could carry a block from a member not yet looked at to one that has been.
  int64_t thefts = count_thefts(region);
  for (int number = 0; number < region->threads; ++number)
    if (region->members[number].progress < block)
      return false;
  return count_thefts(region) == thefts;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

int64_t __pcc_collapse(__pcc_region *region) {
  // A sample does not know its team yet, and must not run half of the loop alone.
  enum { ENOUGH_ROWS_PER_THREAD = 32, THREADS_AFTER_SAMPLE = 16 };
  // With the least common multiple of rows and threads, the members' stocks come out even.
  int64_t threads = region->is_sample ? THREADS_AFTER_SAMPLE : region->threads;
  int64_t parts = threads / common_divisor(region->trips, threads);
  if (region->flags & __pcc_fixed || region->trips / threads >= ENOUGH_ROWS_PER_THREAD)
    parts = 1;
  region->trips *= parts;
  return parts;
}
