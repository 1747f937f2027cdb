// What a region's times say: how much the threads gained, and whether its blocks were too coarse.
#include "runtime.h"

#include <stdatomic.h>

enum { USUAL_SPREAD_NANOSECONDS = 100000, ANSWER_NANOSECONDS = 400 };
// Work is skewed if a thread idles for this part of the time. The next entries get finer blocks.
enum { TIME_PER_IDLING = 4, FINER_ENTRIES = 64, LEAST_SKEW_NANOSECONDS = 10000 };

_Atomic int64_t __pcc_time_on_threads;

int64_t __pcc_busy_time(const __pcc_region *region) {
  // By the wall clock, a thread that took far longer than another was waiting for a core.
  int64_t limit = INT64_MAX, total = 0;
  for (int thread = 0; is_short(region) && thread < region->threads; ++thread)
    limit = least(limit, 2 * region->members[thread].busy_time + USUAL_SPREAD_NANOSECONDS);
  for (int thread = 0; thread < region->threads; ++thread)
    total += least(region->members[thread].busy_time, limit);
  return total;
}

// Whether one member worked on, with a core, long after another had found nothing to steal.
static bool is_skewed(const __pcc_region *region, int64_t time) {
  const __pcc_member *first = region->members, *last = first;
  for (const __pcc_member *each = first; each != region->members + region->threads; ++each) {
    first = each->ended_at < first->ended_at ? each : first;
    last = each->ended_at > last->ended_at ? each : last;
  }
  int64_t tolerance = greatest(time / TIME_PER_IDLING, LEAST_SKEW_NANOSECONDS);
  return last->ended_at - first->ended_at > tolerance && last->busy_time > time - tolerance;
}

// How far apart cores are changes as threads move, so the lead follows who finished last.
static void adjust_lead(const __pcc_region *region) {
  int64_t delay = region->members[region->threads - 1].ended_at - region->members->ended_at;
  int64_t step = (delay > 0) - (delay < -ANSWER_NANOSECONDS);
  region->site->__lead = clamp(region->site->__lead + step, 0, LEAD_STEPS / 2);
}

void __pcc_judge(const __pcc_region *region, int64_t busy_time) {
  __pcc_site *site = region->site;
  int64_t now = __pcc_wall_time(), time = now - region->opened_at;
  bool launched = region->members != NULL, skewed = launched && is_skewed(region, time);
  bool may_refine = skewed && !site->__finer_entries && region->blocks < region->trips;
  site->__finer_entries = skewed ? FINER_ENTRIES : greatest(site->__finer_entries - 1, 0);
  if (launched)
    atomic_store_explicit(&__pcc_time_on_threads, __pcc_time_on_threads + time,
                          memory_order_relaxed);
  if (!region->timed)
    return;
  if (launched && region->work < LEADING_CYCLES)
    adjust_lead(region);
  // Threads share caches and memory, so one alone would have taken less than their sum.
  int64_t gain = busy_time - busy_time / 8 - time;
  // Skew speaks against the blocks before it does against threads, and never against the machine.
  // A short region's busy time may include a wait for a core, which looks the same.
  bool is_excused = gain < 0 && skewed && !is_short(region);
  if (!(is_excused && may_refine))
    __pcc_book(&site->__ledger, gain, now);
  if (launched && !is_excused)
    __pcc_book(&__pcc_machine, gain, now);
}
