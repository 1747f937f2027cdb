// One run of a loop, from its admission to leaving the calling thread as the serial loop would
// have.
#include "runtime.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum { LOCK_SPINS = 100, RECORD_ALIGNMENT = 16 };

void __pcc_restore_caller(const __pcc_region *region) {
  __pcc_set_float_state(region->caller_state);
  errno = region->caller_errno;
}

// The launched region that has the threads. If a handler jumps out of it, the next one frees it.
static __pcc_region *_Atomic running;

static void free_memory(__pcc_region *region) {
  __pcc_free_buffers(region);
  __pcc_free(region->claims.items);
  __pcc_free(region->members);
  __pcc_free(region->pipeline);
}

CLOSE_AT_HAND void __pcc_ask_for_threads(__pcc_region *region) {
  __pcc_site *site = region->site;
  if (region->flags & __pcc_forced)
    region->forced =
        __atomic_fetch_add(&site->__forced_entries, 1, __ATOMIC_RELAXED) < __pcc_forced_limit;
  // The first taking of the threads costs microseconds. Only PCC_STATS needs it for such a loop.
  if (!__pcc_keeps_stats && __pcc_is_too_early(region)) {
    region->refusal = TOO_EARLY;
    return;
  }
  if (!__pcc_take_threads()) {
    region->refusal = TAKEN;
    return;
  }
  if (running) {
    __pcc_region *abandoned = atomic_exchange(&running, NULL);
    free_memory(abandoned);
    __pcc_free(abandoned);
  }
  region->refusal = __pcc_admit(region);
  // To be timed, a loop that lacks cores runs as a region of one thread, and keeps those inside it
  // untimed.
  region->owns_threads = !region->refusal || (__pcc_keeps_stats && region->refusal <= RANKS);
  if (region->owns_threads && !__pcc_watch_handlers(region->work)) {
    region->refusal = FAULT_HANDLER;
    region->owns_threads = false;
    region->threads = 1;
  }
  region->timed &= !region->refusal;
  if (!region->owns_threads)
    __pcc_release_threads();
}

// Decides between threads, a sample and the original loop.
static void apply(__pcc_region *region, Prospect prospect) {
  region->refusal = SAMPLE;
  if (prospect == SLOW || !(may_sample(region) || region->flags & __pcc_doubtful)) {
    __pcc_ask_for_threads(region);
    region->explores = region->refusal == SAMPLE;
  }
  bool is_unsure =
      region->refusal == SAMPLE || (region->flags & __pcc_guessed && region->refusal == TOO_EARLY);
  if (is_unsure && __pcc_tries_inward(region))
    region->refusal = FEW_TRIPS;
  else if (is_unsure && may_sample(region))
    region->is_sample = region->is_sampling = __pcc_begin_sample(region);
}

CLOSE_AT_HAND static __pcc_region *refuse(__pcc_site *site, Refusal refusal) {
  __pcc_note_refusal(site, refusal);
  if (__pcc_keeps_stats)
    __pcc_count(site, refusal ? refusal : MEMORY, 0);
  return NULL;
}

CLOSE_AT_HAND __pcc_region *__pcc_open(__pcc_site *site, int64_t trips, int64_t work,
                                       int64_t terms) {
  int flags = (int)terms;
  Prospect prospect = __pcc_prospect(site, trips, work, flags);
  if (prospect == TOO_QUICK)
    return NULL;
  if (!__pcc_may_repay_inspectors(site, work))
    return refuse(site, COSTLY_CHECKS);
  __pcc_region opened = {.site = site,
                         .trips = trips,
                         .estimate = work,
                         .work = flags & __pcc_fixed ? work : __pcc_expected_work(site, work),
                         .flags = __pcc_tuned_flags(site, flags),
                         .handicap = (int)((terms & ~(__pcc_asserts | DESCENDS)) >> 32),
                         .asserts = terms & __pcc_asserts,
                         .descends = terms & DESCENDS,
                         .threads = 1,
                         .refusal = TRAPS,
                         .caller_errno = errno,
                         .caller_state = __pcc_float_state()};
  __pcc_region *region = NULL;
  // A trap must come from the first iteration that raises it.
  if (!__pcc_traps(opened.caller_state)) {
    apply(&opened, prospect);
    bool runs_copy = opened.owns_threads || opened.is_sample || flags & __pcc_fixed;
    if (runs_copy && __pcc_may_be_mapped_twice(work))
      opened.refusal = MAPPED_TWICE;
    else if (runs_copy && opened.asserts && __pcc_is_failure_watched())
      opened.refusal = WATCHED_ASSERT;
    else if (runs_copy)
      region = __pcc_allocate(sizeof opened);
  }
  if (region) {
    *region = opened;
    if (__pcc_keeps_stats)
      region->counted_from = __pcc_wall_time();
  } else {
    if (opened.is_sample)
      __pcc_end_sample(site);
    // Nothing times the original. Its entries may get short, and then could not afford to ask.
    if (flags & __pcc_guessed && opened.refusal != NO_GAIN && opened.refusal != FEW_TRIPS)
      __pcc_forget_pace(site);
    if (opened.owns_threads)
      __pcc_release_threads();
    refuse(site, opened.refusal);
  }
  __pcc_restore_caller(&opened);
  return region;
}

// Replaces the members, and keeps the records of the blocks that have run.
static bool seat_members(__pcc_region *region, int64_t records) {
  __pcc_member *members =
      __pcc_allocate(region->threads * sizeof *members + records * region->record_size);
  if (!members)
    return false;
  char *kept = region->records;
  region->records = (char *)(members + region->threads);
  if (kept)
    memcpy(region->records, kept, region->sampled_blocks * region->record_size);
  __pcc_free(region->members);
  region->members = members;
  __pcc_deal_blocks(region);
  if (region->owns_threads)
    atomic_store_explicit(&running, region, memory_order_release);
  return true;
}

static bool share_out(__pcc_region *region) {
  if (region->is_pipeline && region->threads > 1 && !__pcc_has_long_rows(region)) {
    region->refusal = NO_GAIN;
    region->threads = 1;
    if (!(region->flags & __pcc_fixed))
      return false;
  }
  if (region->asserts && region->threads > 1) {
    region->catches_faults = __pcc_defer_faults(region->stack_use);
    if (!region->catches_faults)
      return false;
  }
  return __pcc_cut_into_blocks(region) && __pcc_copy_buffers(region) &&

         seat_members(region, region->blocks);
}

int __pcc_launch(__pcc_region *region, int64_t record_size, int64_t stack_use) {
  region->passed_guard = true;
  region->stack_use = stack_use;
  region->record_size = (record_size + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
  return region->is_sample ? seat_members(region, MOST_SAMPLED_BLOCKS) : share_out(region);
}

// The member starts from the caller's floating-point state. `__pcc_close` gives the caller its own.
static void run_member(void *members, int number) {
  __pcc_member *member = (__pcc_member *)members + number;
  // The values from before the loop lie near the captures, in the caller's frame.
  for (int line = -1; line <= 2; ++line)
    __builtin_prefetch((char *)member->captures + (ptrdiff_t)line * CACHE_LINE);
  if (own_thread() != member->caller)
    __pcc_clear_x87_flags();
  __pcc_set_float_state(member->caller_state);
  errno = 0;
  member->began_at = __pcc_wall_time();
  int64_t start = member->by_wall_clock ? member->began_at : __pcc_thread_time();
  atomic_store_explicit(&member->thread, own_thread(), memory_order_relaxed);
  // Only a stack that may overflow gives a worker anything to prepare.
  bool is_caller = own_thread() == member->caller;
  bool is_exposed = member->takes_faults && (is_caller || member->may_overflow);
  Exposure exposure = is_exposed ? __pcc_expose_thread(is_caller) : (Exposure){0};
  member->body(member, member->captures);
  if (is_exposed)
    __pcc_cover_thread(exposure);
  member->ended_at = __pcc_wall_time();
  int64_t end = member->by_wall_clock ? member->ended_at : __pcc_thread_time();
  member->busy_time = greatest(end - start - member->idle_time, 0);
  member->raised_flags = __pcc_float_flags();
}

static void run_members(__pcc_region *region, __pcc_body *body, void *captures) {
  for (__pcc_member *each = region->members; each != region->members + region->threads; ++each) {
    each->body = body;
    each->captures = captures;
    each->caller = own_thread();
    each->caller_state = region->caller_state;
    each->takes_faults = region->catches_faults;
    each->may_overflow = region->stack_use & __pcc_unbounded_stack;
    each->by_wall_clock = region->is_sampling || is_short(region);
  }
  __pcc_run_job(&(Job){run_member, region->members, region->threads, region->stack_use,
                       region->insists, sizeof(__pcc_member)});
}

static void gather_members(__pcc_region *region) {
  int64_t errno_block = -1;
  for (int thread = 0; thread < region->threads; ++thread) {
    const __pcc_member *member = &region->members[thread];
    region->caller_state.sse |= member->raised_flags;
    if (member->errno_value && member->errno_block > errno_block) {
      errno_block = member->errno_block;
      region->caller_errno = member->errno_value;
    }
  }
}

// Returns whether any trips are left. The threads stay free meanwhile, for the loops in callees.
static bool run_sample(__pcc_region *region, __pcc_body *body, void *captures) {
  int64_t on_threads = __pcc_time_on_threads;
  run_members(region, body, captures);
  int64_t time = region->members->busy_time;
  bool is_done = region->sampled_trips == region->trips;
  // A quick entry says nothing of what the callees do in a slow one.
  if (!is_done || region->explores || time * CYCLES_PER_NANOSECOND >= REPAYING_CYCLES)
    __pcc_learn_share(region->site, __pcc_time_on_threads - on_threads, time);
  if (is_done)
    return false;
  region->sampled_time = time;
  gather_members(region);
  __pcc_ask_for_threads(region);
  if (region->owns_threads && share_out(region)) {
    region->is_sampling = false;
    return true;
  }
  region->refusal = region->refusal ? region->refusal : MEMORY;
  region->stays_alone = true;
  region->timed = false;
  region->threads = 1;
  return true;
}

static void abandon_sample(void *site) {
  __pcc_end_sample(site);
  __pcc_forget_pace(site);
}

void __pcc_fork(__pcc_region *region, __pcc_body *body, void *captures) {
  // A handler may jump out of a sample. Coroutines would leave glibc's frames out of order.
  bool may_be_left = region->is_sample && __pcc_program(HANDLES_SIGNALS) && __pcc_program(JUMPS) &&
                     !__pcc_program(MAKES_STACKS);
  struct _pthread_cleanup_buffer on_leaving;
  if (may_be_left)
    _pthread_cleanup_push(&on_leaving, abandon_sample, region->site);
  if (!region->is_sample || run_sample(region, body, captures))
    run_members(region, body, captures);
  if (may_be_left)
    _pthread_cleanup_pop(&on_leaving, false);
}

const __pcc_region *__pcc_own_region(void) {
  const Job *job = __pcc_own_job();
  return job && job->run == run_member ? ((const __pcc_member *)job->context)->region : NULL;
}

void __pcc_await_lock(const __pcc_lock *lock) {
  // The holder needs a few cycles, unless it is waiting for a core.
  int64_t spins = 0;
  for (; __atomic_load_n(&lock->__held, __ATOMIC_RELAXED); ++spins) {
    if (spins == LOCK_SPINS)
      ++__pcc_lock_waiters;
    if (spins < LOCK_SPINS)
      __builtin_ia32_pause();
    else
      KERNEL(SYS_sched_yield);
  }
  if (spins > LOCK_SPINS)
    --__pcc_lock_waiters;
}

static void count_entry(const __pcc_region *region, bool launched) {
  bool has_cause = launched || region->refusal == NO_WORKERS || region->refusal == NO_GAIN;
  Refusal refusal = !region->passed_guard ? GUARD : has_cause ? region->refusal : MEMORY;
  bool has_time = launched && region->owns_threads;
  __pcc_count(region->site, refusal, has_time ? __pcc_wall_time() - region->counted_from : 0);
}

void __pcc_close(__pcc_region *region) {
  bool launched = region->members != NULL;
  if (region->catches_faults)
    __pcc_stop_catching_faults();
  int64_t busy_time = 0;
  if (launched) {
    busy_time = __pcc_busy_time(region);
    gather_members(region);
    __pcc_combine_buffers(region);
    __pcc_learn_pace(region->site, region->estimate,
                     (region->sampled_time + busy_time) * CYCLES_PER_NANOSECOND, !region->refusal);
  } else if (region->flags & (__pcc_doubtful | __pcc_guessed)) {
    __pcc_forget_pace(region->site);
  }
  if (region->is_sample)
    __pcc_end_sample(region->site);
  if (region->owns_threads) {
    if (!region->refusal)
      __pcc_judge(region, busy_time);
    running = NULL;
  }
  free_memory(region);

  if (__pcc_keeps_stats)
    count_entry(region, launched);
  if (region->owns_threads && __pcc_worker_count())
    __pcc_refresh_quota(region->opened_at);
  __pcc_region closed = *region;
  __pcc_free(region);
  if (closed.owns_threads)
    __pcc_release_threads();
  __pcc_restore_caller(&closed);
}
