// One round of an attempt: the flow of blocks through their stages, and what follows a stop.
//
// No thread waits for a turn. It leaves a block that is ready in the ring and takes another, and
// whoever finishes the oldest block also commits those that are ready behind it.
#include "ordered.h"

#include <stdatomic.h>

// A round that delays its commits ends after this many blocks.
enum { DELAYED_BLOCKS = 32 };

static void notify_all(Attempt *attempt) {
  for (int number = 0; number < attempt->threads; ++number)
    __pcc_notify(&attempt->runners[number]);
}

static void close_round(Attempt *attempt) {
  if (!attempt->is_closed && !atomic_exchange(&attempt->is_closed, true))
    notify_all(attempt);
}

static void doom_blocks_after(Attempt *attempt, int64_t number) {
  int64_t last = attempt->last_needed;
  while (number < last && !atomic_compare_exchange_weak(&attempt->last_needed, &last, number)) {
  }
  close_round(attempt);
}

// Returns how long it took.
static int64_t end_duty(Block *block, int64_t began_at) {
  Runner *owner = block->owner;
  int64_t time = greatest(__pcc_wall_time() - began_at, 0);
  block->attempt->time_outside_turns += time;
  if (!--block->duties)
    __pcc_notify(owner);
  return time;
}

static void copy_deferred_windows(Runner *owner) {
  for (Block *block = owner->blocks; block < owner->blocks + owner->used_blocks; ++block) {
    uint32_t windows = block->uncopied ? atomic_exchange(&block->uncopied, 0) : 0;
    if (!windows)
      continue;
    int64_t start = __pcc_wall_time();
    __pcc_copy_windows_out(block, windows);
    --block->attempt->copies_under_way;
    end_duty(block, start);
  }
}

static void finish_copies(Attempt *attempt) {
  for (int number = 0; attempt->copies_under_way && number < attempt->threads; ++number)
    copy_deferred_windows(&attempt->runners[number]);
  while (attempt->copies_under_way)
    KERNEL(SYS_sched_yield);
  attempt->deferred_windows = 0;
}

static void write_output(Attempt *attempt) {
  while (attempt->loop->__code[__pcc_output] && attempt->written < attempt->turn) {
    Block *block = place_of(attempt, attempt->written++)->block;
    int64_t start = __pcc_wall_time();
    __pcc_run_output(block);
    attempt->output_flags |= block->raised_flags[__pcc_output];
    __pcc_keep_error(&attempt->output_error, block, __pcc_output);
    attempt->output_time += end_duty(block, start);
  }
}

// Ends the turn of a block whose commit is done. A window that overlaps an earlier block's is
// copied out now, and the others by the block's owner, which has them in its cache.
static void retire(Attempt *attempt, Block *block, int64_t began_at) {
  WindowUse use = __pcc_window_use(block);
  if (use.overlapping & attempt->deferred_windows)
    finish_copies(attempt);
  __pcc_copy_windows_out(block, use.overlapping);
  __pcc_merge_hulls(block);
  attempt->last_committed = block;
  for (int stage = __pcc_head; stage <= __pcc_commit; ++stage) {
    attempt->raised_flags |= block->raised_flags[stage];
    __pcc_keep_error(&attempt->error, block, stage);
  }
  int64_t now = __pcc_wall_time(), time = block->time + greatest(now - began_at, 0);
  attempt->ordered_time += least(block->head_time, block->time) + time - block->time;
  Verdict verdict = __pcc_review(attempt, block->shared.__trips, time, now);
  __pcc_resize_blocks(attempt, block, use.fresh_bytes);
  if (verdict)
    attempt->verdict = verdict;
  if (__pcc_keep_heap_changes(block) || verdict)
    close_round(attempt);

  uint32_t deferred = use.written & ~use.overlapping;
  bool has_output = attempt->loop->__code[__pcc_output];
  Runner *owner = block->owner;
  int64_t turn = attempt->turn;
  atomic_store_explicit(&place_of(attempt, turn)->is_ready, false, memory_order_relaxed);
  atomic_store_explicit(&block->duties, has_output + (deferred != 0), memory_order_release);
  if (deferred) {
    attempt->deferred_windows |= deferred;
    ++attempt->copies_under_way;
    atomic_store_explicit(&block->uncopied, deferred, memory_order_release);
  }
  atomic_store_explicit(&attempt->turn, turn + 1, memory_order_release);
  __pcc_notify(owner);
  if (has_output && owner != attempt->runners)
    __pcc_notify(attempt->runners);
}

// Returns false if the block has a stop to settle.
static bool take_turn(Attempt *attempt, Block *block) {
  if (!block->stop.cause && !__pcc_is_valid(block))
    block->stop = (Stop){__pcc_conflict, __pcc_middle, 0};
  if (block->stop.cause)
    return false;
  int64_t start = __pcc_wall_time();
  __pcc_run_commit(block);
  if (block->stop.cause)
    return false;
  retire(attempt, block, start);
  return true;
}

// A block that gets ready while another thread commits is seen by that thread's last look.
static void commit_ready_blocks(Attempt *attempt) {
  while (!attempt->is_halted && place_of(attempt, attempt->turn)->is_ready &&
         !atomic_exchange(&attempt->is_committing, true)) {
    for (Block *block; !attempt->is_halted && (block = __pcc_next_to_commit(attempt));)
      if (!take_turn(attempt, block)) {
        attempt->is_halted = true;
        doom_blocks_after(attempt, attempt->turn);
        notify_all(attempt);
      }
    attempt->is_committing = false;
  }
}

// A commit that stops within a block has the body run again, which must then allocate the same
// addresses as before. With one iteration in the block, it never comes to that.
static int64_t size_for(const Attempt *attempt, Block *block) {
  const __pcc_ordered_loop *loop = attempt->loop;
  bool adopts = block->heap && (block->heap->lasting_sites = history_of(loop)->lasting_sites);
  return adopts && loop->__flags & __pcc_commit_may_stop ? 1 : __pcc_next_block_size(attempt);
}

// Makes it the next block and runs its head, unless the round has no further iteration.
static bool deal(Attempt *attempt, Runner *runner, Block *block, int64_t *began_at) {
  __pcc_furnish_block(attempt, runner, block);
  __pcc_lock_dealing(attempt);
  *began_at = __pcc_wall_time();
  bool is_dealt = !attempt->is_closed;
  if (is_dealt) {
    block->number = attempt->dealt;
    __pcc_run_head(runner, block, least(size_for(attempt, block), attempt->trips_left));
    attempt->trips_left -= block->shared.__trips;
    attempt->known_trips = greatest(attempt->known_trips - block->shared.__trips, 0);
    block->head_time = __pcc_keeps_stats ? greatest(__pcc_wall_time() - *began_at, 0) : 0;
    is_dealt = block->shared.__trips;
  }
  if (is_dealt) {
    atomic_store_explicit(&block->duties, 1, memory_order_relaxed);
    place_of(attempt, attempt->dealt++)->block = block;
  }
  if (attempt->stop.cause || !attempt->trips_left ||
      (attempt->delays_commits && attempt->dealt == DELAYED_BLOCKS))
    close_round(attempt);
  __pcc_unlock_dealing(attempt);
  return is_dealt;
}

static void run_block(Attempt *attempt, Runner *runner, Block *block) {
  int64_t start;
  __pcc_start_timing(runner);
  if (!deal(attempt, runner, block, &start))
    return;
  if (attempt->delays_commits && block->number == attempt->first_of_round)
    __pcc_notify(attempt->runners);
  __pcc_run_body(runner, block);
  block->time = __pcc_time_with_core(attempt, runner, start);
  if (block->stop.cause)
    doom_blocks_after(attempt, block->number);
  place_of(attempt, block->number)->is_ready = true;
  if (!attempt->delays_commits)
    commit_ready_blocks(attempt);
}

static Block *free_block(const Attempt *attempt, Runner *runner) {
  for (int index = 0; index < attempt->blocks_per_runner; ++index)
    if (!runner->blocks[index].duties) {
      if (index == runner->used_blocks)
        runner->used_blocks = index + 1;
      return &runner->blocks[index];
    }
  return NULL;
}

// Whether a block of the runner's may yet leave it windows to copy.
static bool expects_copies(const Attempt *attempt, const Runner *runner) {
  if (!attempt->loop->__window_count || attempt->is_halted)
    return false;
  for (const Block *block = runner->blocks; block < runner->blocks + runner->used_blocks; ++block)
    if (block->duties && (block->number >= attempt->turn || block->uncopied))
      return true;
  return false;
}

static void work(Attempt *attempt, Runner *runner) {
  for (;;) {
    uint32_t seen = runner->news;
    if (attempt->loop->__window_count)
      copy_deferred_windows(runner);
    if (runner == attempt->runners)
      write_output(attempt);
    bool is_closed = attempt->is_closed;
    Block *block = is_closed ? NULL : free_block(attempt, runner);
    if (block) {
      run_block(attempt, runner, block);
      continue;
    }
    commit_ready_blocks(attempt);
    if (is_closed && !expects_copies(attempt, runner))
      return;
    __pcc_await_news(runner, seen);
  }
}

// The caller gets a worker's part only once the round is closed.
static void run_part(void *context, int part) {
  Attempt *attempt = context;
  Runner *runner = &attempt->runners[part];
  if (!part) {
    // Forced threads leave the first block to a worker, or a short loop would never see one.
    while (attempt->delays_commits && !runner->news)
      __pcc_await_news(runner, 0);
    work(attempt, runner);
  } else if (!attempt->is_closed) {
    Exposure exposure = __pcc_expose_runner(runner);
    work(attempt, runner);
    __pcc_cover_thread(exposure);
  }
}

static void take_back(Block *block) {
  __pcc_undo_head(block);
  __pcc_discard_windows(block);
  __pcc_undo_allocations(block);
}

static void drop(Place *place) {
  place->block->duties = 0;
  place->is_ready = false;
}

// The commit's iterations stand. The head and the body run again, to leave no more than those.
static void keep_committed_part(Attempt *attempt, Block *block, int64_t trips) {
  attempt->raised_flags |= block->raised_flags[__pcc_commit];
  __pcc_keep_error(&attempt->error, block, __pcc_commit);
  __pcc_run_head(attempt->runners, block, trips);
  if (block->shared.__trips == trips)
    __pcc_run_body(attempt->runners, block);
  // They read what they read before. If not, no result is better than a wrong one.
  if (block->shared.__trips != trips || block->stop.cause)
    __builtin_trap();
  retire(attempt, block, __pcc_wall_time());
}

// Runs the block that stopped again, up to its stop. Returns whether any of it is committed.
static bool run_up_to_stop(Attempt *attempt, Block *block) {
  do {
    Stop stop = attempt->stop = block->stop;
    take_back(block);
    if (!stop.trip)
      return false;
    block->time = block->time * stop.trip / block->shared.__trips;
    if (stop.stage == __pcc_commit) {
      keep_committed_part(attempt, block, stop.trip);
      return true;
    }
    __pcc_run_head(attempt->runners, block, stop.trip);
    if (!block->shared.__trips)
      return false;
    __pcc_run_body(attempt->runners, block);
  } while (!take_turn(attempt, block));
  return true;
}

static void settle(void *context, int unused) {
  Attempt *attempt = context;
  finish_copies(attempt);
  write_output(attempt);
  if (!attempt->is_halted)
    return;
  while (--attempt->dealt > attempt->turn) {
    take_back(place_of(attempt, attempt->dealt)->block);
    drop(place_of(attempt, attempt->dealt));
  }
  Place *place = place_of(attempt, attempt->turn);
  attempt->last_needed = INT64_MAX;
  if (!run_up_to_stop(attempt, place->block))
    drop(place);
  attempt->dealt = attempt->turn;
  finish_copies(attempt);
  write_output(attempt);
}

static void run_blocks(Attempt *attempt, int64_t stack_use) {
  __pcc_run_job(&(Job){run_part, attempt, attempt->threads, stack_use, attempt->delays_commits, 0});
  __pcc_run_job(&(Job){.run = settle, .context = attempt, .parts = 1, .stack_use = stack_use});
  __pcc_copy_shadows_out(attempt);
  __pcc_free_released(attempt);
}

void __pcc_run_round(Attempt *attempt, int64_t stack_use) {
  attempt->first_of_round = attempt->dealt;
  attempt->stop = (Stop){.cause = __pcc_finished};
  attempt->is_closed = attempt->is_halted = false;
  attempt->last_needed = INT64_MAX;
  attempt->runners->news = 0;
  __pcc_forget_hulls(attempt);
  __pcc_forget_shadows(attempt);
  attempt->trips_left = INT64_MAX;
  attempt->known_trips = 0;
  attempt->last_committed = NULL;
  Block *inspected = attempt->loop->__inspector ? attempt->runners->blocks : NULL;
  if (inspected) {
    __pcc_furnish_block(attempt, attempt->runners, inspected);
    attempt->stop = __pcc_inspect_next_trip(attempt, inspected);
  }
  if (!attempt->stop.cause)
    run_blocks(attempt, stack_use);
  if (inspected)
    __pcc_copy_scratch_out(attempt, inspected);
}
