// Runs and undoes the stages of one block.
#include "ordered.h"

#include <errno.h>
#include <string.h>

// A fault counts as a cold stop if there is a runner to catch it.
static Stop run_code(Runner *catcher, Block *block, int stage, __pcc_stage *code) {
  const Attempt *attempt = block->attempt;
  if (!code)
    return (Stop){.cause = __pcc_finished};
  __pcc_reset_float_state(attempt->float_state);
  if (attempt->loop->__flags & __pcc_sets_errno)
    errno = 0;
  block->shared.__done = 0;
  int cause = catcher ? __pcc_run_guarded(catcher, code, &block->shared) : code(&block->shared);
  block->raised_flags[stage] = __pcc_float_flags();
  if (cause == FAULTED) {
    block->has_faulted = stage == __pcc_middle;
    cause = __pcc_cold;
  }
  return (Stop){cause, stage, block->shared.__done};
}

static Stop run_stage(Runner *catcher, Block *block, int stage) {
  return run_code(catcher, block, stage, block->attempt->loop->__code[stage]);
}

// A store that was logged may have faulted, so only bytes that differ are written.
static void restore_old_bytes(Block *block, int stage) {
  int log = __pcc_stages * stage + stage;
  for (int64_t used = block->shared.__used[log]; used;) {
    used -= sizeof(__pcc_overwritten);
    __pcc_overwritten entry = *(const __pcc_overwritten *)(block->shared.__logs[log] + used);
    used -= (entry.__size + 7) / 8 * 8;
    const char *old = block->shared.__logs[log] + used;
    volatile char *present = entry.__address;
    for (int64_t at = 0; at < entry.__size; ++at)
      if (present[at] != old[at])
        present[at] = old[at];
  }
  block->shared.__used[log] = 0;
}

void __pcc_undo_head(Block *block) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  restore_old_bytes(block, __pcc_head);
  memcpy(block->shared.__frame + loop->__head_offset, block->shared.__entering, loop->__head_size);
  __pcc_rewind_generators(&block->generators, loop->__flags);
}

static void start_afresh(Block *block) {
  __pcc_block *shared = &block->shared;
  memset(shared->__used, 0, sizeof shared->__used);
  memset(shared->__errors, 0, sizeof shared->__errors);
  memset(shared->__origins, 0, block->attempt->loop->__window_count * sizeof *shared->__origins);
  memset(block->raised_flags, 0, sizeof block->raised_flags);
  __pcc_start_hulls(block);
  block->stop = (Stop){.cause = __pcc_finished};
  block->polls = shared->__cause = 0;
  block->has_faulted = false;
}

void __pcc_run_head(Runner *runner, Block *block, int64_t trips) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  __pcc_block *shared = &block->shared;
  memcpy((char *)shared->__entering, shared->__frame + loop->__head_offset, loop->__head_size);
  __pcc_save_generators(&block->generators, loop->__flags);
  while ((shared->__trips = trips)) {
    start_afresh(block);
    Stop stop = run_stage(runner, block, __pcc_head);
    if (!stop.cause)
      return;
    __pcc_undo_head(block);
    block->attempt->stop = stop;
    trips = stop.trip;
  }
}

void __pcc_run_body(Runner *runner, Block *block) {
  if (block->attempt->arenas)
    __pcc_lend_arena(runner, block);
  // What writes in place cannot be undone, and faults only where the original would.
  bool is_in_place = block->attempt->loop->__inspector;
  if (is_in_place)
    memcpy(block->shared.__origins, block->attempt->origins, sizeof block->attempt->origins);
  block->stop = run_stage(is_in_place ? NULL : runner, block, __pcc_middle);
}

Stop __pcc_run_inspector(Runner *runner, Block *block) {
  __pcc_run_head(runner, block, 1);
  if (!block->shared.__trips)
    return block->attempt->stop;
  Stop stop = run_code(runner, block, __pcc_middle, block->attempt->loop->__inspector);
  __pcc_undo_head(block);
  return stop;
}

void __pcc_run_commit(Block *block) {
  block->stop = run_stage(NULL, block, __pcc_commit);
  if (block->stop.cause) {
    restore_old_bytes(block, __pcc_commit);
    __pcc_undo_releases(block);
  }
}

void __pcc_run_output(Block *block) { run_stage(NULL, block, __pcc_output); }

void __pcc_keep_error(Error *last, const Block *block, int stage) {
  Error error = {block->number, block->shared.__errors[stage].__time,
                 (int)block->shared.__errors[stage].__value};
  if (is_later(error, *last))
    *last = error;
}
