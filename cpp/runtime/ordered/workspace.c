// The memory of an attempt. Only the pages that are used cost anything, and the next attempt finds
// them again, with all blocks free and all masks clear. It belongs to the thread that has the
// workers.
#include "ordered.h"

#include <string.h>

// The odd part keeps the logs out of one another's cache sets.
enum { LOG_STRIDE = __pcc_log_bytes + PAGE + 5 * CACHE_LINE };
// Under a limit on memory.
enum { FEWEST_BLOCKS_PER_RUNNER = 2 };

typedef struct {
  char *start;
  size_t size;
} Area;

enum { DESK, RUNNERS, LOGS, WINDOWS, SHADOWS, ARENAS, HEAP_LOGS, RELEASED, AREAS };
static Area areas[AREAS];
static bool is_in_use;

static void release(Area *area) {
  __pcc_unreserve(area->start);
  *area = (Area){NULL, 0};
}

static void release_all(void) {
  for (Area *area = areas; area != areas + AREAS; ++area)
    release(area);
}

static bool provide(Area *area, size_t size) {
  if (size <= area->size)
    return true;
  release(area);
  area->start = __pcc_reserve(size);
  area->size = area->start ? size : 0;
  return area->start;
}

// A block's `__entering` comes before its logs.
static size_t entering_size(const __pcc_ordered_loop *loop) {
  return (loop->__head_size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static size_t logs_size(const __pcc_ordered_loop *loop) {
  return entering_size(loop) + (size_t)__builtin_popcountl(loop->__logs_in_use) * LOG_STRIDE;
}

static size_t shadows_size(const __pcc_ordered_loop *loop) {
  int64_t tracks = loop->__track_count;
  while (tracks && loop->__tracks[tracks - 1].__kind != __pcc_shadowed)
    --tracks;
  return (size_t)tracks * 2 * SHADOW_BYTES;
}

static size_t ring_size(size_t blocks) { return (size_t)2 << (63 - __builtin_clzl(blocks)); }

static bool provide_all(const __pcc_ordered_loop *loop, int threads, int blocks_per_runner) {
  size_t blocks = (size_t)threads * blocks_per_runner;
  bool uses_heap = loop->__flags & __pcc_uses_heap;
  size_t arenas = loop->__flags & __pcc_has_arena ? threads : 0;
  size_t released = uses_heap ? MOST_RELEASED + 2 * (blocks + 1) * MOST_HEAP_BLOCKS : 0;
  is_in_use = provide(&areas[DESK], sizeof(Attempt) + ring_size(blocks) * sizeof(Place)) &&
              provide(&areas[RUNNERS], threads * sizeof(Runner)) &&
              provide(&areas[LOGS], blocks * logs_size(loop)) &&
              provide(&areas[WINDOWS], blocks * loop->__window_count * __pcc_window_stride) &&
              provide(&areas[SHADOWS], shadows_size(loop)) &&
              provide(&areas[ARENAS], arenas * __pcc_arena_bytes) &&
              provide(&areas[HEAP_LOGS], uses_heap * blocks * sizeof(HeapLog)) &&
              provide(&areas[RELEASED], released * sizeof(char *));
  if (!is_in_use)
    release_all();
  return is_in_use;
}

Attempt *__pcc_take_workspace(const __pcc_ordered_loop *loop, int threads) {
  if (is_in_use) // a handler has jumped out of the last attempt
    release_all();
  int blocks_per_runner = MOST_BLOCKS_PER_RUNNER;
  if (!provide_all(loop, threads, blocks_per_runner) &&
      !provide_all(loop, threads, blocks_per_runner = FEWEST_BLOCKS_PER_RUNNER))
    return NULL;
  Attempt *attempt = (Attempt *)areas[DESK].start;
  memset(attempt, 0, offsetof(Attempt, earlier));
  attempt->loop = loop;
  attempt->threads = threads;
  attempt->runners = (Runner *)areas[RUNNERS].start;
  attempt->ring = (Place *)(attempt + 1);
  attempt->ring_size = (int64_t)ring_size((size_t)threads * blocks_per_runner);
  attempt->blocks_per_runner = blocks_per_runner;
  attempt->logs = areas[LOGS].start;
  attempt->windows = areas[WINDOWS].start;
  attempt->shadows = areas[SHADOWS].start;
  attempt->arenas = loop->__flags & __pcc_has_arena ? areas[ARENAS].start : NULL;
  attempt->heap_logs = loop->__flags & __pcc_uses_heap ? (HeapLog *)areas[HEAP_LOGS].start : NULL;
  attempt->released = (char **)areas[RELEASED].start;
  return attempt;
}

void __pcc_leave_workspace(void) {
  is_in_use = false;
  if (__pcc_memory_is_tight())
    release_all();
}

void __pcc_furnish_block(Attempt *attempt, Runner *owner, Block *block) {
  const __pcc_ordered_loop *loop = attempt->loop;
  size_t index = (owner - attempt->runners) * attempt->blocks_per_runner + (block - owner->blocks);
  char *room = attempt->logs + index * logs_size(loop);
  block->attempt = attempt;
  block->owner = owner;
  block->heap = attempt->heap_logs ? attempt->heap_logs + index : NULL;
  block->shared.__frame = attempt->frame;
  block->shared.__entering = room;
  block->shared.__windows = attempt->windows + index * loop->__window_count * __pcc_window_stride;
  room += entering_size(loop);
  for (int64_t rest = loop->__logs_in_use; rest; rest &= rest - 1, room += LOG_STRIDE)
    block->shared.__logs[__builtin_ctzl(rest)] = room;
}

// An unloaded library leaves no mapping behind. At the process's exit, an attempt may be running.
__attribute__((destructor(102))) static void release_with_library(void) {
  if (areas[DESK].start && __pcc_program(IS_LIBRARY) && __pcc_take_threads()) {
    release_all();
    __pcc_release_threads();
  }
}
