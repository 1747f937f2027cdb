// Runs the iterations of a loop, its *rows*, so that each stays some columns behind the one before.
//
// A thread takes a *band* of rows at a time. That is one row, unless the nest may run in *tiles*:
// then the band is high, so that most of its data stays in one cache, and advances tile by tile.
// Bands are taken in order, each by a thread that is running. So a band waits only for one that has
// begun, and a worker that never starts holds nobody up. They also end in order.
#include "runtime.h"

#include <stdatomic.h>

// Handing a row from core to core takes some hundreds of cycles, several times for each row.
enum { LEAST_CYCLES_PER_ROW = 4000, REPORTS_PER_THREAD = 4, PAUSES_PER_LOOK = 16 };
// A tile's piece of a row must repay starting the inner loop. With few tiles for each thread, much
// of the time passes before the last thread has work.
enum { LEAST_CYCLES_PER_TILED_ROW = 1000, CYCLES_PER_PIECE = 600, LEAST_CYCLES_PER_TILE = 3000 };
enum { FEWEST_TILES_PER_THREAD = 2, ENOUGH_TILES_PER_THREAD = 4, MOST_TILES_PER_THREAD = 16 };
// A worker can sit out only between bands.
enum { CYCLES_PER_BAND = 8000000, MOST_BANDS = 4096, FORCED_TILES = 5 };
enum { MOST_RECORDS = 1 << 18 };
// How long a thread leaves the bands before its own to the others.
static const int64_t COURTESY = 4 * MICROSECOND;
static const int64_t BUSY_SPIN = 20 * MICROSECOND, SPIN = 100 * MICROSECOND;
// A report goes without a fence, and so may miss a thread that is just falling asleep.
static const int64_t LONGEST_SLEEP = MILLISECOND;
// A worker that mostly waits, or lacks a core, slows the others down. It then sits out for a while.
enum { LEAST_PERCENT_AT_WORK = 55 };
static const int64_t TRIAL = 4 * MILLISECOND, LONGEST_REST = 128 * MILLISECOND;
static const int64_t ALL_STEPS = UINT32_MAX;

// How far a band has come, in columns or tiles. With n threads, bands n apart share one, as they
// never run together.
typedef struct {
  _Alignas(CACHE_LINE) _Atomic uint64_t mark;
  _Atomic uint32_t is_awaited;
} Gauge;

// What one member knows.
typedef struct {
  _Alignas(CACHE_LINE) Gauge *own; // null between bands
  Gauge *before;                   // null in the first band
  int64_t band, steps, last_steps; // the columns or tiles that it has been granted
  int64_t first_row, end_row, row;
  uint64_t seen; // the latest mark of an earlier band
  int64_t spun, tried_since, worked_before, rest;
} Rower;

struct Pipeline {
  _Alignas(CACHE_LINE) _Atomic int64_t next_band;
  _Atomic uint32_t has_ended; // every band has been taken
  _Alignas(CACHE_LINE) int64_t rows, bands, tiles;
  struct {
    Gauge gauge;
    Rower rower;
  } lanes[];
};

// It grows with each step and each band.
static uint64_t mark_of(int64_t band, int64_t finished_steps) {
  return (uint64_t)band << 32 | (uint64_t)finished_steps;
}

int __pcc_set_lag(__pcc_region *region, int64_t lag) {
  region->is_pipeline = true;
  region->lag = lag;
  return region->trips <= INT32_MAX;
}

int __pcc_set_tiles(__pcc_region *region, int64_t columns, int rows_descend, int by_row) {
  region->has_block_per_row = by_row;
  region->tiled_columns = greatest(columns, 1);
  region->rows_descend = rows_descend;
  return __pcc_set_lag(region, 0);
}

// The first assertion to fail must be the serial loop's, so blocks must keep its order.
static bool has_high_bands(const __pcc_region *region) {
  return region->tiled_columns && !region->asserts;
}

bool __pcc_has_long_rows(const __pcc_region *region) {
  int64_t needed = has_high_bands(region) ? LEAST_CYCLES_PER_TILED_ROW : LEAST_CYCLES_PER_ROW;
  return region->insists || region->work / (region->trips - region->sampled_trips) >= needed;
}

static void cut_into_tiles(const __pcc_region *region, Pipeline *line) {
  int64_t threads = region->threads, each = region->work / threads;
  int64_t tiles = least(region->work / line->rows / CYCLES_PER_PIECE, each / LEAST_CYCLES_PER_TILE);
  if (region->has_block_per_row)
    tiles = least(tiles / 2, MOST_RECORDS / line->rows);
  tiles = clamp(tiles, FEWEST_TILES_PER_THREAD * threads, MOST_TILES_PER_THREAD * threads);
  line->tiles = least(region->insists ? FORCED_TILES : tiles, region->tiled_columns);
  int64_t rounds = least((ENOUGH_TILES_PER_THREAD * threads - 1) / line->tiles + 1,
                         each / line->tiles / LEAST_CYCLES_PER_TILE);
  rounds = greatest(rounds, least(each / CYCLES_PER_BAND, MOST_BANDS / threads));
  if (has_high_bands(region))
    line->bands = least(greatest(rounds, 1 + region->insists) * threads, line->rows);
}

int64_t __pcc_cut_pipeline(__pcc_region *region) {
  Pipeline *line = __pcc_allocate(sizeof *line + region->threads * sizeof *line->lanes);
  if (!line)
    return 0;
  // Where each member is to run on a thread of its own, each has a first band set aside.
  atomic_init(&line->next_band, region->insists ? region->threads : 0);
  atomic_init(&line->has_ended, false);
  line->bands = line->rows = region->trips - region->sampled_trips;
  line->tiles = 1;
  if (region->tiled_columns && region->threads > 1)
    cut_into_tiles(region, line);
  for (int number = 0; number < region->threads; ++number) {
    line->lanes[number].gauge = (Gauge){0};
    line->lanes[number].rower = (Rower){.rest = TRIAL};
  }
  region->pipeline = line;
  return (region->has_block_per_row ? line->rows : line->bands) * line->tiles;
}

static void nap(_Atomic uint32_t *word, uint32_t value, int64_t time) {
  KERNEL(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &(struct timespec){.tv_nsec = time});
}

static void report(const Rower *rower, int64_t finished_steps) {
  Gauge *gauge = rower->own;
  note_release(gauge);
  atomic_store_explicit(&gauge->mark, mark_of(rower->band, finished_steps), memory_order_release);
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

static void follow(__pcc_member *member, Rower *rower, int64_t finished_steps) {
  uint64_t mark = mark_of(rower->band - 1, least(finished_steps, ALL_STEPS));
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

// Other loops give each member the same part of the rows, so it finds their data in its cache.
static void await_own_band(const __pcc_member *member) {
  const __pcc_region *region = member->region;
  int own = region->rows_descend ? region->threads - 1 - member->number : member->number;
  for (int64_t start = 0; region->pipeline->next_band < own; __builtin_ia32_pause()) {
    int64_t now = __pcc_wall_time();
    start = start ? start : now;
    if (has_passed(COURTESY, start, now))
      return;
  }
}

static bool take_band(__pcc_member *member, Rower *rower) {
  const __pcc_region *region = member->region;
  Pipeline *line = region->pipeline;
  bool is_first = !member->has_begun;
  if (is_first && !region->insists && line->bands == region->threads)
    await_own_band(member);
  int64_t band = is_first && region->insists ? member->number : line->next_band++;
  if (band >= line->bands) {
    if (!is_short(region) && !atomic_exchange(&line->has_ended, true))
      wake_sleepers(&line->has_ended);
    return false;
  }
  rower->band = band;
  rower->steps = 0;
  rower->own = &line->lanes[band % region->threads].gauge;
  rower->before = band ? &line->lanes[(band - 1) % region->threads].gauge : NULL;
  rower->first_row = __pcc_part_start(line->rows, line->bands, band);
  rower->end_row = __pcc_part_start(line->rows, line->bands, band + 1);
  return true;
}

static void end_band(__pcc_member *member, Rower *rower) {
  follow(member, rower, ALL_STEPS);
  report(rower, ALL_STEPS);
  rower->own = NULL;
  rower->last_steps = rower->steps;
  if (member->number && !member->region->insists && !is_short(member->region))
    rest_if_idle(member->region, rower);
}

static Rower *rower_of(const __pcc_member *member) {
  return &member->region->pipeline->lanes[member->number].rower;
}

static void begin_block(__pcc_member *member, Rower *rower, int64_t tile) {
  __pcc_region *region = member->region;
  int64_t place = region->has_block_per_row ? rower->row : rower->band;
  int64_t block = region->sampled_blocks + place * region->pipeline->tiles + tile;
  int64_t rows = region->has_block_per_row ? 1 : rower->end_row - rower->row;
  member->share =
      (__pcc_share){block, region->sampled_trips + rower->row, rows, __pcc_record(region, block)};
  rower->row += rows;
  // An earlier row that fails an assertion must not wait for this one.
  atomic_store_explicit(&member->progress, block, memory_order_release);
}

// Rows that are evenly spaced do not fight over the cache lines that the one in front writes.
static int64_t head_start(const __pcc_region *region, const Rower *rower) {
  return region->tiled_columns || region->insists ? 0 : rower->last_steps * 2 / 3 / region->threads;
}

bool __pcc_next_in_pipeline(__pcc_member *member) {
  const __pcc_region *region = member->region;
  Rower *rower = rower_of(member);
  if (rower->row < rower->end_row) {
    begin_block(member, rower, rower->steps - 1);
    return true;
  }
  if (rower->own && region->tiled_columns && rower->steps < region->pipeline->tiles)
    report(rower, rower->steps);
  else if (rower->own)
    end_band(member, rower);
  if (!rower->own && !take_band(member, rower))
    return false;
  rower->row = rower->first_row;
  begin_block(member, rower, rower->steps);
  follow(member, rower, rower->steps + 1 + region->lag + head_start(region, rower));
  rower->steps += region->tiled_columns != 0;
  return true;
}

static int64_t first_column(const __pcc_region *region, int64_t tile) {
  return __pcc_part_start(region->tiled_columns, region->pipeline->tiles, tile);
}

int64_t __pcc_skipped_columns(const __pcc_member *member) {
  const __pcc_region *region = member->region;
  return region->is_sampling ? 0 : first_column(region, rower_of(member)->steps - 1);
}

int64_t __pcc_grant_columns(__pcc_member *member) {
  const __pcc_region *region = member->region;
  if (region->is_sampling || (region->threads == 1 && !region->tiled_columns))
    return INT64_MAX;
  Rower *rower = rower_of(member);
  if (region->tiled_columns)
    return rower->steps == region->pipeline->tiles
               ? INT64_MAX
               : first_column(region, rower->steps) - __pcc_skipped_columns(member);
  if (rower->steps)
    report(rower, least(rower->steps, ALL_STEPS - 1));
  // Forced threads are there to find faults, so they follow as closely as they may.
  int64_t length = region->insists ? 0 : greatest(rower->steps, rower->last_steps);
  int64_t columns = greatest(length / ((int64_t)REPORTS_PER_THREAD * region->threads), 1);
  rower->steps += columns;
  follow(member, rower, rower->steps + region->lag);
  return columns;
}
