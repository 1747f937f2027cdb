// What the copies allocate. Each thread has a heap that grows and shrinks like a stack, and a call
// must have freed all its blocks when it ends.
#include "tasks.h"

#include <string.h>

// It follows its block, so that the top of the heap leads to the last one.
typedef struct {
  uint64_t start, is_freed;
} Trailer;
// In front of a block lies the address of its trailer.
enum { HEADER = 16, ALIGNMENT = 16 };

void *__pcc_task_allocate(__pcc_permit *permits, __pcc_u64 bytes, int clears) {
  Hand *hand = hand_of(permits);
  uint64_t start = hand->heap_top, block = start + HEADER;
  uint64_t end = block + (lower(bytes, HEAP_BYTES) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (end + sizeof(Trailer) > hand->heap.high)
    __pcc_stop_tasks(IS_TOO_LARGE);
  *(Trailer **)start = (Trailer *)end;
  *(Trailer *)end = (Trailer){start, false};
  hand->heap_top = end + sizeof(Trailer);
  hand->heap_peak = higher(hand->heap_peak, hand->heap_top);
  return clears ? memset((void *)block, 0, bytes) : (void *)block;
}

// The blocks up to one that another strand may use stay as they are. Any other address gives only a
// poor guess.
Range __pcc_block_around(uint64_t address) {
  enum { MOST_BLOCKS = 512 };
  for (const Hand *hand = __pcc_tasks->hands; hand != __pcc_tasks->hands + __pcc_tasks->threads;
       ++hand) {
    uint64_t start = hand->heap.low;
    for (int count = 0; count < MOST_BLOCKS && start <= address && address < hand->heap.high;
         ++count) {
      uint64_t end = *(const volatile uint64_t *)start;
      if (end <= start || end >= hand->heap.high || end % ALIGNMENT)
        break;
      if (address < end)
        return (Range){start + HEADER, end};
      start = end + sizeof(Trailer);
    }
  }
  return (Range){0, 0};
}

void __pcc_task_free(__pcc_permit *permits, void *block) {
  Hand *hand = hand_of(permits);
  uint64_t base = hand->current->heap_base, start = (uint64_t)block - HEADER;
  if (!block)
    return;
  if (start < base || start >= hand->heap_top)
    __pcc_stop_tasks(WENT_COLD);
  (*(Trailer **)start)->is_freed = true;
  while (hand->heap_top > base && ((Trailer *)hand->heap_top)[-1].is_freed)
    hand->heap_top = ((Trailer *)hand->heap_top)[-1].start;
}
