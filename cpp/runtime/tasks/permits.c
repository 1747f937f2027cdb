// Claims on the program's memory. A strand claims each range before it touches it, and a claim that
// meets one of a parallel strand ends the attempt, unless both only read. So no strand ever sees
// another's writes out of order. All else here only keeps claims few, and away from a neighbour's.
#include "tasks.h"

static const Range USER_SPACE = {0, (uint64_t)1 << 56};
enum { LEAST_GROWTH = 64, LENGTH_PER_GAP = 2, LONG_ACCESS = 512, LONGEST_PART = 1 << 26 };

void __pcc_revoke_permits(Hand *hand) {
  while (hand->track_count)
    hand->permits[hand->tracks[--hand->track_count]].__room = 0;
}

bool __pcc_is_temporary(uint64_t address) {
  Range byte = {address, address + 1};
  for (const Hand *hand = __pcc_tasks->hands; hand != __pcc_tasks->hands + __pcc_tasks->threads;
       ++hand)
    if (covers(pages_of(hand->stack), byte) || covers(hand->heap, byte))
      return true;
  return false;
}

// Narrows the free range around an access. Returns false if the obstacle meets the access itself.
static bool avoid(Range *free, Range access, Range obstacle) {
  if (obstacle.high <= access.low)
    free->low = higher(free->low, obstacle.high);
  else if (obstacle.low >= access.high)
    free->high = lower(free->high, obstacle.low);
  else
    return false;
  return true;
}

static void stop_at(Range *free, Range access, uint64_t fence) {
  avoid(free, access, (Range){fence, fence});
}

static bool avoid_tree(Range *free, Claimed wanted, const Strand *other) {
  for (const Claimed *each = other->claims; each != other->claims + other->claim_count; ++each)
    if ((each->writes || wanted.writes) && !avoid(free, wanted.range, each->range))
      return false;
  for (int child = 0; child < other->child_count; ++child)
    if (!avoid_tree(free, wanted, &other->children[child]))
      return false;
  return true;
}

// Two children are parallel if the earlier one is a call.
static bool avoid_others(Range *free, Claimed wanted, const Strand *strand) {
  for (const Strand *own = strand; own->parent; own = own->parent) {
    const Strand *first = own->parent->children, *end = first + own->parent->child_count;
    for (const Strand *other = first; other != end; ++other)
      if (other != own && (other < own ? other : own)->record && !avoid_tree(free, wanted, other))
        return false;
  }
  const Lessons *lessons = &__pcc_tasks->lessons;
  for (int board = 0; board < lessons->board_count; ++board)
    if (!avoid(free, wanted.range, lessons->boards[board]))
      return false;
  return true;
}

// Where a neighbour's part may start: at a call's pointers, or else at one of its integers' worth
// of elements from those or from the array.
typedef struct {
  Range access, by_pointers, by_integers;
  uint64_t array, stride;
} Fencing;

static void add_fences(Fencing *fences, const Strand *strand) {
  const __pcc_recursion *recursion = __pcc_tasks->recursion;
  const uint64_t *hints = strand->record;
  stop_at(&fences->by_pointers, fences->access, strand->stack_base);
  stop_at(&fences->by_pointers, fences->access, strand->heap_base);
  for (int64_t pointer = fences->array ? -1 : 0; hints && pointer < recursion->__pointers;
       ++pointer) {
    uint64_t start = pointer < 0 ? fences->array : hints[pointer];
    stop_at(pointer < 0 ? &fences->by_integers : &fences->by_pointers, fences->access, start);
    for (int64_t integer = 0; integer < recursion->__integers; ++integer) {
      uint64_t element = start + hints[recursion->__pointers + integer] * fences->stride;
      stop_at(&fences->by_integers, fences->access, element);
      stop_at(&fences->by_integers, fences->access, element + fences->stride);
    }
  }
  for (int child = 0; child < strand->child_count; ++child)
    add_fences(fences, &strand->children[child]);
}

static uint64_t gap_between(Range a, Range b) {
  return meet(a, b) ? 0 : higher(a.low, b.low) - lower(a.high, b.high);
}

static Claimed *nearest_alike(Strand *strand, Claimed new) {
  Claimed *nearest = NULL;
  uint64_t distance = UINT64_MAX;
  for (Claimed *each = strand->claims; each != strand->claims + strand->claim_count; ++each) {
    uint64_t gap = gap_between(each->range, new.range);
    if (each->writes == new.writes && gap < distance) {
      nearest = each;
      distance = gap;
    }
  }
  return nearest;
}

// Returns the range that holds the new one, joined with those that it touches.
static Range add_claim(Strand *strand, Claimed new) {
  for (int index = 0; index < strand->claim_count;) {
    Claimed *old = &strand->claims[index];
    if (old->writes && covers(old->range, new.range))
      return old->range;
    bool touches = old->range.low <= new.range.high && new.range.low <= old->range.high;
    if (old->writes == new.writes ? touches : new.writes && covers(new.range, old->range)) {
      new.range = hull(new.range, old->range);
      *old = strand->claims[--strand->claim_count];
    } else {
      ++index;
    }
  }
  if (strand->claim_count < MOST_CLAIMS) {
    strand->claims[strand->claim_count++] = new;
    return new.range;
  }
  Claimed *nearest = nearest_alike(strand, new);
  Range free = USER_SPACE, both = nearest ? hull(nearest->range, new.range) : free;
  if (!nearest || !avoid_others(&free, (Claimed){both, new.writes}, strand) ||
      (new.writes && gap_between(nearest->range, new.range) >= PAGE)) // which may not be saved
    __pcc_stop_tasks(IS_TOO_LARGE);
  return nearest->range = both;
}

void __pcc_merge_claims(const Hand *hand, Strand *parent, const Strand *child) {
  Range stack = {hand->stack.low, parent->stack_base}, heap = {parent->heap_base, hand->heap.high};
  for (const Claimed *each = child->claims; each != child->claims + child->claim_count; ++each)
    if (!covers(stack, each->range) && !covers(heap, each->range))
      add_claim(parent, *each);
}

// Whether the call's own arguments name a part of an array that holds the access. Then the fences
// can be trusted.
static bool is_in_own_part(const Strand *strand, const Fencing *fences) {
  const __pcc_recursion *recursion = __pcc_tasks->recursion;
  const uint64_t *hints = strand->record ? strand->record : strand->parent->record;
  for (int64_t pointer = fences->array ? -1 : 0; pointer < recursion->__pointers; ++pointer) {
    uint64_t start = pointer < 0 ? fences->array : hints[pointer];
    for (int64_t integer = 0; integer < recursion->__integers; ++integer) {
      uint64_t bytes = (hints[recursion->__pointers + integer] + 1) * fences->stride;
      if (bytes <= LONGEST_PART && covers((Range){start, start + bytes}, fences->access) &&
          (start == fences->array || !fences->array))
        return true;
    }
  }
  return false;
}

// The longer a claim is, the wider the gap that it may be continued over.
static Range neighbour_of(const Strand *strand, Range access, bool writes) {
  for (const Claimed *each = strand->claims; each != strand->claims + strand->claim_count; ++each) {
    uint64_t length = each->range.high - each->range.low;
    uint64_t gap = lower(higher(length / LENGTH_PER_GAP, LEAST_GROWTH), PAGE);
    if (each->writes == writes && meet(each->range, (Range){access.low - gap, access.high + gap}))
      return each->range;
  }
  return (Range){0, 0};
}

// It takes in the gap from the track's `earlier` range, and as much again as it then has.
static Range claim(Strand *strand, Range access, __pcc_access how, uint64_t array, Range earlier) {
  const Tasks *tasks = __pcc_tasks;
  bool writes = how.__kind != __pcc_reads;
  Range free = USER_SPACE;
  if (!covers(free, access) ||
      meet(access, (Range){(uint64_t)tasks, (uint64_t)(tasks->hands + tasks->threads)}))
    __pcc_stop_tasks(WENT_COLD);
  // Saving a fresh page would map it for reading first, and the write then interrupt other threads.
  if (writes)
    touch_for_writing((char *)(access.high - 1));
  Range neighbour = neighbour_of(strand, access, writes);
  earlier = neighbour.high ? neighbour : earlier;
  __pcc_lock_tasks();
  if (!avoid_others(&free, (Claimed){access, writes}, strand))
    __pcc_learn_from_conflict(access, how.__kind);
  Fencing fences = {access, free, free, array, how.__stride};
  add_fences(&fences, tasks->root);
  for (int fence = 0; fence < tasks->lessons.fence_count; ++fence)
    stop_at(&fences.by_pointers, access, tasks->lessons.fences[fence]);
  free = fences.by_pointers;

  // Beyond a block, or on a stack, the next bytes are likely to be another call's.
  Range block = __pcc_block_around(access.low);
  if (covers(block, access))
    free = (Range){higher(free.low, block.low), lower(free.high, block.high)};
  else if (!earlier.high && __pcc_is_temporary(access.low))
    free = access;
  Range needed = access;
  if (earlier.high && earlier.high >= free.low && earlier.low <= free.high)
    needed =
        hull(access, (Range){lower(earlier.high, access.low), higher(earlier.low, access.high)});
  else
    earlier = access;
  uint64_t growth = higher(hull(earlier, needed).high - hull(earlier, needed).low, LEAST_GROWTH);
  // A claim that grows too far may meet its neighbour only at the end of a long call.
  if (is_in_own_part(strand, &fences))
    growth = LONGEST_PART;
  else if (access.high - access.low >= LONG_ACCESS && writes)
    growth = 0;
  Range wanted = {higher(free.low, fences.by_integers.low),
                  lower(free.high, fences.by_integers.high)};
  wanted.low = higher(wanted.low, access.low - lower(growth, access.low));
  wanted.high = lower(wanted.high, access.high + growth);
  wanted = hull(wanted, needed);
  if (writes)
    wanted = __pcc_save_pages(needed, wanted);
  Range held = add_claim(strand, (Claimed){wanted, writes});
  unlock_tasks();
  return held;
}

// Sets `shift` if the access is to a board.
static Range find_range(Hand *hand, Range access, __pcc_access how, uint64_t array,
                        int64_t *shift) {
  Strand *strand = hand->current;
  for (const Claimed *each = strand->claims; each != strand->claims + strand->claim_count; ++each)
    if (covers(each->range, access) && (each->writes || how.__kind == __pcc_reads))
      return each->range;
  Range stack = {(uint64_t)__builtin_frame_address(0), strand->stack_base};
  Range heap = {strand->heap_base, hand->heap.high};
  if (covers(stack, access))
    return stack;
  if (covers(heap, access))
    return heap;

  const __pcc_permit *permit = &hand->permits[how.__track];
  Range earlier = {0, 0};
  bool has_moved = permit->__room && hand->arrays[how.__track] != array;
  // Between writes to two arrays may lie the library's own memory, which an undo must not touch.
  if (permit->__room && (how.__kind == __pcc_reads || (array && !has_moved)))
    earlier = (Range){permit->__low, permit->__low + permit->__room};
  const Lessons *lessons = &__pcc_tasks->lessons;
  for (int board = 0; board < lessons->board_count; ++board)
    if (covers(lessons->boards[board], access)) {
      if (how.__kind != __pcc_adds && !(__pcc_tasks->recursion->__flags & __pcc_tasks_shift))
        __pcc_stop_tasks(DEPENDS);
      *shift = (int64_t)((uint64_t)strand->view->current + lessons->offsets[board] -
                         lessons->boards[board].low);
      return __pcc_use_board(strand, board, access, how.__kind, earlier);
    }
  int64_t began_at = strand->parent ? 0 : __pcc_wall_time();
  // An array whose start moves with the calls tells nothing of where a part ends.
  Range held = claim(strand, access, how, has_moved ? 0 : array, earlier);
  if (began_at) {
    strand->began_at += __pcc_wall_time() - began_at;
    __pcc_heed_pace(__pcc_saved_bytes());
  }
  return held;
}

void __pcc_ask_permit(__pcc_permit *permits, __pcc_access how, __pcc_u64 address, __pcc_u64 bytes,
                      __pcc_u64 array) {
  if (!bytes)
    return;
  if (address + bytes < address)
    __pcc_stop_tasks(WENT_COLD);
  Hand *hand = hand_of(permits);
  int64_t shift = 0;
  Range range = find_range(hand, (Range){address, address + bytes}, how, array, &shift);
  __pcc_permit *permit = &permits[how.__track];
  if (!permit->__room)
    hand->tracks[hand->track_count++] = how.__track;
  hand->arrays[how.__track] = array;
  *permit = (__pcc_permit){range.low,
                           range.high - range.low - (how.__has_fixed_size ? bytes - 1 : 0), shift};
}
