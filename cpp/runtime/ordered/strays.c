// The accesses that no track covers: whose memory they reach, and what they have read of the
// program's.
#include "ordered.h"

// A class's reads share a span if they are this near. Its others are likely in another mapping.
enum { NEAR = 16 << 20 };

void __pcc_forget_strays(Block *block) {
  int64_t flags = block->attempt->loop->__flags;
  block->stray_classes = 0;
  if (flags & __pcc_has_strays)
    for (int number = 0; number < __pcc_classes; ++number)
      block->shared.__recent[number] = NOWHERE;
  block->adopted_classes = flags & __pcc_uses_heap ? UINT64_MAX << __pcc_classes : 0;
  __pcc_forget_adopted(block);
}

_Static_assert(__pcc_classes + __pcc_write_classes == 64, "each has a bit");

void __pcc_forget_adopted(Block *block) {
  for (; block->adopted_classes; block->adopted_classes &= block->adopted_classes - 1)
    block->shared.__recent[__builtin_ctzl(block->adopted_classes)] = (__pcc_span){0, 0};
}

static inline __attribute__((always_inline)) bool recall_adopted(Block *block, int64_t address,
                                                                 uint64_t size, int number) {
  const __pcc_span *own = adopted_around(block, address, size);
  if (own) {
    block->shared.__recent[number] = *own;
    block->adopted_classes |= (uint64_t)1 << number;
  }
  return own;
}

bool __pcc_strays_meet(const Block *block, __pcc_span span) {
  for (uint64_t rest = block->stray_classes; rest; rest &= rest - 1) {
    const Strays *strays = &block->strays[__builtin_ctzl(rest)];
    for (int index = 0; index < strays->count; ++index)
      if (spans_overlap(strays->spans[index], span))
        return true;
  }
  return false;
}

int __pcc_owns(__pcc_block *shared, int64_t address, uint64_t size, int number) {
  return !size || recall_adopted(block_of(shared), address, size, number);
}

int __pcc_note_stray(__pcc_block *shared, int64_t address, uint64_t size, int number) {
  Block *block = block_of(shared);
  // An address that wraps is sure to fault.
  if (!size || (address | size) >> 62 || recall_adopted(block, address, size, number))
    return 0;
  Strays *strays = &block->strays[number];
  if (!(block->stray_classes >> number & 1))
    strays->count = 0;
  block->stray_classes |= (uint64_t)1 << number;
  __pcc_span read = {address, address + (int64_t)size}, *nearest = NULL;
  int64_t least_gap = strays->count < SPANS_PER_CLASS ? NEAR : INT64_MAX;
  for (__pcc_span *span = strays->spans; span < strays->spans + strays->count; ++span) {
    int64_t gap = greatest(span->__low - read.__high, read.__low - span->__high);
    if (gap < least_gap) {
      least_gap = gap;
      nearest = span;
    }
  }
  if (nearest)
    read = joined(*nearest, read);
  else
    nearest = &strays->spans[strays->count++];
  shared->__recent[number] = *nearest = read;
  return 0;
}
