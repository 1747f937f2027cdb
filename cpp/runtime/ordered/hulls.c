// Validation: whether the addresses that a block has used were apart, as the analysis supposed.
#include "ordered.h"

// Even the oldest block's body may be past a stop that only its commit will find, so it must end.
// After its first trip it is merely cut short.
enum { MOST_POLLS = 4096, MOST_POLLS_IN_LATER_TRIP = 256 };

static int kind_of(const Attempt *attempt, int track) {
  return attempt->loop->__tracks[track].__kind;
}

void __pcc_forget_hulls(Attempt *attempt) {
  __pcc_forget_reserved();
  int64_t cell = (int64_t)attempt->callers_errno;
  for (int track = 0; track < attempt->loop->__track_count; ++track)
    if (kind_of(attempt, track) == __pcc_errno_cell)
      attempt->earlier[track] = (__pcc_span){cell, cell + (int64_t)sizeof(int)};
    else
      attempt->earlier[track] = NOWHERE;
}

void __pcc_start_hulls(Block *block) {
  const Attempt *attempt = block->attempt;
  for (int track = 0; track < attempt->loop->__track_count; ++track) {
    block->shared.__hulls[track] = NOWHERE;
    block->shared.__allowed[track] = (__pcc_span){0, 0};
  }
  __pcc_lend_shadows(block);
  __pcc_forget_strays(block);
}

// A late track's is empty until the commit has run.
__pcc_span __pcc_own_hull(const Block *block, int track) {
  return kind_of(block->attempt, track) == __pcc_errno_cell ? block->attempt->earlier[track]
                                                            : block->shared.__hulls[track];
}

static __pcc_span whole_hull(const Block *block, int track) {
  return joined(__pcc_own_hull(block, track), block->attempt->earlier[track]);
}

// The commit has kept each of its accesses out of the other track's earlier hull, so they may lie
// on both sides of that.
static bool meets_late(const Block *block, int track, int late) {
  __pcc_span whole = whole_hull(block, track), old = block->attempt->earlier[track];
  __pcc_span written = block->attempt->earlier[late];
  if (old.__low >= old.__high)
    return spans_overlap(whole, written);
  return spans_overlap((__pcc_span){whole.__low, old.__low}, written) ||
         spans_overlap((__pcc_span){old.__high, whole.__high}, written);
}

static bool meet(const Block *block, __pcc_pair pair) {
  const Attempt *attempt = block->attempt;
  if (pair.__across_blocks)
    return spans_overlap(__pcc_own_hull(block, pair.__first), attempt->earlier[pair.__second]);
  if (kind_of(attempt, pair.__first) == __pcc_late)
    return meets_late(block, pair.__second, pair.__first);
  if (kind_of(attempt, pair.__second) == __pcc_late)
    return meets_late(block, pair.__first, pair.__second);
  return spans_overlap(whole_hull(block, pair.__first), whole_hull(block, pair.__second));
}

bool __pcc_is_valid(const Block *block) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  for (int64_t index = 0; index < loop->__pair_count; ++index)
    if (meet(block, loop->__pairs[index]))
      return false;
  for (int track = 0; block->stray_classes && track < loop->__track_count; ++track)
    if (loop->__tracks[track].__writes && __pcc_strays_meet(block, whole_hull(block, track)))
      return false;
  Spans reserved = __pcc_reserved();
  for (int index = 0; index < reserved.count; ++index) {
    if (__pcc_strays_meet(block, reserved.spans[index]))
      return false;
    for (int track = 0; track < loop->__track_count; ++track)
      if (spans_overlap(whole_hull(block, track), reserved.spans[index]))
        return false;
  }
  return true;
}

void __pcc_merge_hulls(const Block *block) {
  Attempt *attempt = block->attempt;
  for (int track = 0; track < attempt->loop->__track_count; ++track)
    attempt->earlier[track] = whole_hull(block, track);
}

// Takes a hull out of the gap around an access. Returns false if the two overlap.
static bool narrow(__pcc_span *gap, __pcc_span access, __pcc_span hull) {
  if (hull.__low >= hull.__high)
    return true;
  if (hull.__high <= access.__low)
    gap->__low = greatest(gap->__low, hull.__high);
  else if (hull.__low >= access.__high)
    gap->__high = least(gap->__high, hull.__low);
  else
    return false;
  return true;
}

static bool find_gap(Block *block, int track, __pcc_span access) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  __pcc_span gap = {0, INT64_MAX};
  for (int64_t index = 0; index < loop->__pair_count; ++index) {
    __pcc_pair pair = loop->__pairs[index];
    if (pair.__first != track && pair.__second != track)
      continue;
    __pcc_span hull = whole_hull(block, pair.__first == track ? pair.__second : pair.__first);
    if (!narrow(&gap, access, hull))
      return false;
  }
  Spans reserved = __pcc_reserved();
  for (int index = 0; index < reserved.count; ++index)
    if (!narrow(&gap, access, reserved.spans[index]))
      return false;
  for (uint64_t rest = loop->__tracks[track].__writes ? block->stray_classes : 0; rest;
       rest &= rest - 1) {
    const Strays *strays = &block->strays[__builtin_ctzl(rest)];
    for (int index = 0; index < strays->count; ++index)
      if (!narrow(&gap, access, strays->spans[index]))
        return false;
  }
  block->shared.__allowed[track] = gap;
  return true;
}

int __pcc_allow(__pcc_block *shared, int track, int64_t low, int64_t high) {
  Block *block = block_of(shared);
  __pcc_span access = {low, high};
  return kind_of(block->attempt, track) == __pcc_shadowed ? __pcc_widen_shadow(block, track, access)
                                                          : find_gap(block, track, access);
}

int __pcc_may_go_on(__pcc_block *shared) {
  Block *block = block_of(shared);
  const Attempt *attempt = block->attempt;
  int64_t most_polls = shared->__done ? MOST_POLLS_IN_LATER_TRIP : MOST_POLLS;
  if (block->number > attempt->last_needed ||
      (++block->polls > most_polls && attempt->loop->__flags & __pcc_commit_may_stop))
    return false;
  // A delayed commit may be waiting for this very thread.
  return block->number == attempt->turn ? __pcc_is_valid(block) : !attempt->delays_commits;
}
