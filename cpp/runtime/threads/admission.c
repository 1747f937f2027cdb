// Decides how many threads a loop gets. One region at a time has them, and with them the variables
// below and every ledger.
#include "runtime.h"

// Regions that do not repay starting a worker may be the last, so they wait until they add up.
static const int64_t WAITING_CYCLES = 16000000;
// A further thread pays only with this much to do.
static const int64_t CYCLES_PER_THREAD = 8000;
// Each further worker waits for this much work, so that many cores do not delay a first region.
static const int64_t CYCLES_PER_NEW_WORKER = 1000000;
// Beside this much work, waiting a time slice for a core is nothing, so a busy machine is no reason
// to stay serial.
static const int64_t LONG_REGION_CYCLES = 200000000;
// With this many trips for each thread, it costs little to run the first one alone.
static const int64_t TRIPS_PER_THREAD_FOR_SAMPLE = 4;
static const int64_t HIRING_PAUSE = 250 * MILLISECOND;

static Settings settings;
static _Atomic int64_t work_before_start; // any thread may add to it
static int64_t hiring_failed_at;

CLOSE_AT_HAND bool __pcc_is_too_early(const __pcc_region *region) {
  if (region->forced || __pcc_worker_count() || region->work >= REPAYING_CYCLES ||
      work_before_start >= WAITING_CYCLES || __pcc_forces_threads())
    return false;
  work_before_start += region->work;
  return true;
}

static void read_settings(void) {
  static bool are_read;
  if (are_read)
    return;
  are_read = true;
  settings = __pcc_settings();
  __pcc_terms.spin_time = settings.spin_time;
}

static Capacity wanted_threads(const __pcc_region *region) {
  Node node = __pcc_node(region->opened_at, region->work < LONG_REGION_CYCLES);
  Capacity wanted = settings.threads  ? (Capacity){settings.threads, ONE_THREAD}
                    : region->insists ? (Capacity){node.allowed, AFFINITY}
                                      : __pcc_share_of(node);
  if (settings.thread_limit && settings.thread_limit < wanted.cores)
    wanted = (Capacity){settings.thread_limit, ONE_THREAD};
  wanted.cores = (int)least(wanted.cores, MOST_THREADS);
  return wanted;
}

static Refusal weigh(__pcc_region *region, int threads) {
  int64_t now = region->opened_at;
  // Where rounding depends on the blocks, the copy runs anyway.
  if (threads <= region->handicap && !(region->flags & __pcc_fixed))
    return SLOWER_COPY;
  if (region->work < LONG_REGION_CYCLES && __pcc_machine_is_busy(now))
    return BUSY;
  if (__pcc_is_paused(&region->site->__ledger, now)) {
    __pcc_suspect_load();
    return LOST_TIME;
  }
  if (region->is_ordered) // it is compared with its original within an entry
    return ADMITTED;
  Refusal refusal = __pcc_choose_level(region, threads);
  if (refusal || region->is_sampling)
    return refusal;
  return __pcc_rival_runs(&region->site->__trial, threads, region) ? NO_GAIN : ADMITTED;
}

static int64_t affordable_workers(const __pcc_region *region) {
  return 1 + region->work / CYCLES_PER_NEW_WORKER;
}

// Whether all that is known of its cost is a guess, which may be far too low.
static bool is_blind(const __pcc_region *region) {
  return region->flags & __pcc_guessed && !region->is_sampling && !region->insists &&
         !__atomic_load_n(&region->site->__enough_work, __ATOMIC_RELAXED);
}

Refusal __pcc_admit(__pcc_region *region) {
  read_settings();
  region->insists = region->forced || __pcc_forces_threads();
  if (__pcc_is_too_early(region))
    return TOO_EARLY;
  if (__pcc_is_in_openmp_region())
    return TAKEN;
  region->opened_at = __pcc_wall_time();
  Capacity wanted = wanted_threads(region);
  if (wanted.cores < 2)
    return wanted.limit;
  // Where the cost comes from data, the last entry's time says little of this one's.
  int64_t most_work = greatest(region->work, region->flags & __pcc_guessed ? region->estimate : 0);
  if (is_blind(region)) {
    int64_t team = 1 + __pcc_worker_count();
    if (team + affordable_workers(region) < wanted.cores && may_sample(region) &&
        region->trips / TRIPS_PER_THREAD_FOR_SAMPLE >= wanted.cores)
      return SAMPLE;
    most_work = greatest(most_work, team * CYCLES_PER_THREAD);
  }
  int threads =
      (int)clamp(region->insists ? INT32_MAX : most_work / CYCLES_PER_THREAD, 2, wanted.cores);
  Refusal refusal = region->insists ? __pcc_choose_level(region, threads) : weigh(region, threads);
  if (refusal)
    return refusal;
  region->timed = __pcc_worker_count() && !region->insists;
  region->flags |= region->site->__finer_entries ? __pcc_dynamic : 0;
  region->threads = threads;
  __pcc_terms.threads = wanted.cores;
  return ADMITTED;
}

void __pcc_staff(__pcc_region *region, int64_t stack_use) {
  int wanted = region->threads - 1, before = __pcc_worker_count();
  if (!wanted)
    return;
  int most_new = (int)least(affordable_workers(region), wanted);
  if (region->insists)
    most_new = wanted;
  else if (region->work < REPAYING_CYCLES &&
           !has_passed(HIRING_PAUSE, hiring_failed_at, region->opened_at))
    most_new = 0;
  int hired = __pcc_hire(wanted, most_new, stack_use);
  if (most_new && hired < wanted && hired <= before)
    hiring_failed_at = region->opened_at;
  // The first region is not timed, so the next one looks at the machine instead.
  if (hired && !before)
    __pcc_suspect_load();
  work_before_start = 0;
  region->threads = hired + 1;
  region->refusal = hired ? ADMITTED : NO_WORKERS;
  region->timed &= hired && hired <= before;
}
