// How many iterations of a regular loop are independent, judged by the accesses of the first.
//
// Two tracks are apart until their hulls have moved into each other. Those that start out together,
// as an array that is changed in place does, must move alike and lie in separate *cells*, which are
// one step wide. If all cells in use are multiples of n apart, then n iterations never share one.
#include "ordered.h"

#include <string.h>

// Under these limits no sum or product below can overflow.
enum { ADDRESS_BITS = 60, STEP_BITS = 36, MOST_TRIPS = 1 << 24 };

typedef struct {
  int64_t address;
  int32_t size, track;
} Listed;
enum {
  LIST = __pcc_stages * __pcc_middle + __pcc_middle,
  MOST_LISTED = __pcc_log_bytes / sizeof(Listed)
};

typedef struct {
  int64_t least_step, greatest_step;
  bool is_scratch;
  // Of tracks that start out together, the leader holds what is known of all.
  int leader;
  bool needs_cells;
  __pcc_span extent;
  int64_t period; // in cells, or 0 while all accesses lie in the first
} Course;

// It belongs to the thread that has the workers.
static struct {
  int64_t listed, steady_trips;
  Course courses[__pcc_most_tracks];
} seen;

static bool fits(int64_t number, int bits) {
  return number > -((int64_t)1 << bits) && number < (int64_t)1 << bits;
}

void __pcc_keep_sign(__pcc_block *unused, int64_t number, int64_t step, int64_t bits) {
  if (!step)
    return;
  uint64_t largest = ((uint64_t)1 << (bits - 1)) - 1;
  // A negative number mirrors one that is not.
  uint64_t place = number < 0 ? ~number : number, pace = step < 0 ? -(uint64_t)step : step;
  uint64_t room = (step < 0) == (number < 0) ? largest - place : place;
  if (room / pace < (uint64_t)seen.steady_trips)
    seen.steady_trips = (int64_t)(room / pace) + 1;
}

static int use_scratch(Block *block, int track, int64_t address, int64_t size, bool fills) {
  int window = block->attempt->loop->__tracks[track].__window;
  int64_t *origin = &block->shared.__origins[window];
  if (!*origin && fills)
    *origin = (address - __pcc_window_bytes / 2) & -(int64_t)CACHE_LINE;
  if (!*origin || address < *origin || address + size > *origin + __pcc_window_bytes)
    return fills ? __pcc_full : __pcc_conflict;
  char *mask = window_of(block, window) + __pcc_mask_distance + (address - *origin);
  uint64_t marks = UINT64_MAX;
  for (int64_t at = 0; at < size;) {
    uint64_t word = UINT64_MAX;
    bool is_whole = size - at >= (int64_t)sizeof word;
    if (fills && is_whole)
      memcpy(mask + at, &word, sizeof word);
    else if (fills)
      mask[at] = (char)word;
    else if (is_whole)
      memcpy(&word, mask + at, sizeof word);
    else
      word = mask[at] ? word : 0;
    marks &= word;
    at += is_whole ? (int64_t)sizeof word : 1;
  }
  return marks == UINT64_MAX ? __pcc_finished : __pcc_conflict;
}

int __pcc_inspect(__pcc_block *shared, int64_t address, int64_t step, int64_t size, int track,
                  int use) {
  if (!fits(address, ADDRESS_BITS) || !fits(step, STEP_BITS) || (use != __pcc_in_place && step))
    return __pcc_conflict;
  Course *course = &seen.courses[track];
  shared->__hulls[track] = joined(shared->__hulls[track], (__pcc_span){address, address + size});
  course->least_step = least(course->least_step, step);
  course->greatest_step = greatest(course->greatest_step, step);
  if (use != __pcc_in_place) {
    course->is_scratch = true;
    return use_scratch(block_of(shared), track, address, size, use == __pcc_fills);
  }
  if (seen.listed++ < MOST_LISTED)
    ((Listed *)shared->__logs[LIST])[seen.listed - 1] = (Listed){address, (int32_t)size, track};
  return __pcc_finished;
}

static Course *leader_of(int track) {
  while (seen.courses[track].leader != track)
    track = seen.courses[track].leader;
  return &seen.courses[track];
}

static int64_t trips_apart(const Block *block, int one, int other) {
  __pcc_span lower = __pcc_own_hull(block, one), upper = __pcc_own_hull(block, other);
  if (lower.__low >= lower.__high || upper.__low >= upper.__high)
    return MOST_TRIPS;
  if (spans_overlap(lower, upper))
    return 0;
  if (lower.__low > upper.__low)
    return trips_apart(block, other, one);
  int64_t closing =
      greatest(seen.courses[one].greatest_step, 0) - least(seen.courses[other].least_step, 0);
  return closing ? (upper.__low - lower.__high) / closing + 1 : MOST_TRIPS;
}

static bool move_alike(const Course *one, const Course *other) {
  return one->least_step == other->greatest_step && one->greatest_step == other->least_step &&
         one->least_step;
}

// Leaves tracks that start out together to the cells.
static int64_t trips_for_pair(const Block *block, int one, int other) {
  int64_t trips = trips_apart(block, one, other);
  if (trips > 1 || !move_alike(&seen.courses[one], &seen.courses[other]))
    return trips;
  Course *kept = leader_of(one), *taken = leader_of(other);
  taken->leader = kept->leader;
  kept->extent = joined(kept->extent, taken->extent);
  kept->needs_cells = true;
  return MOST_TRIPS;
}

static int64_t width_of(const Course *course) {
  return greatest(course->least_step, -course->least_step);
}

static int64_t common_divisor(int64_t one, int64_t other) {
  return other ? common_divisor(other, one % other) : one;
}

static int64_t trips_in_cells(const Block *block) {
  bool needs_list = false;
  for (int track = 0; track < block->attempt->loop->__track_count; ++track) {
    Course *course = &seen.courses[track];
    course->needs_cells &=
        course->leader == track && course->extent.__high > course->extent.__low + width_of(course);
    needs_list |= course->needs_cells;
  }
  if (!needs_list || seen.listed > MOST_LISTED)
    return needs_list ? 1 : MOST_TRIPS;
  int64_t trips = MOST_TRIPS;
  const Listed *list = (const Listed *)block->shared.__logs[LIST];
  for (const Listed *each = list; each != list + seen.listed; ++each) {
    Course *leader = leader_of(each->track);
    if (!leader->needs_cells)
      continue;
    int64_t offset = each->address - leader->extent.__low, width = width_of(leader);
    if (offset % width + each->size > width)
      return 1;
    leader->period = common_divisor(offset / width, leader->period);
    trips = leader->period ? least(trips, leader->period) : trips;
  }
  return trips;
}

static int64_t independent_trips(const Block *block) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  int64_t trips = MOST_TRIPS;
  for (int track = 0; track < loop->__track_count; ++track)
    seen.courses[track].extent = __pcc_own_hull(block, track);
  for (int track = 0; track < loop->__track_count; ++track)
    if (loop->__tracks[track].__window >= 0 && !seen.courses[track].is_scratch)
      trips = least(trips, trips_for_pair(block, track, track));
  for (const __pcc_pair *pair = loop->__pairs; pair != loop->__pairs + loop->__pair_count; ++pair)
    trips = least(trips, trips_for_pair(block, pair->__first, pair->__second));
  return least(trips, trips_in_cells(block));
}

Stop __pcc_inspect_next_trip(Attempt *attempt, Block *block) {
  const __pcc_ordered_loop *loop = attempt->loop;
  seen.listed = 0;
  seen.steady_trips = MOST_TRIPS;
  for (int track = 0; track < loop->__track_count; ++track)
    seen.courses[track] = (Course){INT64_MAX, INT64_MIN, .leader = track};
  Stop stop = __pcc_run_inspector(attempt->runners, block);
  int64_t trips = stop.cause ? 0 : independent_trips(block);
  if (!stop.cause && least(trips, seen.steady_trips) < 2)
    stop.cause = seen.steady_trips < 2 ? __pcc_cold : __pcc_conflict;
  attempt->trips_left = stop.cause ? 0 : least(trips, seen.steady_trips);
  for (int track = 0; track < loop->__track_count; ++track)
    attempt->scratch[track] =
        seen.courses[track].is_scratch ? block->shared.__hulls[track] : NOWHERE;
  memcpy(attempt->origins, block->shared.__origins, sizeof attempt->origins);
  if (!stop.cause) {
    __pcc_run_head(attempt->runners, block, attempt->trips_left);
    attempt->known_trips = block->shared.__trips;
    __pcc_undo_head(block);
  }
  return stop;
}
