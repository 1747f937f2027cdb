// A loop with few trips leaves threads idle. So it is refused if the loops that it holds or calls
// can take them instead.
#include "runtime.h"

// What a trip loses by starting and joining threads, perhaps for several loops.
enum { FORK_CYCLES = 12000 };
// The outer loop is sure to run on threads, so the inner ones must promise to be this much faster.
enum { MARGIN_PERCENT = 110, WHOLE = 16 };
// A sample runs at least one trip alone, which is too much of so few. So the first entries of such
// a loop ask the loops inside, which know their own trips.
enum { MOST_TRIPS_TO_TRY_INWARD = 4, INWARD_TRIES = 4 };

static int64_t spare_share(const __pcc_region *region) {
  return region->flags % __pcc_chunk / __pcc_inner_share;
}

static bool inner_loops_promise_more(const __pcc_region *region, int64_t threads, int64_t share) {
  int64_t trips = region->trips - region->sampled_trips;
  if (!share || trips > threads * WHOLE)
    return false;
  int64_t trip = least(region->work / trips, INT32_MAX), shared = trip * share / WHOLE;
  int64_t outer = (trips + threads - 1) / threads * trip;
  int64_t inner = trips * (trip - shared + shared / threads + FORK_CYCLES);
  return inner * MARGIN_PERCENT < outer * 100;
}

Refusal __pcc_choose_level(const __pcc_region *region, int threads) {
  __pcc_site *site = region->site;
  int64_t sampled = __atomic_load_n(&site->__sampled_share, __ATOMIC_RELAXED);
  // A sample is in the threaded copy by now, where only callees have threaded loops.
  int64_t written = region->is_sampling ? 0 : spare_share(region);
  bool is_unexplored =
      region->flags & __pcc_calls_loops && !sampled && !region->insists && may_sample(region);
  if (!inner_loops_promise_more(region, threads, greatest(written, sampled - 1)))
    return is_unexplored && region->trips <= threads / 2 ? SAMPLE : ADMITTED;
  // The inner loops may fail their guards or be short too. In this trial, the outer is the rival.
  bool outer_is_better = !region->is_sampling && __pcc_rival_runs(&site->__level_trial, 2, region);
  return outer_is_better ? ADMITTED : FEW_TRIPS;
}

bool __pcc_tries_inward(const __pcc_region *region) {
  __pcc_site *site = region->site;
  return region->flags & __pcc_guessed && spare_share(region) &&
         region->trips <= MOST_TRIPS_TO_TRY_INWARD &&
         !__atomic_load_n(&site->__enough_work, __ATOMIC_RELAXED) &&
         __atomic_fetch_add(&site->__inward_tries, 1, __ATOMIC_RELAXED) < INWARD_TRIES;
}

void __pcc_note_refusal(__pcc_site *site, Refusal refusal) {
  bool is_own = refusal == FEW_TRIPS || refusal == NO_GAIN || refusal == LOST_TIME ||
                refusal == SLOWER_COPY || refusal == COSTLY_CHECKS;
  __atomic_store_n(&site->__leaves_threads, is_own, __ATOMIC_RELAXED);
}

void __pcc_learn_share(__pcc_site *site, int64_t on_threads, int64_t whole) {
  int64_t share = clamp((on_threads * WHOLE + whole / 2) / greatest(whole, 1), 0, WHOLE);
  __atomic_store_n(&site->__sampled_share, 1 + share, __ATOMIC_RELAXED);
}
