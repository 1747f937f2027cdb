// Runs the iterations of a loop, its *rows*, so that each stays some columns behind the one before.
//
// Rows are taken in order, each by a thread that is running. So a row waits only for one that has
// begun, and a worker that never starts holds nobody up. They also end in order.
#include "runtime.h"

#include <stdatomic.h>

// Handing a row from core to core takes some hundreds of cycles, several times for each row.
enum { LEAST_CYCLES_PER_ROW = 4000, REPORTS_PER_THREAD = 4, PAUSES_PER_LOOK = 16 };
static const int64_t BUSY_SPIN = 20 * MICROSECOND, SPIN = 100 * MICROSECOND;
// A report goes without a fence, and so may miss a thread that is just falling asleep.
static const int64_t LONGEST_SLEEP = MILLISECOND;
// A worker that mostly waits, or lacks a core, slows the others down. It then sits out for a while.
enum { LEAST_PERCENT_AT_WORK = 55 };
static const int64_t TRIAL = 4 * MILLISECOND, LONGEST_REST = 128 * MILLISECOND;
static const int64_t ALL_COLUMNS = UINT32_MAX;

// How far a row has come. With n threads, rows n apart share one, as they never run together.
typedef struct {
  _Alignas(CACHE_LINE) _Atomic uint64_t mark;
  _Atomic uint32_t is_awaited;
} Gauge;

// What one member knows.
typedef struct {
  _Alignas(CACHE_LINE) Gauge *own; // null between rows
  Gauge *before;                   // null in the first row
  int64_t row, column, last_columns;
  uint64_t seen; // the latest mark of an earlier row
  int64_t spun, tried_since, worked_before, rest;
} Rower;

struct Pipeline {
  _Alignas(CACHE_LINE) _Atomic int64_t next_row;
  _Atomic uint32_t has_ended; // every row has been taken
  _Alignas(CACHE_LINE) int64_t rows;
  struct {
    Gauge gauge;
    Rower rower;
  } lanes[];
};

// It grows with each column and each row.
static uint64_t mark_of(int64_t row, int64_t finished_columns) {
  return (uint64_t)row << 32 | (uint64_t)finished_columns;
}

int __pcc_set_lag(__pcc_region *region, int64_t lag) {
  region->is_pipeline = true;
  region->lag = lag;
  return region->trips <= INT32_MAX;
}

bool __pcc_has_long_rows(const __pcc_region *region) {
  return region->insists ||
         region->work / (region->trips - region->sampled_trips) >= LEAST_CYCLES_PER_ROW;
}

bool __pcc_lay_pipeline(__pcc_region *region) {
  Pipeline *line = __pcc_allocate(sizeof *line + region->threads * sizeof *line->lanes);
  if (!line)
    return false;
  // Where each member is to run on a thread of its own, each has a first row set aside.
  atomic_init(&line->next_row, region->insists ? region->threads : 0);
  atomic_init(&line->has_ended, false);
  line->rows = region->trips - region->sampled_trips;
  for (int number = 0; number < region->threads; ++number) {
    line->lanes[number].gauge = (Gauge){0};
    line->lanes[number].rower = (Rower){.rest = TRIAL};
  }
  region->pipeline = line;
  return true;
}

static void nap(_Atomic uint32_t *word, uint32_t value, int64_t time) {
  KERNEL(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &(struct timespec){.tv_nsec = time});
}

static void report(const Rower *rower, int64_t finished_columns) {
  Gauge *gauge = rower->own;
  note_release(gauge);
  atomic_store_explicit(&gauge->mark, mark_of(rower->row, finished_columns), memory_order_release);
  if (atomic_load_explicit(&gauge->is_awaited, memory_order_relaxed)) {
    gauge->is_awaited = false;
    wake_sleepers(&gauge->is_awaited);
  }
}

static bool sees(Rower *rower, uint64_t mark) {
  rower->seen = atomic_load_explicit(&rower->before->mark, memory_order_acquire);
  return rower->seen >= mark;
}

static void wait_for(__pcc_member *member, Rower *rower, uint64_t mark) {
  int64_t start = __pcc_wall_time(), now = start;
  while (!sees(rower, mark) && !has_passed(least(SPIN, __pcc_terms.spin_time), start, now)) {
    if (has_passed(BUSY_SPIN, start, now))
      KERNEL(SYS_sched_yield);
    for (int pause = 0; pause < PAUSES_PER_LOOK && !sees(rower, mark); ++pause)
      __builtin_ia32_pause();
    now = __pcc_wall_time();
  }
  // A longer time was spent off the core.
  int64_t spun = least(now - start, SPIN);
  rower->spun += spun;
  while (rower->seen < mark) {
    rower->before->is_awaited = true;
    if (!sees(rower, mark))
      nap(&rower->before->is_awaited, true, LONGEST_SLEEP);
    sees(rower, mark);
    now = __pcc_wall_time();
  }
  member->idle_time += member->by_wall_clock ? now - start : spun;
}

static void follow(__pcc_member *member, Rower *rower, int64_t finished_columns) {
  uint64_t mark = mark_of(rower->row - 1, least(finished_columns, ALL_COLUMNS));
  if (!rower->before || rower->seen >= mark)
    return;
  if (!sees(rower, mark))
    wait_for(member, rower, mark);
  note_acquire(rower->before);
}

static void rest_if_idle(const __pcc_region *region, Rower *rower) {
  int64_t now = __pcc_wall_time();
  if (rower->tried_since && !has_passed(TRIAL, rower->tried_since, now))
    return;
  int64_t worked = __pcc_thread_time() - rower->spun;
  if (rower->tried_since &&
      (worked - rower->worked_before) * 100 < (now - rower->tried_since) * LEAST_PERCENT_AT_WORK) {
    nap(&region->pipeline->has_ended, false, rower->rest);
    rower->rest = least(2 * rower->rest, LONGEST_REST);
    now = __pcc_wall_time();
  } else {
    rower->rest = greatest(rower->rest / 2, TRIAL);
  }
  rower->tried_since = now;
  rower->worked_before = worked;
}

bool __pcc_next_row(__pcc_member *member) {
  __pcc_region *region = member->region;
  Pipeline *line = region->pipeline;
  Rower *rower = &line->lanes[member->number].rower;
  if (rower->own) {
    follow(member, rower, ALL_COLUMNS);
    report(rower, ALL_COLUMNS);
    rower->own = NULL;
    rower->last_columns = rower->column;
    if (member->number && !region->insists && !is_short(region))
      rest_if_idle(region, rower);
  }
  int64_t row = region->insists && !member->has_begun ? member->number : line->next_row++;
  if (row >= line->rows) {
    if (!atomic_exchange(&line->has_ended, true) && !is_short(region))
      wake_sleepers(&line->has_ended);
    return false;
  }
  int64_t block = region->sampled_blocks + row;
  member->share = (__pcc_share){block, region->sampled_trips + row, 1, __pcc_record(region, block)};
  // An earlier row that fails an assertion must not wait for this one.
  member->progress = block;
  rower->row = row;
  rower->column = 0;
  rower->own = &line->lanes[row % region->threads].gauge;
  rower->before = row ? &line->lanes[(row - 1) % region->threads].gauge : NULL;
  follow(member, rower, 1 + region->lag);
  return true;
}

int64_t __pcc_grant_columns(__pcc_member *member) {
  const __pcc_region *region = member->region;
  if (region->is_sampling || region->threads == 1)
    return INT64_MAX;
  Rower *rower = &region->pipeline->lanes[member->number].rower;
  if (rower->column)
    report(rower, least(rower->column, ALL_COLUMNS - 1));
  // Forced threads are there to find faults, so they follow as closely as they may.
  int64_t length = region->insists ? 0 : greatest(rower->column, rower->last_columns);
  int64_t columns = greatest(length / ((int64_t)REPORTS_PER_THREAD * region->threads), 1);
  rower->column += columns;
  follow(member, rower, rower->column + region->lag);
  return columns;
}
