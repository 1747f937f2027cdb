// One attempt at a call, from its admission to leaving the process as the original would have, or
// else as it was.
#include "tasks.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

// A probe that lasts this long shows that workers are worth starting, and is undone.
static const int64_t PROBE_TIME = MILLISECOND, AFTER_PROBE = 5 * MILLISECOND;
// Late conflicts are too dear to learn from.
static const int64_t TIME_FOR_LESSONS = 20 * MILLISECOND;
static const int64_t LONG_ATTEMPT = MILLISECOND, MOST_WORK = 50 * MILLISECOND;
enum { MOST_RESTARTS = 24, EAGER_SPLITS = 200, SPLITS_IN_DOUBT = 24 };
enum { STACK_ROOM = 256 * 1024, KEPT_HEAP = 16 << 20 };

Tasks *__pcc_tasks;
static void *workspace;
static int hand_count;
static char *heaps;

static void release_workspace(void) {
  __pcc_unreserve(workspace);
  __pcc_unreserve(heaps);
  __pcc_release_undo();
  workspace = heaps = NULL;
  hand_count = 0;
}

static bool provide_workspace(const __pcc_recursion *recursion, int threads) {
  if (threads > hand_count) {
    release_workspace();
    int count = (int)greatest(threads, __pcc_terms.threads);
    workspace = __pcc_reserve(sizeof(Tasks) + 2 * (size_t)PAGE + count * sizeof(Hand));
    if (!workspace)
      return false;
    hand_count = count;
    __pcc_tasks = workspace;
    __pcc_tasks->hands = (Hand *)pages_of((Range){0, (uint64_t)(__pcc_tasks + 1)}).high;
    __pcc_tasks->root = __pcc_tasks->hands->strands;
  }
  if (recursion->__flags & __pcc_tasks_allocate && !heaps &&
      !(heaps = __pcc_reserve((size_t)hand_count * HEAP_BYTES + PAGE)))
    return false;
  return !(recursion->__flags & __pcc_tasks_claim) || __pcc_provide_undo();
}

// An unloaded library leaves no mapping behind.
__attribute__((destructor(102))) static void release_with_library(void) {
  if (workspace && __pcc_program(IS_LIBRARY) && __pcc_take_threads()) {
    release_workspace();
    __pcc_release_threads();
  }
}

// A call may fault that the serial program never makes. If it does make it, the original faults.
static bool end_on_fault(void *context) {
  Hand *hand = __pcc_own_hand();
  if (!hand || !hand->way_out)
    return false;
  __pcc_end_tasks(WENT_COLD);
  __pcc_return_to(hand->way_out, context);
  return true;
}

__attribute__((noinline)) static void run_guarded(Hand *hand, void *record) {
  WayOut way_out = {.stack = (char *)__builtin_frame_address(0) - GUARDED_FRAME_SIZE};
  if (!__builtin_setjmp(way_out.registers)) {
    hand->way_out = &way_out;
    if (record)
      __pcc_run_root(hand, record);
    else
      __pcc_serve_tasks(hand);
  }
  hand->way_out = NULL;
}

static void work(Hand *hand, void *record) {
  int64_t began_at = __pcc_wall_time();
  int64_t used_before = __pcc_tasks->is_long ? __pcc_thread_time() : 0;
  hand->thread = own_thread();
  __pcc_reset_float_state(__pcc_tasks->float_state);
  run_guarded(hand, record);
  hand->raised_flags = __pcc_float_flags();
  hand->busy_time = __pcc_wall_time() - began_at - hand->idle_time;
  if (used_before)
    hand->busy_time = least(hand->busy_time, __pcc_thread_time() - used_before - hand->spun_time);
}

// A worker's signal stack is the workspace's, as the library's own variables must not change while
// their pages may be saved. For the same reason the caller undoes before it leaves its part.
static void take_part(void *record, int part) {
  Tasks *tasks = __pcc_tasks;
  Hand *hand = &tasks->hands[part];
  if (part) {
    ++tasks->inside;
    if (!tasks->ending) {
      KERNEL(SYS_sigaltstack, (&(stack_t){hand->signal_stack, 0, SIGNAL_STACK_BYTES}), NULL);
      work(hand, NULL);
      KERNEL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    }
    --tasks->inside;
    return;
  }
  if (tasks->callers_frame - (uint64_t)&hand < STACK_ROOM / 4) { // no other stack could be had
    __pcc_end_tasks(IS_TOO_LARGE);
    return;
  }
  work(hand, record);
  __pcc_end_tasks(COMPLETED);
  if (tasks->ending == COMPLETED)
    return;
  while (tasks->inside)
    KERNEL(SYS_sched_yield);
  __pcc_undo_tasks();
}

static void reset(Tasks *tasks) {
  tasks->lessons = tasks->next_lessons;
  tasks->ending = UNDER_WAY;
  tasks->is_locked = false;
  tasks->queued = tasks->idle = tasks->waits = 0;
  tasks->began_at = __pcc_wall_time();
  // Early joins show soon whether the checks will fail.
  bool is_in_doubt = tasks->recursion->__flags & __pcc_tasks_claim && !tasks->lessons.have_served;
  tasks->eager_splits = tasks->insists ? EAGER_SPLITS : is_in_doubt ? SPLITS_IN_DOUBT : 0;
  __atomic_store_n(&__pcc_attention, tasks->deadline != 0, __ATOMIC_RELAXED);
  for (int number = 0; number < tasks->threads; ++number) {
    Hand *hand = &tasks->hands[number];
    __pcc_revoke_permits(hand);
    memset(hand, 0, offsetof(Hand, tracks));
    uint64_t heap = pages_of((Range){0, (uint64_t)heaps + (size_t)number * HEAP_BYTES}).high;
    hand->heap = heaps ? (Range){heap, heap + HEAP_BYTES} : (Range){0, 0};
    hand->heap_top = hand->heap.low;
  }
}

static void tidy(const Tasks *tasks) {
  __pcc_forget_pages();
  for (const Hand *hand = tasks->hands; hand != tasks->hands + tasks->threads; ++hand)
    if (hand->heap_peak > hand->heap.low + KEPT_HEAP)
      KERNEL(SYS_madvise, hand->heap.low + KEPT_HEAP, hand->heap_peak - hand->heap.low - KEPT_HEAP,
             MADV_DONTNEED);
}

static void run_rounds(Tasks *tasks, void *record, int64_t stack_use) {
  int64_t first_began_at = __pcc_wall_time(), began_at = first_began_at;
  for (int restarts = 0;; ++restarts) {
    reset(tasks);
    __pcc_run_job(&(Job){take_part, record, tasks->threads, stack_use, tasks->insists, 0});
    tidy(tasks);
    int64_t now = __pcc_wall_time();
    bool is_late = has_passed(TIME_FOR_LESSONS, first_began_at, now) &&
                   has_passed(TIME_FOR_LESSONS, began_at, now) && restarts;
    if (tasks->ending != HAS_LEARNT || restarts == MOST_RESTARTS || (is_late && !tasks->insists))
      return;
    began_at = now;
  }
}

// Leaves in the region what the caller's errno and flags are to be.
static void conclude(Tasks *tasks, __pcc_region *region, Trial *trial) {
  trial->ending = tasks->ending == HAS_LEARNT ? DEPENDS : tasks->ending;
  if (trial->ending != COMPLETED) {
    if (trial->ending != IS_LONG)
      tasks->next_lessons.of = NULL;
    return;
  }
  tasks->next_lessons.have_served |= !tasks->deadline;
  __pcc_store_boards(tasks->root);
  if (tasks->root->error)
    region->caller_errno = tasks->root->error;
  for (const Hand *hand = tasks->hands; hand != tasks->hands + tasks->threads; ++hand) {
    region->caller_state.sse |= hand->raised_flags;
    trial->busy_time += hand->busy_time;
  }
}

static const char *failed_premise(const __pcc_recursion *recursion) {
  if (recursion->__admits && !recursion->__admits())
    return "the callees are those that were compiled here";
  if (recursion->__flags & __pcc_tasks_allocate && !__pcc_can_allocate_ahead())
    return "the allocator is the library's, with no limit and no watcher";
  if (recursion->__flags & __pcc_tasks_claim &&
      (__pcc_may_have_handlers() || __pcc_shares_memory() || __pcc_has_other_threads()))
    return "nothing else can see or change memory meanwhile";
  return NULL;
}

static Trial run_admitted(const __pcc_recursion *recursion, void *record, __pcc_region *region,
                          bool probes) {
  if (__pcc_may_be_mapped_twice(region->work))
    return (Trial){.refusal = MAPPED_TWICE};
  // A handler that jumped out would leave the thread with a signal stack of ours.
  if (__pcc_program(JUMPS) && __pcc_may_have_handlers())
    return (Trial){.refusal = FAULT_HANDLER};
  const char *failure = failed_premise(recursion);
  if (failure)
    return (Trial){.refusal = GUARD, .failure = failure};
  if (!probes)
    __pcc_staff(region, region->stack_use);
  if (region->refusal)
    return (Trial){.refusal = region->refusal};
  int threads = probes ? 1 : region->threads;
  if (!provide_workspace(recursion, threads))
    return (Trial){.refusal = MEMORY};
  if (!__pcc_catch_faults((Catcher){
          end_on_fault, SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE), true}))
    return (Trial){.refusal = TAKEN};
  Exposure exposure = __pcc_expose_thread(true);

  Tasks *tasks = __pcc_tasks;
  int64_t began_at = __pcc_wall_time();
  region->caller_state.sse |= __pcc_float_flags();
  if (tasks->next_lessons.of != recursion)
    tasks->next_lessons = (Lessons){.of = recursion};
  tasks->recursion = recursion;
  tasks->threads = threads;
  tasks->insists = region->insists;
  tasks->is_long = !probes && region->work >= LONG_ATTEMPT * CYCLES_PER_NANOSECOND;
  tasks->deadline = probes ? began_at + PROBE_TIME : 0;
  tasks->float_state = region->caller_state;
  tasks->callers_frame = (uint64_t)__builtin_frame_address(0);
  run_rounds(tasks, record, region->stack_use);
  Trial trial = {.was_alone = probes};
  conclude(tasks, region, &trial);
  __pcc_cover_thread(exposure);
  __pcc_stop_catching_faults();
  __pcc_reset_float_state(region->caller_state);
  trial.time = __pcc_wall_time() - (region->timed ? region->opened_at : began_at);
  return trial;
}

// The copies are slower than the original, and threads share caches and memory.
static void close_books(const __pcc_recursion *recursion, const __pcc_region *region,
                        const Trial *trial) {
  int64_t now = __pcc_wall_time();
  int64_t overhead = trial->busy_time / (recursion->__flags & __pcc_tasks_claim ? 4 : 8);
  __pcc_book(&region->site->__ledger, trial->busy_time - overhead - trial->time, now);
  __pcc_book(&__pcc_machine, trial->busy_time - trial->time, now);
  __pcc_time_on_threads += trial->time;
  __pcc_refresh_quota(now);
}

static void count(const __pcc_region *region, const Trial *trial) {
  static const char *const FAILURES[] = {[WENT_COLD] = "the calls take no rare path",
                                         [DEPENDS] = "the calls are independent",
                                         [IS_SERIAL] = "the calls share out the work",
                                         [IS_TOO_LARGE] = "the calls fit their bookkeeping"};
  const char *failure = trial->failure ? trial->failure : FAILURES[trial->ending];
  Refusal refusal = failure ? GUARD : trial->was_alone ? SAMPLE : trial->refusal;
  __pcc_count(region->site, refusal, refusal ? 0 : trial->time);
  if (failure)
    __pcc_check_failed(region->site, failure, false);
}

Trial __pcc_attempt_call(const __pcc_recursion *recursion, void *record, int64_t expected_time,
                         bool probes) {
  int64_t work = least(probes ? AFTER_PROBE : expected_time, MOST_WORK) * CYCLES_PER_NANOSECOND;
  __pcc_region region = {.site = recursion->__site,
                         .trips = INT64_MAX,
                         .work = __pcc_worker_count() ? work : greatest(work, REPAYING_CYCLES),
                         .flags = recursion->__flags & __pcc_tasks_insist ? __pcc_forced : 0,
                         .is_ordered = true,
                         .threads = 1,
                         .handicap = (int)(recursion->__flags / __pcc_tasks_handicap),
                         .refusal = TRAPS,
                         .stack_use = (recursion->__stack_use + STACK_ROOM) | __pcc_unbounded_stack,
                         .caller_errno = errno,
                         .caller_state = __pcc_float_state()};
  if (!__pcc_traps(region.caller_state))
    __pcc_ask_for_threads(&region);
  probes &= !__pcc_worker_count();
  Trial trial = region.refusal ? (Trial){.refusal = region.refusal}
                               : run_admitted(recursion, record, &region, probes);
  if (trial.ending == IS_LONG)
    trial = run_admitted(recursion, record, &region, false);
  if (trial.ending == COMPLETED && !trial.was_alone && !region.insists)
    close_books(recursion, &region, &trial);
  if (__pcc_keeps_stats)
    count(&region, &trial);
  if (region.owns_threads) {
    if (__pcc_memory_is_tight())
      release_workspace();
    __pcc_release_threads();
  }
  __pcc_restore_caller(&region);
  return trial;
}
