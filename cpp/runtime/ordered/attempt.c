// One attempt, from its admission to leaving the calling thread as the original loop would have.
#include "ordered.h"

#include <errno.h>

// For `printf`, and for the kernel's record of a fault.
enum { STACK_ROOM = 64 * 1024 };
// A head that leaves its shadows, or a body that is cut short, ends a round. That must be rare.
enum { MOST_RESTARTS = 8, BLOCKS_PER_FREE_RESTART = 64 };
// A block without a core holds up all others, so only long iterations make up for a busy machine.
static const int64_t MOST_WORK = 50 * MILLISECOND;
enum { TRIPS_IN_FLIGHT = 8 };

static Verdict judge_stop(Attempt *attempt, int *restarts) {
  Stop stop = attempt->stop;
  switch (stop.cause) {
  case __pcc_cold:
    return MET_COLD_PATH;
  case __pcc_conflict:
    return CONFLICTS;
  case __pcc_full:
    if (!stop.trip)
      return DOES_NOT_FIT;
    __pcc_shrink_blocks(attempt, stop.trip);
    break;
  case __pcc_refused:
    if (stop.stage == __pcc_commit || attempt->turn == attempt->first_of_round ||
        ++*restarts > MOST_RESTARTS + attempt->turn / BLOCKS_PER_FREE_RESTART)
      return CONFLICTS;
    break;
  default:
    break;
  }
  return attempt->verdict;
}

static void run_rounds(Attempt *attempt, int64_t stack_use) {
  Exposure exposure = __pcc_expose_runner(attempt->runners);
  __pcc_size_first_blocks(attempt);
  attempt->delays_commits = attempt->insists;
  for (int restarts = 0; !attempt->verdict; attempt->delays_commits = false) {
    __pcc_run_round(attempt, stack_use);
    attempt->verdict = judge_stop(attempt, &restarts);
  }
  __pcc_cover_thread(exposure);
}

// Leaves in the region what the caller's errno and flags are to be.
static void run_stages(Attempt *attempt, __pcc_region *region) {
  const __pcc_ordered_loop *loop = attempt->loop;
  // The output stage calls cancellation points, and the workers must not be left behind.
  int cancellation = PTHREAD_CANCEL_DISABLE;
  if (loop->__code[__pcc_output])
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  errno = region->caller_errno;
  run_rounds(attempt, region->stack_use);
  Error last =
      is_later(attempt->output_error, attempt->error) ? attempt->output_error : attempt->error;
  if (!(loop->__flags & __pcc_sets_errno))
    region->caller_errno = errno; // the loop may have written it as plain memory
  else if (last.value)
    region->caller_errno = last.value;
  region->caller_state.sse |= attempt->raised_flags | attempt->output_flags;
  if (cancellation == PTHREAD_CANCEL_ENABLE)
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
}

// Output reaches its file after later iterations have read memory, and before shadows and windows
// have been copied out.
static bool may_see_output_out_of_step(const __pcc_ordered_loop *loop) {
  bool defers_writes = loop->__window_count;
  for (int64_t track = 0; track < loop->__track_count; ++track)
    defers_writes |= loop->__tracks[track].__kind == __pcc_shadowed;
  return __pcc_has_shared_mapping() || (defers_writes && __pcc_has_other_threads());
}

// A handler that jumped out would leave the thread uncancellable, or with a signal stack of ours,
// or with the allocator locked.
static bool may_be_left_changed(const __pcc_ordered_loop *loop) {
  return (loop->__code[__pcc_output] ||
          loop->__flags & (__pcc_unbounded_calls | __pcc_uses_heap)) &&
         __pcc_program(JUMPS) && __pcc_may_have_handlers();
}

// What the stages take for granted of the libraries and the process, if any of that is untrue.
static const char *failed_premise(const __pcc_ordered_loop *loop) {
  if (!__pcc_can_rewind_generators(loop->__flags))
    return "the generator is glibc's, and no other thread's";
  if (loop->__code[__pcc_output] && !__pcc_can_defer_output())
    return "output runs none of the program's code";
  if (loop->__code[__pcc_output] && may_see_output_out_of_step(loop))
    return "nothing watches the output while the loop runs";
  if (loop->__flags & __pcc_uses_heap && !__pcc_can_allocate_ahead())
    return "the allocator is the library's, with no limit and no watcher";
  if (loop->__flags & __pcc_formats && !__pcc_can_format_ahead())
    return "numbers are converted by glibc, in the process's locale";
  return NULL;
}

static Outcome run_admitted(const __pcc_ordered_loop *loop, void *frame, int64_t expected_time,
                            __pcc_region *region) {
  if (__pcc_may_be_mapped_twice(region->work))
    return (Outcome){.refusal = MAPPED_TWICE};
  if (may_be_left_changed(loop))
    return (Outcome){.refusal = FAULT_HANDLER};
  if (loop->__admits && !loop->__admits(frame))
    return (Outcome){.refusal = GUARD};
  __pcc_staff(region, region->stack_use);
  if (region->refusal)
    return (Outcome){.refusal = region->refusal};
  const char *failure = failed_premise(loop);
  if (failure) {
    __pcc_check_failed(loop->__site, failure, false);
    return (Outcome){.refusal = GUARD};
  }
  Attempt *attempt = __pcc_take_workspace(loop, region->threads);
  if (!attempt)
    return (Outcome){.refusal = MEMORY};
  Outcome outcome = {.refusal = TAKEN};
  if (__pcc_guard_stages(attempt)) {
    // Stages start from the caller's flags, so that the usual ones need no clearing.
    region->caller_state.sse |= __pcc_float_flags();
    attempt->frame = frame;
    attempt->insists = region->insists;
    attempt->float_state = region->caller_state;
    attempt->callers_errno = &errno;
    attempt->expected_time = expected_time;
    // Starting workers is not held against the loop.
    attempt->began_at = region->timed ? region->opened_at : __pcc_wall_time();
    run_stages(attempt, region);
    __pcc_stop_catching_faults();
    __pcc_reset_float_state(region->caller_state);
    outcome = __pcc_close_books(attempt);
    if (__pcc_keeps_stats)
      __pcc_count_stages(loop->__site, attempt->busy_time + attempt->time_outside_turns,
                         attempt->ordered_time + attempt->output_time);
    __pcc_refresh_quota(region->opened_at);
  }
  __pcc_leave_workspace();
  return outcome;
}

static void count(const __pcc_region *region, Outcome outcome) {
  bool has_failed = outcome.verdict == CONFLICTS || outcome.verdict == DOES_NOT_FIT;
  Refusal refusal = has_failed && !outcome.trips ? GUARD : outcome.refusal;
  __pcc_count(region->site, refusal, refusal ? 0 : __pcc_wall_time() - region->opened_at);
  if (has_failed)
    __pcc_check_failed(
        region->site,
        outcome.verdict == CONFLICTS ? "blocks are apart" : "an iteration fits its logs", false);
}

Outcome __pcc_attempt(const __pcc_ordered_loop *loop, void *frame, int64_t expected_time) {
  int64_t trip_time = history_of(loop)->pace / PICOSECONDS;
  int64_t time = greatest(least(expected_time, MOST_WORK), TRIPS_IN_FLIGHT * trip_time);
  int64_t work = time * CYCLES_PER_NANOSECOND;
  __pcc_region region = {.site = loop->__site,
                         .trips = INT64_MAX,
                         // The visits have waited until starting workers was worth it.
                         .work = __pcc_worker_count() ? work : greatest(work, REPAYING_CYCLES),
                         .flags = loop->__flags & __pcc_insists ? __pcc_forced : 0,
                         .is_ordered = true,
                         .threads = 1,
                         .refusal = TRAPS,
                         .stack_use =
                             (loop->__stack_use + STACK_ROOM) |
                             (loop->__flags & __pcc_unbounded_calls ? __pcc_unbounded_stack : 0),
                         .caller_errno = errno,
                         .caller_state = __pcc_float_state()};
  if (!__pcc_traps(region.caller_state))
    __pcc_ask_for_threads(&region);
  Outcome outcome = region.refusal ? (Outcome){.refusal = region.refusal}
                                   : run_admitted(loop, frame, expected_time, &region);
  if (__pcc_keeps_stats)
    count(&region, outcome);
  if (region.owns_threads)
    __pcc_release_threads();
  __pcc_restore_caller(&region);
  return outcome;
}
