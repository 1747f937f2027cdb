// Decides at each visit between an attempt and more of the original loop, which it times.
#include "ordered.h"

// Workers start once a loop has run for this long.
static const int64_t TIME_BEFORE_START = MILLISECOND;
// Threads are asked for once the loop has gone on for this long, or did so the last time.
static const int64_t LONG_ENOUGH = 20 * MICROSECOND;
// Reading the clock spoils a time that is shorter than the first. The original runs for up to the
// second between two visits, and for the third while threads are paused.
static const int64_t SHORTEST_TIMING = 2 * MICROSECOND, LONGEST_TIMING = 100 * MICROSECOND,
                     LONGEST_ABSENCE = MILLISECOND;
// Entries that gain nothing and follow one another this fast are kept from visiting.
static const int64_t FREQUENT = 32 * MICROSECOND, RARE = MILLISECOND;
// What an entry runs before it visits, once threads have paid.
static const int64_t LEAD_IN = MICROSECOND;
// A longer comparison hides the cost of cold caches by itself.
static const int64_t LONGEST_WARM_UP = 2 * MILLISECOND;
// The rest after a refusal doubles between these.
static const int64_t FIRST_REST = 250 * MICROSECOND, LONGEST_REST = 16 * MILLISECOND;
// After a sure loss, it is this many times that loss.
enum { REST_PER_LOSS = 32 };
static const int64_t LONGEST_REST_AFTER_LOSS = 2000 * MILLISECOND;
enum { MOST_TRIPS = 1 << 24 };

// An entry's `__noted`.
typedef struct __attribute__((may_alias)) {
  int64_t trips, left_at; // the original's run since the last visit; the time is 0 if it is untimed
  int64_t stretch;        // the original's time for all iterations since the last cold stop
  StagedPace staged;      // if that run is a comparison
  bool warms_up;          // or comes before one
} Notes;

_Static_assert(sizeof(Notes) <= sizeof((__pcc_entry){0}.__noted), "it fits");
_Static_assert(sizeof(History) <= sizeof((__pcc_history){0}.__learnt), "it fits");

// While one loop's original is timed, attempts of the loops inside it would spoil that time. It may
// end without another visit, hence the limit.
static const __pcc_ordered_loop *_Atomic comparing;
static _Atomic int64_t compares_until;

static int64_t first_trips(const __pcc_ordered_loop *loop) {
  return __atomic_load_n(&loop->__history->__first_trips, __ATOMIC_RELAXED);
}

static void set_first_trips(const __pcc_ordered_loop *loop, int64_t trips) {
  if (trips != first_trips(loop))
    __atomic_store_n(&loop->__history->__first_trips, least(trips, MOST_TRIPS), __ATOMIC_RELAXED);
}

static int64_t leave(Notes *notes, int64_t trips, int64_t timed_from) {
  notes->left_at = timed_from;
  return notes->trips = clamp(trips, 1, MOST_TRIPS);
}

static int64_t insist(const __pcc_ordered_loop *loop, __pcc_entry *frame, Notes *notes) {
  set_first_trips(loop, 0);
  // A short loop may be entered millions of times, so attempts get rarer.
  enum { VISITS_PER_THINNING = 256 };
  int64_t visits = history_of(loop)->forced_visits++;
  if (visits >= 2 * VISITS_PER_THINNING && visits % (visits / VISITS_PER_THINNING))
    return leave(notes, 2 * notes->trips, 0);
  bool is_cold = __pcc_attempt(loop, frame, 0).verdict == MET_COLD_PATH;
  // A cold path may be taken in every iteration, and each attempt waits for the workers.
  enum { VISITS_PER_DOUBLING = 32, MOST_DOUBLINGS = 24 };
  int64_t doublings = least(frame->__visits / VISITS_PER_DOUBLING, MOST_DOUBLINGS);
  return leave(notes, is_cold ? (int64_t)1 << doublings : 2 * notes->trips, 0);
}

static void note_entry(const __pcc_ordered_loop *loop, int64_t now) {
  History *history = history_of(loop);
  int64_t last = history->entered_at;
  __c11_atomic_store(&history->entered_at, now, __ATOMIC_RELAXED);
  if (last && !has_passed(FREQUENT, last, now))
    set_first_trips(loop, 2 * first_trips(loop) + 1);
  else if (last && has_passed(RARE, last, now))
    set_first_trips(loop, first_trips(loop) / 2);
}

static void rest_until(History *history, int64_t time, Refusal refusal) {
  history->resume_at = time;
  history->refusal = refusal;
}

static void time_original(History *history, Notes *notes, int64_t now) {
  int64_t time = clamp(now - notes->left_at, 0, INT64_MAX / PICOSECONDS / UNITY);
  int64_t pace = pace_of(time, notes->trips);
  notes->stretch += time;
  if (history->time_before_start < TIME_BEFORE_START)
    history->time_before_start += time;
  if (notes->staged.pace)
    comparing = NULL;
  int64_t loss =
      notes->staged.pace ? __pcc_compare_paces(history, notes->staged, pace, notes->trips) : 0;
  if (loss)
    rest_until(history, now + least(REST_PER_LOSS * loss, LONGEST_REST_AFTER_LOSS), LOST_TIME);
  if (time >= SHORTEST_TIMING)
    history->pace = pace;
  notes->staged.pace = 0;
}

static int64_t stay_away(const History *history, Notes *notes, int64_t time, int64_t now) {
  return leave(notes, trips_in(clamp(time, LONG_ENOUGH, LONGEST_ABSENCE), history->pace), now);
}

static int64_t try_threads(const __pcc_ordered_loop *loop, __pcc_entry *frame, Notes *notes) {
  History *history = history_of(loop);
  Outcome outcome = __pcc_attempt(loop, frame, greatest(history->stretch, notes->stretch));
  if (outcome.refusal) {
    int64_t now = __pcc_wall_time(), rest = clamp(2 * history->rest, FIRST_REST, LONGEST_REST);
    history->rest = rest;
    rest_until(history, now + rest, outcome.refusal);
    return stay_away(history, notes, rest, now);
  }
  history->rest = 0;
  notes->stretch += outcome.serial_time;
  if (outcome.gain > 0) {
    history->entered_at = 0;
    set_first_trips(loop, least(first_trips(loop), LEAD_IN * PICOSECONDS / history->pace));
  }
  if (outcome.verdict == MET_COLD_PATH) {
    history->stretch = greatest(notes->stretch, 1);
    notes->stretch = 0;
    return leave(notes, 1, 0);
  }
  notes->staged = outcome.staged;
  // The original's first iterations fetch their data from other cores, and would flatter threads.
  int64_t trips = __pcc_comparison_trips(history, outcome.staged);
  notes->warms_up = outcome.staged.pace && trips < trips_in(LONGEST_WARM_UP, outcome.staged.pace);
  int64_t now = __pcc_wall_time();
  if (outcome.staged.pace) {
    comparing = loop;
    compares_until = now + 2 * trips * (outcome.staged.pace / PICOSECONDS + 1);
  }
  return leave(notes, trips, now);
}

static int64_t visit(const __pcc_ordered_loop *loop, __pcc_entry *frame, Notes *notes) {
  History *history = history_of(loop);
  bool is_first = frame->__visits == 1;
  int64_t now = __pcc_wall_time();
  if (is_first)
    note_entry(loop, now);
  if (notes->warms_up) {
    notes->warms_up = false;
    notes->stretch += greatest(now - notes->left_at, 0);
    return leave(notes, notes->trips, now);
  }
  if (notes->left_at)
    time_original(history, notes, now);

  const __pcc_ledger *ledger = &loop->__site->__ledger;
  int64_t rest = history->resume_at - now;
  bool is_resting = rest > 0 && rest <= LONGEST_REST_AFTER_LOSS; // or the clock was set back
  if (is_resting || __pcc_is_paused(ledger, now)) {
    if (is_first && __pcc_keeps_stats)
      __pcc_count(loop->__site, is_resting ? (Refusal)history->refusal : LOST_TIME, 0);
    return stay_away(history, notes, is_resting ? rest : ledger->__resume_at - now, now);
  }
  int64_t pace = history->pace;
  if (comparing && comparing != loop && now < compares_until)
    return stay_away(history, notes, compares_until - now, now);
  if (pace && greatest(history->stretch, notes->stretch) >= LONG_ENOUGH &&
      (__pcc_worker_count() || history->time_before_start >= TIME_BEFORE_START))
    return try_threads(loop, frame, notes);
  int64_t trips = greatest(2 * notes->trips, first_trips(loop));
  if (pace)
    trips = clamp(trips, trips_in(SHORTEST_TIMING, pace), trips_in(LONGEST_TIMING, pace));
  return leave(notes, trips, now);
}

int64_t __pcc_run_ahead(const __pcc_ordered_loop *loop, __pcc_entry *frame) {
  Notes *notes = (Notes *)frame->__noted;
  if (!frame->__visits++)
    *notes = (Notes){0};
  // Every thread of another loop may come here, so this writes nothing that they share.
  if (__pcc_threads_are_taken()) {
    notes->staged.pace = notes->warms_up = 0;
    return leave(notes, 4 * (notes->trips + first_trips(loop) + 1), 0);
  }
  if (__pcc_forces_threads() || (loop->__flags & __pcc_insists && __pcc_still_forced(loop->__site)))
    return insist(loop, frame, notes);
  return visit(loop, frame, notes);
}
