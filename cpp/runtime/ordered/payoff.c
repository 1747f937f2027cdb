// Whether threads pay for a loop.
//
// Iterations differ, so an attempt's pace cannot be held against one that the original loop had
// elsewhere. Now and then an attempt ends, and the original is timed on the very next iterations.
// That comparison gives the stages' *overhead*, by which any block's time tells the original's.
#include "ordered.h"

#include <stdatomic.h>

enum { USUAL_OVERHEAD = UNITY * 9 / 8 };
// Comparisons are this far apart at first, and four times further with each that threads win. They
// come earlier by the factor while the attempt seems slower than the original last was.
static const int64_t FIRST_INTERVAL = 8 * MILLISECOND;
enum { FIRST_INTERVAL_TRIPS_PER_THREAD = 64, MOST_WINS = 4, SUSPICION_FACTOR = 16 };
enum { INTERVAL_PER_COMPARISON = 128 };
// The first blocks of an attempt find the caches cold.
static const int64_t WARM_UP = 500 * MICROSECOND;
// A ledger bears a loss of this much.
static const int64_t DEBT = MILLISECOND;
// The losses of attempts under this length count more, since they are no accidents.
static const int64_t SHORT_ATTEMPT = 200 * MICROSECOND;
enum { SHORT_LOSS_FACTOR = 4 };
// Reading a thread's processor time is a system call, and the scheduler takes a core for longer.
static const int64_t READING_INTERVAL = 500 * MICROSECOND;

int64_t __pcc_time_with_core(Attempt *attempt, Runner *runner, int64_t time) {
  time = greatest(time, 0);
  int64_t before = runner->time_since_reading;
  runner->time_since_reading += time;
  if (runner->time_since_reading < READING_INTERVAL)
    return time;
  int64_t reading = __pcc_thread_time(), used = reading - runner->thread_time - before;
  runner->thread_time = reading;
  runner->time_since_reading = 0;
  if (time - used < READING_INTERVAL)
    return time;
  used = greatest(used, 0);
  attempt->time_without_core += time - used;
  return used;
}

static int64_t overhead_of(const History *history) {
  int64_t overhead = history->overhead;
  return overhead ? overhead : USUAL_OVERHEAD;
}

static int64_t serial_time(const Attempt *attempt, int64_t busy_time) {
  return busy_time * UNITY / overhead_of(history_of(attempt->loop));
}

int64_t __pcc_comparison_time(const History *history) {
  int64_t time = (FIRST_INTERVAL << 2 * history->wins) / INTERVAL_PER_COMPARISON;
  int64_t stretch = history->stretch;
  return least(least(time, MILLISECOND), stretch ? stretch / 4 : INT64_MAX);
}

static bool is_comparison_due(const Attempt *attempt, int64_t elapsed) {
  const History *history = history_of(attempt->loop);
  int64_t stretch = history->stretch;
  if (attempt->busy_time < (stretch ? least(stretch / 3, WARM_UP) : WARM_UP))
    return false;
  bool seems_slower = elapsed * PICOSECONDS > history->pace * attempt->trips;
  int64_t factor = seems_slower ? SUSPICION_FACTOR : 1, shift = 2 * history->wins;
  return (history->time_on_threads + elapsed) * factor >= FIRST_INTERVAL << shift &&
         (history->trips_on_threads + attempt->trips) * factor >=
             (int64_t)FIRST_INTERVAL_TRIPS_PER_THREAD * attempt->threads << shift;
}

Verdict __pcc_review(Attempt *attempt, int64_t trips, int64_t time, int64_t now) {
  attempt->longest_block = greatest(attempt->longest_block, time);
  time += attempt->time_outside_turns ? atomic_exchange(&attempt->time_outside_turns, 0) : 0;
  attempt->trips += trips;
  attempt->busy_time += time;
  if (attempt->insists)
    return GOES_ON;
  if (attempt->recent_trips >= 4 &&
      attempt->recent_time > 2 * __pcc_comparison_time(history_of(attempt->loop))) {
    attempt->recent_time =
        attempt->recent_time * (attempt->recent_trips / 2) / attempt->recent_trips;
    attempt->recent_trips /= 2;
  }
  attempt->recent_trips += trips;
  attempt->recent_time += time;
  // The other threads may each be at the end of a block.
  int64_t done = attempt->busy_time + attempt->threads * attempt->longest_block;
  int64_t elapsed = now - attempt->began_at;
  if (elapsed - serial_time(attempt, done) > attempt->loop->__site->__ledger.__credit + DEBT)
    return LOSES;
  return is_comparison_due(attempt, elapsed) ? WANTS_COMPARISON : GOES_ON;
}

static void book(const Attempt *attempt, int64_t gain, int64_t elapsed, int64_t now) {
  __pcc_ledger *ledger = &attempt->loop->__site->__ledger;
  // A loop's own faults do not speak against the machine.
  if (gain > 0 || attempt->time_without_core)
    __pcc_book(&__pcc_machine, gain, now);
  if (attempt->verdict == CONFLICTS || attempt->verdict == DOES_NOT_FIT) {
    ledger->__credit = least(ledger->__credit, 0);
    gain = least(gain, 0) * SHORT_LOSS_FACTOR - 2 * DEBT;
  } else if (gain < 0 && elapsed < SHORT_ATTEMPT) {
    gain *= SHORT_LOSS_FACTOR;
  }
  __pcc_book(ledger, gain, now);
}

Outcome __pcc_close_books(const Attempt *attempt) {
  History *history = history_of(attempt->loop);
  int64_t now = __pcc_wall_time(), elapsed = greatest(now - attempt->began_at, 1);
  int64_t busy_time = attempt->busy_time + attempt->time_outside_turns;
  Outcome outcome = {.verdict = attempt->verdict, .trips = attempt->trips};
  if (attempt->insists)
    return outcome;
  outcome.serial_time = serial_time(attempt, busy_time);
  outcome.gain = outcome.serial_time - elapsed;
  if (attempt->verdict == LOSES || attempt->verdict == WANTS_COMPARISON)
    outcome.staged_pace = pace_of(attempt->recent_time, attempt->recent_trips);
  history->parallelism = busy_time * UNITY / elapsed;
  history->time_on_threads += elapsed;
  history->trips_on_threads += attempt->trips;
  history->roomy_trips = attempt->roomy_trips;
  atomic_store_explicit(&__pcc_time_on_threads, __pcc_time_on_threads + elapsed,
                        memory_order_relaxed);
  book(attempt, outcome.gain, elapsed, now);
  return outcome;
}

// One comparison may have met unlike iterations, so it moves the overhead only part of the way.
void __pcc_compare_paces(History *history, int64_t staged_pace, int64_t original_pace) {
  int64_t before = overhead_of(history), found = staged_pace * UNITY / original_pace;
  int64_t overhead = greatest((before + clamp(found, before / 4, 2 * before)) / 2, UNITY);
  bool wins = greatest(found, overhead) < history->parallelism;
  history->overhead = overhead;
  history->wins = wins ? least(history->wins + 1, MOST_WINS) : 0;
  history->time_on_threads = history->trips_on_threads = 0;
}
