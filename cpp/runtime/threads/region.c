// One run of a loop, from its admission to leaving the calling thread as the serial loop would
// have.
#include "runtime.h"

#include <errno.h>
#include <stdatomic.h>

enum { SHORT_REGION_CYCLES = 1000000, USUAL_SPREAD_NANOSECONDS = 100000 };
enum { LOCK_SPINS = 100 };

static void restore_caller(const __pcc_region *region) {
  __pcc_set_float_state(region->caller_state);
  errno = region->caller_errno;
}

// The launched region that has the threads. If a handler jumps out of it, the next one frees it.
static __pcc_region *_Atomic running;

static void free_memory(__pcc_region *region) {
  __pcc_free_buffers(region);
  __pcc_free(region->claims.items);
  __pcc_free(region->members);
}

static void ask_for_threads(__pcc_region *region, bool is_sample) {
  __pcc_site *site = region->site;
  if (region->flags & __pcc_forced)
    region->forced =
        __atomic_fetch_add(&site->__forced_entries, 1, __ATOMIC_RELAXED) < __pcc_forced_limit;
  if (!__pcc_take_threads()) {
    region->refusal = TAKEN;
    return;
  }
  if (running) {
    __pcc_region *abandoned = atomic_exchange(&running, NULL);
    free_memory(abandoned);
    __pcc_free(abandoned);
  }
  region->refusal = is_sample ? SAMPLE : __pcc_admit(region);
  // To be timed, a refused loop runs as a region of one thread, and keeps those inside it untimed.
  region->owns_threads =
      !region->refusal || is_sample || (__pcc_keeps_stats && region->refusal != TAKEN);
  if (region->owns_threads && !__pcc_watch_handlers(region->work)) {
    region->refusal = FAULT_HANDLER;
    region->owns_threads = false;
    region->threads = 1;
  }
  region->timed &= !region->refusal;
  if (!region->owns_threads)
    __pcc_release_threads();
}

__pcc_region *__pcc_open(__pcc_site *site, int64_t trips, int64_t work, int flags) {
  Prospect prospect = flags & __pcc_doubtful ? __pcc_prospect(site, work) : SLOW;
  if (prospect == TOO_QUICK)
    return NULL;
  __pcc_region opened = {.site = site,
                         .trips = trips,
                         .work = work,
                         .flags = flags,
                         .threads = 1,
                         .refusal = TRAPS,
                         .caller_errno = errno,
                         .caller_state = __pcc_float_state()};
  __pcc_region *region = NULL;
  // A trap must come from the first iteration that raises it.
  if (!__pcc_traps(opened.caller_state)) {
    ask_for_threads(&opened, prospect == UNMEASURED);
    bool runs_copy = opened.owns_threads || flags & __pcc_fixed;
    if (runs_copy && __pcc_may_be_mapped_twice(work))
      opened.refusal = MAPPED_TWICE;
    else if (runs_copy)
      region = __pcc_allocate(sizeof opened);
  }
  if (region) {
    *region = opened;
    if (__pcc_keeps_stats)
      region->opened_at = __pcc_wall_time();
  } else {
    if (opened.owns_threads)
      __pcc_release_threads();
    if (__pcc_keeps_stats)
      __pcc_count(site, opened.refusal ? opened.refusal : MEMORY, 0);
  }
  restore_caller(&opened);
  return region;
}

int64_t __pcc_launch(__pcc_region *region, int64_t record_size, int64_t stack_use) {
  region->passed_guard = true;
  region->stack_use = stack_use;
  if (!__pcc_cut_into_blocks(region) || !__pcc_copy_buffers(region))
    return 0;
  region->record_size = (record_size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
  region->members = __pcc_allocate(region->threads * sizeof *region->members +
                                   region->blocks * region->record_size);
  for (int number = 0; region->members && number < region->threads; ++number)
    region->members[number] = (__pcc_member){.region = region, .number = number};
  if (region->owns_threads)
    atomic_store_explicit(&running, region, memory_order_release);
  return region->members ? region->blocks : 0;
}

// Reading a thread's processor time is a system call, too slow for a short region.
static bool is_short(const __pcc_region *region) { return region->work < SHORT_REGION_CYCLES; }

static int64_t busy_clock(const __pcc_region *region) {
  return is_short(region) ? __pcc_wall_time() : __pcc_thread_time();
}

typedef struct {
  __pcc_region *region;
  __pcc_body *body;
  void *captures;
  uintptr_t caller;
} Fork;

// The member starts from the caller's floating-point state. `__pcc_close` gives the caller its own.
static void run_member(void *context, int number) {
  const Fork *fork = context;
  const __pcc_region *region = fork->region;
  __pcc_member *member = &region->members[number];
  bool is_timed = region->timed || region->refusal == SAMPLE;
  if (own_thread() != fork->caller)
    __pcc_clear_x87_flags();
  __pcc_set_float_state(region->caller_state);
  errno = 0;
  int64_t start = is_timed ? busy_clock(region) : 0;
  atomic_store_explicit(&member->thread, own_thread(), memory_order_relaxed);
  fork->body(member, fork->captures);
  member->busy_time = is_timed ? greatest(busy_clock(region) - start, 0) : 0;
  member->raised_flags = __pcc_float_flags();
}

void __pcc_fork(__pcc_region *region, __pcc_body *body, void *captures) {
  Fork fork = {region, body, captures, own_thread()};
  __pcc_run_job(&(Job){run_member, &fork, region->threads, region->stack_use, region->insists});
}

void __pcc_await_turn(void) {
  const Job *job = __pcc_own_job();
  if (!job || job->run != run_member)
    return;
  const __pcc_region *region = ((const Fork *)job->context)->region;
  const __pcc_member *first = region->members, *end = first + region->threads;
  int64_t own_block = 0;
  for (const __pcc_member *member = first; member != end; ++member)
    if (member->thread == own_thread() && member->progress < region->blocks)
      own_block = member->progress;
  for (const __pcc_member *member = first; member != end; ++member)
    while (member->progress < own_block)
      KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}

void __pcc_await_lock(const __pcc_lock *lock) {
  // The holder needs a few cycles, unless it is waiting for a core.
  for (int spins = 0; __atomic_load_n(&lock->__held, __ATOMIC_RELAXED);)
    if (spins++ < LOCK_SPINS)
      __builtin_ia32_pause();
    else
      KERNEL(SYS_sched_yield);
}

// The processor time that the blocks took.
static int64_t total_busy_time(const __pcc_region *region) {
  // By the wall clock, a thread that took far longer than another was waiting for a core.
  int64_t limit = INT64_MAX, total = 0;
  for (int thread = 0; is_short(region) && thread < region->threads; ++thread) {
    int64_t plausible = 2 * region->members[thread].busy_time + USUAL_SPREAD_NANOSECONDS;
    limit = plausible < limit ? plausible : limit;
  }
  for (int thread = 0; thread < region->threads; ++thread)
    total += region->members[thread].busy_time < limit ? region->members[thread].busy_time : limit;
  return total;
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

static void count_entry(const __pcc_region *region, bool launched) {
  Refusal refusal = !region->passed_guard                       ? GUARD
                    : launched || region->refusal == NO_WORKERS ? region->refusal
                                                                : MEMORY;
  bool has_time = launched && region->owns_threads;
  __pcc_count(region->site, refusal, has_time ? __pcc_wall_time() - region->opened_at : 0);
}

void __pcc_close(__pcc_region *region) {
  bool launched = region->members != NULL;
  int64_t busy_time = 0;
  if (launched) {
    busy_time = total_busy_time(region);
    gather_members(region);
    __pcc_combine_buffers(region);
  }
  if (region->owns_threads)
    running = NULL;
  free_memory(region);

  if (region->refusal == SAMPLE)
    __pcc_sample(region->site, region->work, busy_time);
  if (region->timed) {
    // Threads share caches and memory, so one alone would have taken less than their sum.
    int64_t now = __pcc_wall_time();
    int64_t gain = busy_time - busy_time / 8 - (now - region->opened_at);
    __pcc_book(&region->site->__ledger, gain, now);
    if (launched)
      __pcc_book(&__pcc_machine, gain, now);
  }
  if (__pcc_keeps_stats)
    count_entry(region, launched);
  if (region->owns_threads && __pcc_worker_count())
    __pcc_refresh_quota(__pcc_wall_time());
  __pcc_region closed = *region;
  __pcc_free(region);
  if (closed.owns_threads)
    __pcc_release_threads();
  restore_caller(&closed);
}
