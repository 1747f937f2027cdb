// An estimate of work knows nothing of cache misses or vectors, and can only guess at recursion and
// at bounds that come from data. So each loop learns from the clock what its estimate is worth.
//
// A *sample* is an entry that starts on the calling thread alone, in small blocks. If those prove
// slow, threads take the rest.
#include "runtime.h"

// Threads that are awake pay from 4 microseconds on.
enum { ENOUGH_CYCLES = 12000 };
// A program's first sample takes some 30 microseconds of page faults. So until there are workers, a
// loop with a sound estimate waits for the first amount of work, and then for the time or the rest.
enum { WORK_BEFORE_CLOCK = 1000000, TIME_BEFORE_SAMPLE = 3000000, WORK_BEFORE_SAMPLE = 16000000 };
// The rest between samples grows to this many entries. Quick entries reach the upper end, so that
// samples take under 1% of their time.
enum { SHORTEST_FULL_REST = 256, LONGEST_REST = 16384, FULL_REST_CYCLES = 12000000 };
// Where the test for memory that is mapped twice takes longer than a sample, the rest grows further
// and faster.
enum { SAMPLE_TIME = 1000, MOST_STRETCH = 256, TEST_TIME_PER_STEP = 10000, MOST_STEPS = 4 };
// A sample's blocks double in size up to this part of the trips. The first holds this much work.
enum { PARTS_OF_A_SAMPLE = 16, FIRST_BLOCK_CYCLES = 4000 };
// A slow entry pays for the threads of one quick entry with each stretch of this length.
enum { CYCLES_PER_GRACE = 300000 };
// The first iterations are slowed by cold caches, so they must last for this part of what pays.
enum { WORK_PER_EVIDENCE = 4 };
// A sample has to run the inspectors first. Those that need more work than this are not risked.
enum { MOST_WORK_AT_RISK = 1000000 };
enum { NO_THREAD = 1 };

_Static_assert(MOST_SAMPLED_BLOCKS > 63 + PARTS_OF_A_SAMPLE + 1, "doubled, even, and the rest");

// The program's own threads may get here at once. An update that is lost only delays a sample.
static int64_t peek(const int64_t *cell) { return __atomic_load_n(cell, __ATOMIC_RELAXED); }
static void poke(int64_t *cell, int64_t value) { __atomic_store_n(cell, value, __ATOMIC_RELAXED); }

static int64_t scaled(int64_t value, int64_t factor, int64_t divisor) {
  int64_t product;
  return __builtin_mul_overflow(value, factor, &product) ? INT64_MAX / 2 : product / divisor;
}

CLOSE_AT_HAND int64_t __pcc_expected_work(const __pcc_site *site, int64_t estimate) {
  int64_t enough = peek(&site->__enough_work);
  return enough && enough != INT64_MAX ? scaled(estimate, ENOUGH_CYCLES, enough) : estimate;
}

static bool affords_first_sample(int64_t work) {
  static _Atomic int64_t waiting_since;
  if (work < WORK_BEFORE_CLOCK)
    return false;
  int64_t now = __pcc_wall_time();
  if (!waiting_since)
    waiting_since = now;
  return work >= WORK_BEFORE_SAMPLE || has_passed(TIME_BEFORE_SAMPLE, waiting_since, now);
}

static Prospect first_prospect(__pcc_site *site, int64_t trips, int64_t estimate, int flags) {
  int workers = __pcc_worker_count();
  // Beside the time that a first iteration may take, trying workers that exist costs nothing.
  if (flags & __pcc_guessed)
    return !(flags & __pcc_doubtful) || (workers && trips > workers) ? SLOW : UNMEASURED;
  poke(&site->__unmeasured_work, peek(&site->__unmeasured_work) + estimate);
  return workers || affords_first_sample(peek(&site->__unmeasured_work)) ? UNMEASURED : TOO_QUICK;
}

CLOSE_AT_HAND Prospect __pcc_prospect(__pcc_site *site, int64_t trips, int64_t estimate,
                                      int flags) {
  if (!(flags & (__pcc_doubtful | __pcc_guessed)))
    return SLOW;
  // A loop with a guessed cost has asked this itself, since its entries may be very short.
  if (!(flags & __pcc_guessed) && !__pcc_may_be_slow(site, estimate))
    return TOO_QUICK;
  int64_t enough = peek(&site->__enough_work);
  return !enough              ? first_prospect(site, trips, estimate, flags)
         : estimate >= enough ? SLOW
                              : UNMEASURED;
}

static void rest(__pcc_site *site, int64_t cycles) {
  int64_t longest = clamp(FULL_REST_CYCLES / (cycles + 1), SHORTEST_FULL_REST, LONGEST_REST);
  int64_t entries = peek(&site->__rest), test = __pcc_mapping_test_time;
  int64_t step = (entries / 4 + 1) * clamp(test / TEST_TIME_PER_STEP, 1, MOST_STEPS);
  longest *= clamp(test / SAMPLE_TIME, 1, MOST_STRETCH);
  poke(&site->__until_sample, entries);
  poke(&site->__rest, least(entries + step, longest));
  // Threads that count together fight for a cache line. But one alone may never come back.
  poke(&site->__sampler, entries < SHORTEST_FULL_REST ? 0 : (int64_t)own_thread());
}

void __pcc_forget_pace(__pcc_site *site) {
  poke(&site->__enough_work, INT64_MAX);
  rest(site, 0);
}

CLOSE_AT_HAND bool __pcc_may_repay_inspectors(__pcc_site *site, int64_t estimate) {
  int64_t needed = peek(&site->__least_work), enough = peek(&site->__enough_work);
  if (estimate >= needed)
    return true;
  if (!enough || estimate < enough)
    return needed <= MOST_WORK_AT_RISK;
  if (__pcc_expected_work(site, estimate) >= needed)
    return true;
  poke(&site->__rest, greatest(peek(&site->__rest), SHORTEST_FULL_REST));
  __pcc_forget_pace(site);
  return false;
}

void __pcc_learn_pace(__pcc_site *site, int64_t estimate, int64_t cycles, bool had_threads) {
  int64_t enough = 1 + scaled(estimate, ENOUGH_CYCLES, cycles + 1);
  // Quick and slow entries may alternate, and only the slow ones matter. So they fade slowly.
  int64_t before = peek(&site->__enough_work);
  if (before && before < enough)
    enough = least(enough, before + before / 4 + 1);
  int64_t grace = greatest(peek(&site->__grace) - 1, cycles / CYCLES_PER_GRACE);
  poke(&site->__grace, grace);
  poke(&site->__enough_work, grace ? least(enough, estimate) : enough);
  if (had_threads)
    poke(&site->__rest, 0);
  rest(site, cycles);
}

bool __pcc_begin_sample(__pcc_region *region) {
  // One at a time, or a recursion through the loop would nest them.
  int64_t *is_sampled = &region->site->__is_sampled;
  if (peek(is_sampled) || __atomic_exchange_n(is_sampled, true, __ATOMIC_RELAXED))
    return false;
  // Entries in a recursion under this one are to turn back at the first test.
  if (region->flags & __pcc_guessed) {
    poke(&region->site->__enough_work, INT64_MAX);
    poke(&region->site->__sampler, NO_THREAD);
  }
  return true;
}

void __pcc_end_sample(__pcc_site *site) { poke(&site->__is_sampled, false); }

// Whether the trips that are left would repay threads. If so, they become the region's work.
static bool proves_slow(__pcc_region *region) {
  int64_t left = region->trips - region->sampled_trips;
  int64_t cycles = (__pcc_wall_time() - region->members->began_at) * CYCLES_PER_NANOSECOND;
  int64_t paying = __pcc_worker_count() ? ENOUGH_CYCLES : REPAYING_CYCLES;
  if (left < 2 || cycles < paying / WORK_PER_EVIDENCE)
    return false;
  region->work = scaled(cycles, left, region->sampled_trips);
  return region->work >= paying;
}

static int64_t next_size(const __pcc_region *region, int64_t last) {
  int64_t sound = region->flags & __pcc_guessed
                      ? 1
                      : scaled(region->trips, FIRST_BLOCK_CYCLES, region->estimate + 1);
  int64_t part = (region->trips - 1) / PARTS_OF_A_SAMPLE + 1;
  return greatest(greatest(sound, 1), least(2 * last, part));
}

bool __pcc_next_sampled_block(__pcc_member *member) {
  __pcc_region *region = member->region;
  int64_t left = region->trips - region->sampled_trips, block = region->sampled_blocks;
  if (!left || (block && !region->stays_alone && proves_slow(region)))
    return false;
  int64_t trips =
      region->stays_alone ? left : least(next_size(region, member->share.__trips), left);
  region->blocks = ++region->sampled_blocks;
  member->share = (__pcc_share){block, region->sampled_trips, trips, __pcc_record(region, block)};
  region->sampled_trips += trips;
  return true;
}
