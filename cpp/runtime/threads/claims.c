// The inspector's test: do the ranges of memory that different iterations touch overlap?
#include "runtime.h"

enum { FIRST_CAPACITY = 64, FEW_CLAIMS = 48, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static int64_t owner_of(const Claim *claim) { return claim->owner_and_writes >> 1; }
static bool writes(const Claim *claim) { return claim->owner_and_writes & 1; }

void __pcc_claim(__pcc_region *region, int64_t low, int64_t high, int64_t owner, int is_write) {
  Claims *claims = &region->claims;
  if (high <= low || high <= 0)
    return;
  Claim claim = {low < 0 ? 0 : low, high, 2 * owner + (is_write != 0)};

  // Two writes with no owner must not overlap even each other, so they stay apart.
  if (claims->count && (owner >= 0 || !is_write)) {
    Claim *last = &claims->items[claims->count - 1];
    if (last->owner_and_writes == claim.owner_and_writes && last->low <= claim.low &&
        claim.low <= last->high) {
      last->high = claim.high > last->high ? claim.high : last->high;
      return;
    }
  }
  if (claims->count == claims->capacity) {
    size_t capacity = claims->capacity ? 2 * claims->capacity : FIRST_CAPACITY;
    Claim *items =
        claims->incomplete ? NULL : __pcc_resize(claims->items, capacity * sizeof *items);
    if (!items) {
      claims->incomplete = true;
      return;
    }
    claims->items = items;
    claims->capacity = capacity;
  }
  claims->tangled |=
      !is_write || (claims->count && claim.low < claims->items[claims->count - 1].high);
  claims->items[claims->count++] = claim;
}

static void insertion_sort(Claim *items, size_t count) {
  for (size_t next = 1; next < count; ++next) {
    Claim claim = items[next];
    size_t place = next;
    for (; place && items[place - 1].low > claim.low; --place)
      items[place] = items[place - 1];
    items[place] = claim;
  }
}

// Sorts by the bits in `varying`, skipping runs of bits in which all claims agree.
static bool radix_sort(Claims *claims, uint64_t varying) {
  Claim *spare = __pcc_allocate(claims->count * sizeof *spare);
  size_t *starts = __pcc_allocate(DIGITS * sizeof *starts);
  bool allocated = spare && starts;
  while (allocated && varying) {
    int shift = __builtin_ctzll(varying);
    varying &= ~((uint64_t)(DIGITS - 1) << shift);
    for (size_t digit = 0; digit < DIGITS; ++digit)
      starts[digit] = 0;
    for (size_t i = 0; i < claims->count; ++i)
      ++starts[(claims->items[i].low >> shift) % DIGITS];
    for (size_t digit = 0, total = 0; digit < DIGITS; ++digit) {
      total += starts[digit];
      starts[digit] = total - starts[digit];
    }
    for (size_t i = 0; i < claims->count; ++i)
      spare[starts[(claims->items[i].low >> shift) % DIGITS]++] = claims->items[i];
    Claim *sorted = spare;
    spare = claims->items;
    claims->items = sorted;
    claims->capacity = claims->count;
  }
  __pcc_free(spare);
  __pcc_free(starts);
  return allocated;
}

static bool sort(Claims *claims) {
  if (claims->count <= FEW_CLAIMS) {
    insertion_sort(claims->items, claims->count);
    return true;
  }
  bool ascending = true;
  uint64_t varying = 0;
  for (size_t i = 1; i < claims->count; ++i) {
    ascending &= claims->items[i - 1].low <= claims->items[i].low;
    varying |= claims->items[i - 1].low ^ claims->items[i].low;
  }
  return ascending || radix_sort(claims, varying);
}

// How far the ranges so far reach, and how far those of all owners but the farthest one do.
typedef struct {
  uint64_t farthest, others;
  int64_t owner;
} Reach;

static bool meets(const Reach *reach, const Claim *claim) {
  bool same_owner = owner_of(claim) >= 0 && owner_of(claim) == reach->owner;
  return claim->low < (same_owner ? reach->others : reach->farthest);
}

static void extend(Reach *reach, const Claim *claim) {
  if (owner_of(claim) == reach->owner) {
    reach->farthest = claim->high > reach->farthest ? claim->high : reach->farthest;
  } else if (claim->high > reach->farthest) {
    *reach = (Reach){claim->high, reach->farthest, owner_of(claim)};
  } else if (claim->high > reach->others) {
    reach->others = claim->high;
  }
}

static bool sweep(Claims *claims) {
  if (!claims->tangled)
    return !claims->incomplete;
  bool disjoint = !claims->incomplete && sort(claims);
  Reach written = {0, 0, -1}, touched = {0, 0, -1};
  for (size_t i = 0; disjoint && i < claims->count; ++i) {
    const Claim *claim = &claims->items[i];
    disjoint = !meets(writes(claim) ? &touched : &written, claim);
    extend(&touched, claim);
    if (writes(claim))
      extend(&written, claim);
  }
  return disjoint;
}

// Writes that overlap have one owner by now, so they can be joined.
static void seal(Claims *claims) {
  claims->sealed = true;
  claims->conflict = !sweep(claims);
  if (!claims->tangled)
    return;
  size_t count = 0;
  for (size_t i = 0; !claims->conflict && i < claims->count; ++i) {
    Claim claim = claims->items[i];
    if (!writes(&claim))
      continue;
    if (!count || claims->items[count - 1].high <= claim.low)
      claims->items[count++] = claim;
    else if (claims->items[count - 1].high < claim.high)
      claims->items[count - 1].high = claim.high;
  }
  claims->count = count;
}

static size_t first_ending_after(const Claims *claims, uint64_t address) {
  size_t from = 0, to = claims->count, near = claims->finger;
  if (!near || claims->items[near - 1].high <= address) {
    from = near;
    if (near + 2 < to && claims->items[near + 2].high > address)
      to = near + 2;
  }
  while (from < to) {
    size_t middle = from + (to - from) / 2;
    if (claims->items[middle].high > address)
      to = middle;
    else
      from = middle + 1;
  }
  return from;
}

__pcc_gap __pcc_claim_read(__pcc_region *region, int64_t low, int64_t high, int64_t owner) {
  Claims *claims = &region->claims;
  if (!claims->sealed)
    seal(claims);
  if (claims->conflict)
    return (__pcc_gap){INT64_MIN, INT64_MAX};
  size_t at = claims->finger = first_ending_after(claims, low < 0 ? 0 : low);
  __pcc_gap gap = {at ? (int64_t)claims->items[at - 1].high : 0,
                   at < claims->count ? (int64_t)claims->items[at].low : INT64_MAX};
  for (; low < high && at < claims->count && (int64_t)claims->items[at].low < high; ++at)
    claims->conflict |= owner < 0 || owner_of(&claims->items[at]) != owner;
  return gap;
}

int __pcc_disjoint(__pcc_region *region) {
  Claims *claims = &region->claims;
  bool disjoint = claims->sealed ? !claims->conflict : sweep(claims);
  *claims = (Claims){
      .items = claims->items, .capacity = claims->capacity, .incomplete = claims->incomplete};
  return disjoint;
}
