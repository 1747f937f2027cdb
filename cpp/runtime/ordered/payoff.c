// Whether threads pay for a loop.
//
// Iterations differ, so an attempt's pace cannot be held against one that the original loop had
// elsewhere. Now and then an attempt ends, and the original is timed on the very next iterations.
// That comparison gives the stages' *overhead*, by which any block's time tells the original's.
// An attempt that is losing ends in the same way, and its ledger then pauses the threads.
#include "ordered.h"

#include <stdatomic.h>

enum { USUAL_OVERHEAD = UNITY * 9 / 8, MOST_OVERHEAD = 1024 * UNITY };
enum { TRIPS_FOR_HALF_WEIGHT = 8 };
// Where iterations differ, so many more defeats than wins are no accident.
enum { DEFEATS_FOR_CERTAINTY = 3 };
// Comparisons are this far apart at first, and four times further with each that threads win. They
// come earlier by the factor while the attempt seems slower than the original last was.
static const int64_t FIRST_INTERVAL = 2 * MILLISECOND;
enum { FIRST_INTERVAL_TRIPS_PER_THREAD = 64, MOST_WINS = 5, SUSPICION_FACTOR = 8 };
enum { INTERVAL_PER_COMPARISON = 128 };
static const int64_t SHORTEST_COMPARISON = 50 * MICROSECOND;
static const int64_t NEARBY = 2 * MILLISECOND;
// The first blocks of an attempt find the caches cold.
static const int64_t WARM_UP = 400 * MICROSECOND;
// An interrupt may have hit one block, so of this many the slowest is left out.
enum { ROBUST_SAMPLE_BLOCKS = 4 };
static const int64_t LONGEST_HIT_BLOCK = 100 * MICROSECOND;
// Where iterations differ, each side runs this many, if that is a small part of what threads
// ran.
enum { UNEVEN_TRIPS = 64, TRIPS_PER_UNEVEN_TRIP = 16 };
// Only the original's output is a cancellation point, so even a forced attempt ends now and then.
static const int64_t LONGEST_FORCED_OUTPUT = 50 * MILLISECOND;
// A ledger bears a loss of this much.
static const int64_t DEBT = MILLISECOND;
// The losses of attempts under this length count more, since they are no accidents.
static const int64_t SHORT_ATTEMPT = 200 * MICROSECOND;
enum { SHORT_LOSS_FACTOR = 4 };
// Reading a thread's processor time is a system call, and the scheduler takes a core for longer.
static const int64_t READING_INTERVAL = 500 * MICROSECOND;

void __pcc_start_timing(Runner *runner) {
  int64_t now = __pcc_wall_time();
  if (!has_passed(READING_INTERVAL, runner->read_at, now))
    return;
  runner->thread_time = __pcc_thread_time();
  runner->read_at = now;
}

int64_t __pcc_time_with_core(Attempt *attempt, Runner *runner, int64_t start) {
  int64_t now = __pcc_wall_time(), time = greatest(now - start, 0);
  if (time < READING_INTERVAL)
    return time;
  int64_t with_core = clamp(__pcc_thread_time() - runner->thread_time, 0, time);
  if (time - with_core >= READING_INTERVAL)
    attempt->time_without_core += time - with_core;
  return with_core;
}

static int64_t overhead_of(const History *history) {
  int64_t overhead = history->overhead;
  return overhead ? overhead : USUAL_OVERHEAD;
}

static int64_t serial_time(const Attempt *attempt, int64_t busy_time) {
  return busy_time * UNITY / overhead_of(history_of(attempt->loop));
}

static int64_t comparison_time(const History *history) {
  int64_t time = (FIRST_INTERVAL << 2 * history->wins) / INTERVAL_PER_COMPARISON;
  int64_t stretch = history->stretch;
  return least(clamp(time, SHORTEST_COMPARISON, MILLISECOND), stretch ? stretch / 4 : INT64_MAX);
}

static int64_t fewest_trips(const History *history, StagedPace staged, int64_t trips_on_threads) {
  if (!staged.pace || staged.is_even)
    return 1;
  // The next visit must come before the loop's end.
  int64_t stretch = history->stretch,
          most = stretch ? trips_in(stretch / 4, staged.pace) : INT64_MAX;
  return least(least(trips_on_threads / TRIPS_PER_UNEVEN_TRIP, UNEVEN_TRIPS), most);
}

int64_t __pcc_comparison_trips(const History *history, StagedPace staged) {
  return greatest(trips_in(comparison_time(history), staged.pace ? staged.pace : history->pace),
                  fewest_trips(history, staged, history->trips_on_threads));
}

static bool is_comparison_due(const Attempt *attempt, int64_t elapsed) {
  const History *history = history_of(attempt->loop);
  int64_t stretch = history->stretch;
  if (attempt->busy_time < (stretch ? least(stretch / 8, WARM_UP) : WARM_UP))
    return false;
  int64_t time = history->time_on_threads + elapsed,
          trips = history->trips_on_threads + attempt->trips;
  int64_t factor = pace_of(time, trips) > history->pace ? SUSPICION_FACTOR : 1;
  int64_t shift = 2 * history->wins;
  return time * factor >= FIRST_INTERVAL << shift &&
         trips * factor >= (int64_t)FIRST_INTERVAL_TRIPS_PER_THREAD * attempt->threads << shift;
}

static void add_block(Sample *sample, int64_t trips, int64_t time) {
  if (time * sample->slowest_trips >= sample->slowest_time * trips) {
    sample->slowest_trips = trips;
    sample->slowest_time = time;
  }
  ++sample->blocks;
  sample->trips += trips;
  sample->time += time;
}

static bool are_alike(int64_t one, int64_t other) {
  return 4 * greatest(one, other) <= 5 * least(one, other);
}

static StagedPace sampled_pace(const Attempt *attempt) {
  const Sample *sample = &attempt->sample;
  int64_t pace =
      sample->blocks < ROBUST_SAMPLE_BLOCKS || sample->slowest_time > LONGEST_HIT_BLOCK
          ? pace_of(sample->time, sample->trips)
          : pace_of(sample->time - sample->slowest_time, sample->trips - sample->slowest_trips);
  return (StagedPace){pace, are_alike(pace, attempt->quickest_pace) &&
                                are_alike(pace, pace_of(attempt->busy_time, attempt->trips))};
}

static bool is_sample_complete(const Attempt *attempt) {
  const History *history = history_of(attempt->loop);
  int64_t trips = history->trips_on_threads + attempt->trips;
  return attempt->sample.time >= comparison_time(history) &&
         attempt->sample.trips >= fewest_trips(history, sampled_pace(attempt), trips);
}

// A slow block may be what calls for a comparison, so the sample begins with the next one.
Verdict __pcc_review(Attempt *attempt, int64_t trips, int64_t time, int64_t now) {
  attempt->longest_block = greatest(attempt->longest_block, time);
  time += attempt->time_outside_turns ? atomic_exchange(&attempt->time_outside_turns, 0) : 0;
  attempt->quickest_pace =
      least(attempt->trips ? attempt->quickest_pace : INT64_MAX, pace_of(time, trips));
  attempt->trips += trips;
  attempt->busy_time += time;
  if (attempt->insists)
    return attempt->loop->__code[__pcc_output] && now - attempt->began_at > LONGEST_FORCED_OUTPUT
               ? WANTS_COMPARISON
               : GOES_ON;
  if (attempt->sample.has_begun) {
    add_block(&attempt->sample, trips, time);
    return is_sample_complete(attempt) ? WANTS_COMPARISON : GOES_ON;
  }
  // The other threads may each be at the end of a block.
  int64_t done = attempt->busy_time + attempt->threads * attempt->longest_block;
  int64_t elapsed = now - attempt->began_at;
  int64_t loss = elapsed - serial_time(attempt, done);
  attempt->sample.has_begun =
      loss > attempt->loop->__site->__ledger.__credit + DEBT || is_comparison_due(attempt, elapsed);
  return GOES_ON;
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
  if (attempt->verdict == WANTS_COMPARISON)
    outcome.staged = sampled_pace(attempt);
  history->busy_time += busy_time;
  history->time_on_threads += elapsed;
  history->trips_on_threads += attempt->trips;
  history->roomy_trips = attempt->roomy_trips;
  atomic_store_explicit(&__pcc_time_on_threads, __pcc_time_on_threads + elapsed,
                        memory_order_relaxed);
  book(attempt, outcome.gain, elapsed, now);
  return outcome;
}

// Moves the overhead by a part of the difference between the two sides, which grows with the number
// of iterations that were timed. Taking their ratio would miss rare iterations that are costly.
static int64_t corrected(int64_t overhead, int64_t staged_pace, int64_t original_pace,
                         int64_t mean_pace, int64_t trips) {
  int64_t surprise =
      (staged_pace * UNITY - overhead * original_pace) / greatest(mean_pace, staged_pace);
  int64_t weight = least(trips, TRIPS_FOR_HALF_WEIGHT);
  int64_t change =
      clamp(surprise * weight / (weight + TRIPS_FOR_HALF_WEIGHT), -UNITY / 2, UNITY / 2);
  return overhead * (UNITY + change) / UNITY;
}

int64_t __pcc_compare_paces(History *history, StagedPace staged, int64_t pace, int64_t trips) {
  int64_t time = history->time_on_threads, busy_time = history->busy_time;
  int64_t mean_pace = pace_of(busy_time, history->trips_on_threads);
  // Over a short time all blocks lie near the original's iterations. The last ones alone may have
  // run with no other thread in their way.
  if (time < NEARBY)
    staged.pace = greatest(staged.pace, mean_pace);
  int64_t found = greatest(staged.pace * UNITY / pace, UNITY);
  // Only if iterations cost the same is one comparison enough.
  bool is_sure =
      staged.is_even && are_alike(staged.pace, mean_pace) && are_alike(pace, history->pace);
  int64_t overhead =
      is_sure ? found : corrected(overhead_of(history), staged.pace, pace, mean_pace, trips);
  int64_t parallelism = busy_time * UNITY / greatest(time, 1), wins = history->wins;
  history->overhead = clamp(overhead, UNITY, MOST_OVERHEAD);
  // An interrupt in the original looks like a win, so one win only makes up for one defeat.
  history->wins = overhead >= parallelism || history->defeats
                      ? 0
                      : clamp(wins + (found < parallelism ? 1 : -1), 0, MOST_WINS);
  history->time_on_threads = history->busy_time = history->trips_on_threads = 0;
  int64_t loss = greatest(time - busy_time * UNITY / (found - found / 8), 0);
  history->lost_time = loss || history->defeats ? history->lost_time + loss : 0;
  history->defeats =
      loss ? least(history->defeats + 1, DEFEATS_FOR_CERTAINTY) : greatest(history->defeats - 1, 0);
  if (!is_sure && history->defeats < DEFEATS_FOR_CERTAINTY)
    return 0;
  history->overhead = clamp(greatest(overhead, loss ? parallelism : 0), UNITY, MOST_OVERHEAD);
  return atomic_exchange(&history->lost_time, 0);
}
