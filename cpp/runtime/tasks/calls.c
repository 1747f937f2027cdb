// Decides for each call from outside a recursion between an attempt and the original, which it
// times. Calls that keep proving tiny stop visiting.
#include "tasks.h"

// Threads are asked for after a call of this length. Claims make an attempt dearer.
static const int64_t LONG_CALL = 50 * MICROSECOND, LONG_CLAIMING_CALL = 500 * MICROSECOND;
// Workers start once such calls add up to this. Short sorts gain little each.
static const int64_t TIME_BEFORE_START = MILLISECOND, SORTING_BEFORE_START = 30 * MILLISECOND;
// Tiny calls visit about this often.
static const int64_t TINY_CALL = 10 * MICROSECOND, BETWEEN_VISITS = 100 * MICROSECOND;
enum { TINY_CALLS_BEFORE_REST = 32 };
// A call may be far longer than the last. So the first few are tried anyway, and later ones for a
// part of the time.
enum { FREE_TRIES = 3, TIME_PER_TRY = 200 };
// A sort's length is known, in bytes, each of which takes a nanosecond or more. Only a long one
// repays starting the workers by itself.
enum { SHORT_SORT = 32 << 10, LONG_SORT = 2 << 20 };
// Threads rest for this many times what they have lost.
enum { REST_PER_LOSS = 64 };
static const int64_t FIRST_REST = MILLISECOND, LONGEST_REST = 16 * MILLISECOND;
// The original is timed after this many attempts, and then after four times as many.
enum { FIRST_COMPARISON = 32, DEFEATS_BEFORE_REST = 2, LEAST_GAIN = 8 };

// The program's own threads may race for it, which can only spoil a guess.
typedef struct __attribute__((may_alias)) {
  _Atomic int64_t expected_time, long_time, tiny_calls, tries, next_try_at;
  _Atomic int64_t rests_from, rest, refusal, attempts, next_comparison, rival_time, defeats;
} Past;
_Static_assert(sizeof(Past) <= sizeof((__pcc_recursion){0}.__learnt), "it fits");

#define SET(member, value) atomic_store_explicit(&past->member, value, memory_order_relaxed)

static int64_t long_call(const __pcc_recursion *recursion) {
  return recursion->__flags & __pcc_tasks_claim ? LONG_CLAIMING_CALL : LONG_CALL;
}

static void skip(__pcc_recursion *recursion, int64_t calls) {
  if (recursion->__flags & __pcc_tasks_sort)
    return;
  uint64_t counter = calls ? own_thread() : 0;
  __atomic_store_n(&recursion->__until_visit, calls, __ATOMIC_RELAXED);
  if (counter != __atomic_load_n(&recursion->__counter, __ATOMIC_RELAXED))
    __atomic_store_n(&recursion->__counter, counter, __ATOMIC_RELAXED);
}

static void note_time(__pcc_recursion *recursion, int64_t time) {
  Past *past = (Past *)recursion->__learnt;
  // Long and short calls may alternate.
  SET(expected_time, greatest(time, past->expected_time / 2));
  SET(long_time, past->long_time + (time >= long_call(recursion) ? time : 0));
  SET(tiny_calls, time < TINY_CALL ? past->tiny_calls + 1 : 0);
  int64_t calls = least(past->tiny_calls - TINY_CALLS_BEFORE_REST, BETWEEN_VISITS / (time + 1));
  skip(recursion, greatest(calls, 0));
}

static void rest(Past *past, int64_t time, Refusal refusal) {
  SET(rests_from, __pcc_wall_time());
  SET(rest, time);
  SET(refusal, refusal);
}

void __pcc_end_call(__pcc_recursion *recursion, __pcc_i64 began_at) {
  Past *past = (Past *)recursion->__learnt;
  int64_t time = greatest(__pcc_wall_time() - began_at, 0);
  note_time(recursion, time);
  if (past->attempts < greatest(past->next_comparison, FIRST_COMPARISON) || !past->rival_time)
    return;
  SET(defeats, time - time / LEAST_GAIN < past->rival_time ? past->defeats + 1 : 0);
  SET(next_comparison, past->defeats ? past->attempts + 2 : 4 * past->attempts);
  if (past->defeats >= DEFEATS_BEFORE_REST)
    rest(past, REST_PER_LOSS * past->defeats * past->rival_time, NO_GAIN);
  SET(rival_time, 0);
}

// A short recursion may be entered millions of times, so attempts get rarer. A sort must be
// ever longer for them.
static int64_t insist(__pcc_recursion *recursion, void *record) {
  enum { VISITS_PER_THINNING = 64 };
  Past *past = (Past *)recursion->__learnt;
  skip(recursion, past->tries++ / VISITS_PER_THINNING);
  if (recursion->__flags & __pcc_tasks_sort)
    __atomic_store_n(&recursion->__counter, least(past->tries, SHORT_SORT), __ATOMIC_RELAXED);
  Ending ending = __pcc_attempt_call(recursion, record, 0, false).ending;
  return ending == COMPLETED ? __pcc_made : __pcc_untimed;
}

static int64_t try_threads(__pcc_recursion *recursion, void *record, bool probes, int64_t now) {
  Past *past = (Past *)recursion->__learnt;
  Trial trial = __pcc_attempt_call(recursion, record, past->expected_time, probes);
  int64_t end = __pcc_wall_time();
  if (trial.ending != COMPLETED) {
    int64_t usual = clamp(2 * past->rest, FIRST_REST, LONGEST_REST);
    rest(past, greatest(usual, REST_PER_LOSS * (end - now)), trial.refusal ? trial.refusal : GUARD);
    return end;
  }
  SET(rest, 0);
  if (probes) {
    SET(tries, past->tries + 1);
    SET(next_try_at, end + TIME_PER_TRY * least(end - now, TIME_BEFORE_START));
  } else {
    SET(attempts, past->attempts + 1);
    SET(rival_time, past->rival_time ? (past->rival_time + trial.time) / 2 : trial.time);
  }
  if (!trial.was_alone) // a probe is far slower than the original
    note_time(recursion, trial.busy_time);
  return __pcc_made;
}

__pcc_i64 __pcc_begin_call(__pcc_recursion *recursion, void *record) {
  Past *past = (Past *)recursion->__learnt;
  if (__pcc_forces_threads() ||
      (recursion->__flags & __pcc_tasks_insist && __pcc_still_forced(recursion->__site)))
    return insist(recursion, record);
  int64_t now = __pcc_wall_time();
  int64_t wait = recursion->__flags & __pcc_tasks_sort ? SORTING_BEFORE_START : TIME_BEFORE_START;
  bool is_long = past->expected_time >= long_call(recursion) &&
                 (__pcc_worker_count() || past->long_time >= wait);
  bool may_probe = past->tries < FREE_TRIES || now >= past->next_try_at;
  if (recursion->__flags & __pcc_tasks_sort) {
    const uint64_t *ends = record;
    __atomic_store_n(&recursion->__counter, SHORT_SORT, __ATOMIC_RELAXED);
    may_probe = false;
    is_long = ends[1] - ends[0] >= (is_long ? SHORT_SORT : LONG_SORT);
    if (is_long)
      SET(expected_time, greatest(past->expected_time, (int64_t)(ends[1] - ends[0])));
  }
  if (!is_long && !may_probe)
    return now;
  Refusal refusal = ADMITTED;
  if (!has_passed(past->rest, past->rests_from, now))
    refusal = (Refusal)past->refusal;
  else if (past->rival_time && past->attempts >= greatest(past->next_comparison, FIRST_COMPARISON))
    refusal = SAMPLE;
  if (!refusal)
    return try_threads(recursion, record, !is_long, now);
  if (__pcc_keeps_stats)
    __pcc_count(recursion->__site, refusal, 0);
  return now;
}
