// The tree of strands: spawning calls, taking them, and joining them in serial order.
#include "tasks.h"

#include <errno.h>

// A smaller call does not repay a split. Claims make that dearer.
static const int64_t PLAIN_GRAIN = 5 * MICROSECOND, CLAIMING_GRAIN = 50 * MICROSECOND;
static const int64_t SPIN = 200 * MICROSECOND;
// A caller that has run this long after a spawn may be waiting for what that call writes.
static const int64_t PATIENCE = 50 * MILLISECOND;
static const int64_t EARLIEST_SURRENDER = 2 * MILLISECOND, LATEST_SURRENDER = 200 * MILLISECOND;
enum { POLLS_PER_LOOK = 32, PAUSES_PER_LOOK = 32 };

_Alignas(CACHE_LINE) int __pcc_attention;

static int64_t grain(void) {
  return __pcc_tasks->recursion->__flags & __pcc_tasks_claim ? CLAIMING_GRAIN : PLAIN_GRAIN;
}

Hand *__pcc_own_hand(void) {
  for (int number = 0; number < __pcc_tasks->threads; ++number)
    if (__pcc_tasks->hands[number].thread == own_thread())
      return &__pcc_tasks->hands[number];
  return NULL;
}

static void announce(void) {
  ++__pcc_tasks->news;
  if (__pcc_tasks->sleepers)
    wake_sleepers(&__pcc_tasks->news);
}

void __pcc_end_tasks(Ending ending) {
  uint32_t expected = UNDER_WAY;
  atomic_compare_exchange_strong(&__pcc_tasks->ending, &expected, ending);
  __atomic_store_n(&__pcc_attention, 1, __ATOMIC_SEQ_CST);
  announce();
}

// The lock may stay taken, so all who wait for it watch the ending.
void __pcc_stop_tasks(Ending ending) {
  __pcc_end_tasks(ending);
  __builtin_longjmp(__pcc_own_hand()->way_out->registers, 1);
}

void __pcc_leave_tasks(void) { __pcc_stop_tasks(WENT_COLD); }

static void leave_if_ended(void) {
  if (__pcc_tasks->ending)
    __pcc_stop_tasks(WENT_COLD);
}

static void heed_deadline(void) {
  int64_t deadline = __pcc_tasks->deadline;
  if (deadline && __pcc_wall_time() > deadline)
    __pcc_stop_tasks(IS_LONG);
}

void __pcc_lock_tasks(void) {
  enum { PAUSES_PER_YIELD = 2048 };
  heed_deadline();
  for (unsigned pauses = 1;; ++pauses) {
    leave_if_ended();
    if (!__pcc_tasks->is_locked && !atomic_exchange(&__pcc_tasks->is_locked, true))
      return;
    __builtin_ia32_pause();
    if (pauses % PAUSES_PER_YIELD == 0)
      KERNEL(SYS_sched_yield);
  }
}

static void set_attention(bool is_wanted) {
  if (__atomic_load_n(&__pcc_attention, __ATOMIC_RELAXED) == is_wanted)
    return;
  __atomic_store_n(&__pcc_attention, is_wanted, __ATOMIC_SEQ_CST);
  if (__pcc_tasks->ending)
    __atomic_store_n(&__pcc_attention, 1, __ATOMIC_SEQ_CST);
}

static void switch_to(Hand *hand, Strand *next) {
  if (errno && hand->current)
    hand->current->error = errno;
  errno = 0;
  hand->current = next;
  __pcc_revoke_permits(hand);
}

static void prepare(Hand *hand, Strand *strand, Strand *parent, void *record, uint64_t stack_base) {
  __builtin_memset(strand, 0, offsetof(Strand, claims));
  strand->parent = parent;
  strand->record = record;
  strand->stack_base = stack_base;
  strand->heap_base = hand->heap_top;
  strand->view = &hand->views[strand - hand->strands];
}

static bool has_room(const Hand *hand) {
  return hand->strand_count + MOST_CHILDREN <= STRANDS_PER_WORKER;
}

// The first call that has not begun: of this strand, or else of those below it.
static Strand *take_below(Strand *strand) {
  if (strand->next_child < strand->child_count) {
    Strand *call = &strand->children[strand->next_child];
    strand->next_child += 2;
    --__pcc_tasks->queued;
    return call;
  }
  for (int child = 0; child < strand->child_count; child += 2) {
    Strand *call = take_below(&strand->children[child]);
    if (call)
      return call;
  }
  return NULL;
}

// It begins and ends with the lock. A call is split at once while there is little to steal.
__attribute__((noinline)) static void run(Hand *hand, Strand *call) {
  Tasks *tasks = __pcc_tasks;
  Strand *outer = hand->current, *parent = call->parent;
  bool splits = !parent || (tasks->queued < tasks->threads && !parent->has_quick_calls);
  if (tasks->eager_splits > 0)
    splits = tasks->eager_splits--;
  call->stack_base = (uint64_t)__builtin_frame_address(0);
  call->heap_base = hand->heap_top;
  unlock_tasks();
  switch_to(hand, call);
  int64_t began_at = __pcc_wall_time();
  hand->too_deep = UINT64_MAX;
  hand->too_deep_until = began_at + 2 * grain();
  tasks->recursion->__run(call->record, hand->permits,
                          splits && has_room(hand) && !tasks->deadline);
  bool was_quick = !has_passed(grain(), began_at, __pcc_wall_time());
  if (hand->heap_top != call->heap_base) // the program would keep a block of ours
    __pcc_stop_tasks(WENT_COLD);
  switch_to(hand, outer);
  if (!parent)
    return;
  __pcc_lock_tasks();
  call->is_finished = true;
  parent->has_quick_calls = was_quick;
  __pcc_audit(call);
  if (!--parent->unfinished_calls && tasks->idle)
    announce();
}

static void await_news(Hand *hand, uint32_t seen) {
  Tasks *tasks = __pcc_tasks;
  int64_t start = __pcc_wall_time(), now = start;
  while (tasks->news == seen && !has_passed(least(SPIN, __pcc_terms.spin_time), start, now)) {
    for (int pause = 0; pause < PAUSES_PER_LOOK && tasks->news == seen; ++pause)
      __builtin_ia32_pause();
    now = __pcc_wall_time();
  }
  hand->spun_time += now - start;
  while (tasks->news == seen) {
    if (__pcc_prepare_undo())
      continue;
    ++tasks->sleepers;
    sleep_while(&tasks->news, seen);
    --tasks->sleepers;
  }
  hand->idle_time += __pcc_wall_time() - start;
}

// A recursion that is nearly a chain, or that joins each call at once, keeps threads waking in
// vain, and runs slower than its original.
static void give_up_if_serial(Tasks *tasks) {
  enum { WAITS_PER_LOOK = 96, TIME_PER_GAIN = 5 };
  if (++tasks->waits % WAITS_PER_LOOK || tasks->insists)
    return;
  int64_t time = __pcc_wall_time() - tasks->began_at, on_others = (tasks->threads - 1) * time;
  for (int number = 0; number < tasks->threads; ++number)
    on_others -= tasks->hands[number].idle_time;
  bool churns = tasks->waits * grain() > (tasks->threads - 1) * time;
  if (time >= EARLIEST_SURRENDER && time <= LATEST_SURRENDER &&
      (churns || on_others < time / TIME_PER_GAIN))
    __pcc_stop_tasks(IS_SERIAL);
}

// A thread that waits takes only calls that it waits for. Any other might never end, and bury the
// strand that the serial program would run next.
static void help(Hand *hand, Strand *below, bool is_joining) {
  Tasks *tasks = __pcc_tasks;
  while (!is_joining || below->unfinished_calls) {
    Strand *call = tasks->queued ? take_below(below) : NULL;
    if (call) {
      run(hand, call);
      continue;
    }
    uint32_t seen = tasks->news;
    leave_if_ended();
    give_up_if_serial(tasks);
    ++tasks->idle;
    set_attention(true);
    unlock_tasks();
    await_news(hand, seen);
    __pcc_lock_tasks();
    if (!--tasks->idle)
      set_attention(false);
  }
}

// It takes the lock first. A range that was read half set would make the program's pages seem
// temporary, and they would not be saved.
static void enter(Hand *hand, const void *frame) {
  __pcc_lock_tasks();
  hand->stack = (Range){(uint64_t)frame, (uint64_t)frame};
}

void __pcc_run_root(Hand *hand, void *record) {
  Strand *root = __pcc_tasks->root;
  enter(hand, __builtin_frame_address(0));
  prepare(hand, root, NULL, record, 0);
  hand->strand_count = 1;
  __pcc_load_boards(root);
  root->began_at = __pcc_wall_time();
  run(hand, root);
}

void __pcc_serve_tasks(Hand *hand) {
  enter(hand, __builtin_frame_address(0));
  help(hand, __pcc_tasks->root, false);
}

int __pcc_should_split(void) {
  leave_if_ended();
  Hand *hand = __pcc_own_hand();
  bool looks = ++hand->polls % POLLS_PER_LOOK == 0;
  if (__pcc_tasks->deadline) {
    if (looks)
      heed_deadline();
    return 0;
  }
  uint64_t depth = (uint64_t)__builtin_frame_address(0);
  if (!hand->current->record || !has_room(hand) ||
      (depth <= hand->too_deep && !(looks && __pcc_wall_time() > hand->too_deep_until)))
    return 0;
  hand->current->has_quick_calls = true; // until one proves slow
  hand->too_deep = depth;
  hand->too_deep_until = __pcc_wall_time() + 2 * grain();
  return 1;
}

void __pcc_join(void) {
  Hand *hand = __pcc_own_hand();
  Strand *last = hand->current, *parent = last->parent;
  if (last->record)
    return;
  uint64_t too_deep = hand->too_deep;
  int64_t too_deep_until = hand->too_deep_until;
  switch_to(hand, NULL);
  __pcc_lock_tasks();
  last->is_finished = true;
  __pcc_audit(last);
  help(hand, parent, true);
  for (Strand *child = parent->children; child <= last; ++child) {
    __pcc_merge_claims(hand, parent, child);
    __pcc_merge_view(parent, child);
    parent->error = child->error ? child->error : parent->error;
  }
  hand->strand_count -= parent->child_count;
  parent->child_count = parent->next_child = 0;
  parent->has_quick_calls = false;
  __pcc_audit(parent);
  unlock_tasks();
  hand->too_deep = too_deep;
  hand->too_deep_until = too_deep_until;
  switch_to(hand, parent);
}

// Sorted or equal keys make comparisons predictable. Then the tests and the saving of pages cost
// more than a second thread gains.
void __pcc_heed_pace(uint64_t bytes) {
  enum { TELLING_BYTES = 1 << 20, PICOSECONDS_PER_BYTE = 800 };
  const Tasks *tasks = __pcc_tasks;
  if (tasks->recursion->__flags & __pcc_tasks_sort && !tasks->insists && bytes >= TELLING_BYTES &&
      !has_passed((int64_t)bytes * PICOSECONDS_PER_BYTE / 1000 / tasks->threads,
                  tasks->root->began_at, __pcc_wall_time()))
    __pcc_stop_tasks(IS_SERIAL);
}

void __pcc_spawn(void *record) {
  Hand *hand = __pcc_own_hand();
  if (!hand->current->parent && __pcc_tasks->recursion->__flags & __pcc_tasks_sort) {
    const uint64_t *ends = hand->current->record;
    __pcc_heed_pace(ends[1] - ends[0]);
  }
  if (!hand->current->record && hand->current->parent->child_count == MOST_CHILDREN)
    __pcc_join();
  Strand *before = hand->current, *parent = before->record ? before : before->parent;
  Strand *call = &hand->strands[hand->strand_count], *rest = call + 1;
  // The caller's frame starts above the saved frame pointer and the return address.
  uint64_t stack_base = (uint64_t)__builtin_frame_address(0) + 2 * sizeof(void *);
  hand->strand_count += 2;
  prepare(hand, call, parent, record, 0);
  prepare(hand, rest, parent, NULL, stack_base);
  __pcc_open_view(call, before->view->current);
  __pcc_open_view(rest, before->view->current);
  switch_to(hand, rest);
  __pcc_lock_tasks();
  hand->stack.low = lower(hand->stack.low, stack_base - PAGE);
  if (before == parent)
    parent->children = call;
  else
    before->is_finished = true;
  parent->child_count += 2;
  ++parent->unfinished_calls;
  ++__pcc_tasks->queued;
  __pcc_audit(before);
  set_attention(false);
  if (__pcc_tasks->idle)
    announce();
  unlock_tasks();
}

void __pcc_pulse(void) {
  leave_if_ended();
  heed_deadline();
  Hand *hand = __pcc_own_hand();
  Strand *strand = hand->current, *parent = strand->parent;
  if (strand->record)
    return;
  int64_t now = __pcc_wall_time();
  strand->began_at = strand->began_at ? strand->began_at : now;
  if (!has_passed(PATIENCE, strand->began_at, now))
    return;
  strand->began_at = now;
  __pcc_lock_tasks();
  while (parent->next_child < parent->child_count)
    run(hand, take_below(parent));
  unlock_tasks();
}
