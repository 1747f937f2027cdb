// How many iterations a block gets.
#include "ordered.h"

#include <stdatomic.h>

// A block moves some cache lines between cores, and breaks the runs that the prefetcher follows.
static const int64_t BLOCK_COST = 3 * MICROSECOND;
static const int64_t SHORTEST_BLOCK = 3 * MICROSECOND, LONGEST_BLOCK = 160 * MICROSECOND;
enum { FEWEST_BLOCKS_PER_THREAD = 6 };
// Heads and commits take turns, so that blocks must be longer for more threads than this.
enum { MANY_THREADS = 16 };
// Iterations may suddenly get costly.
enum { MOST_TRIPS = 8192 };
// What a block logs should stay in the cache. Even the shortest stays far from a log's end.
enum { CACHED_BYTES = 64 * 1024, MOST_BYTES = 4 * CACHED_BYTES };
// Forced blocks have up to 4 trips at first, and double that limit after so many.
enum { FORCED_BLOCKS_PER_DOUBLING = 16, MOST_FORCED_DOUBLINGS = 10 };

// At the loop's end each thread idles for half a block. That and the blocks' cost are least
// together where they are equal.
static int64_t best_time(int64_t time_per_thread, int64_t longest) {
  int64_t time = clamp(time_per_thread / FEWEST_BLOCKS_PER_THREAD, SHORTEST_BLOCK, longest);
  while (time * time > 2 * BLOCK_COST * time_per_thread && time > 2 * SHORTEST_BLOCK)
    time -= time / 8;
  return time;
}

static void choose_size(Attempt *attempt) {
  int64_t known_time = greatest(attempt->expected_time, attempt->busy_time);
  int64_t longest = LONGEST_BLOCK * greatest(attempt->threads, MANY_THREADS) / MANY_THREADS;
  int64_t time = best_time(known_time / attempt->threads, longest);
  int64_t roomy = clamp(trips_in(SHORTEST_BLOCK, attempt->block_pace), attempt->roomy_trips,
                        attempt->roomy_trips * (MOST_BYTES / CACHED_BYTES));
  int64_t trips = least(least(trips_in(time, attempt->block_pace), roomy), attempt->most_trips);
  // A small change is not worth taking the cache line from the thread that deals.
  int64_t present = attempt->block_trips;
  if (8 * trips < 7 * present || 7 * trips > 8 * present || present > attempt->most_trips)
    atomic_store_explicit(&attempt->block_trips, trips, memory_order_relaxed);
}

void __pcc_size_first_blocks(Attempt *attempt) {
  const History *history = history_of(attempt->loop);
  int64_t roomy = history->roomy_trips;
  attempt->block_pace = history->pace;
  attempt->roomy_trips = roomy ? roomy : MOST_TRIPS;
  attempt->most_trips = MOST_TRIPS;
  choose_size(attempt);
}

void __pcc_resize_blocks(Attempt *attempt, const Block *committed, int64_t window_bytes) {
  int64_t trips = committed->shared.__trips, bytes = window_bytes + 1;
  for (int64_t rest = attempt->loop->__logs_in_use; rest; rest &= rest - 1)
    bytes += committed->shared.__used[__builtin_ctzl(rest)];
  // Blocks shrink at once, and grow by steps.
  int64_t pace = pace_of(committed->time, trips);
  attempt->block_pace = greatest(pace, (3 * attempt->block_pace + pace) / 4);
  attempt->roomy_trips =
      clamp(CACHED_BYTES * trips / bytes, 1, least(2 * attempt->roomy_trips, MOST_TRIPS));
  choose_size(attempt);
}

void __pcc_shrink_blocks(Attempt *attempt, int64_t fitting_trips) {
  attempt->most_trips = attempt->roomy_trips = greatest(fitting_trips / 2, 1);
  choose_size(attempt);
}

// Neighbouring columns share cache lines, so blocks start as large as can still be evened out.
static int64_t tapering_size(const Attempt *attempt) {
  enum { MOST_FACTOR = 16, LEAST_DIVISOR = 4 };
  int64_t usual = attempt->block_trips;
  return clamp(attempt->known_trips / (attempt->threads + 1), greatest(usual / LEAST_DIVISOR, 1),
               usual * MOST_FACTOR);
}

// Forced threads are there to find faults, which may need a block's edge at any iteration.
int64_t __pcc_next_block_size(const Attempt *attempt) {
  if (!attempt->insists)
    return attempt->known_trips ? tapering_size(attempt) : attempt->block_trips;
  uint64_t number = attempt->dealt, entries = attempt->loop->__site->__forced_entries;
  int64_t limit = 4 << least(attempt->dealt / FORCED_BLOCKS_PER_DOUBLING, MOST_FORCED_DOUBLINGS);
  // A loop that is forced for long should still be fast.
  limit = least(limit, greatest(2 * attempt->block_trips, number < 64 ? 16 : 1));
  uint64_t scrambled = (number + 64 * entries) * 0x9E3779B97F4A7C15u >> 40;
  return number ? least(1 + (int64_t)(scrambled % limit), attempt->most_trips) : 1;
}
