// Memory from the kernel. The program's `malloc` may be its own, may have been interrupted by the
// handler that runs a loop, and must hand out the same blocks as in clang's build.
//
// A freed mapping is kept for the next region, since faulting it in again would cost more than a
// short loop gains. Taking and keeping one is a single atomic step, so there is no lock.
#include "process.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

// Kept mappings have sizes of 2 to the power of 12 to 25.
enum { FIRST_CLASS = 12, CLASSES = 14, SLOTS = 64 };
static const size_t LARGEST_KEPT = (size_t)1 << (FIRST_CLASS + CLASSES - 1);
// Under a limit on memory, this is the part of it that may stay ours between regions.
enum { LIMIT_PER_KEPT_BYTE = 64 };
// Below a stack lie a page for the header and a page that faults.
enum { STACK_OFFSET = 2 * PAGE };
static const uintptr_t FAR = (uintptr_t)1 << 38;

typedef struct {
  _Alignas(CACHE_LINE) size_t size;
} Header;

typedef Header *_Atomic Shelf[SLOTS][CLASSES];
static Shelf blocks OUT_OF_THE_WAY, stacks OUT_OF_THE_WAY;
static _Atomic bool has_kept; // until then, the shelves' pages need not be faulted in
static _Atomic int64_t mapped_bytes, allowance = INT64_MAX;

// Threads start at different slots, so that they seldom meet.
static Header *_Atomic *slot(Shelf shelf, size_t size, int step) {
  uint64_t start = own_thread() * 0x9E3779B97F4A7C15u >> 32;
  return &shelf[(start + step) % SLOTS][__builtin_ctzl(size) - FIRST_CLASS];
}

static size_t rounded(size_t size) {
  if (size > LARGEST_KEPT)
    return (size + PAGE - 1) / PAGE * PAGE;
  return size <= PAGE ? PAGE : (size_t)2 << (63 - __builtin_clzl(size - 1));
}

static Header *take_kept(Shelf shelf, size_t size) {
  for (int step = 0; size <= LARGEST_KEPT && has_kept && step < SLOTS; ++step) {
    Header *_Atomic *place = slot(shelf, size, step);
    Header *kept = *place ? atomic_exchange(place, NULL) : NULL;
    if (kept) {
      note_acquire(shelf);
      return kept;
    }
  }
  return NULL;
}

static Header *map(Shelf shelf, size_t size, uintptr_t wish, int flags) {
  int64_t limit = least(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA));
  allowance = __pcc_program(NEEDS_TO_BE_ALONE) ? 0 : limit / LIMIT_PER_KEPT_BYTE;
  long address =
      KERNEL(SYS_mmap, wish, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
  if (address < 0)
    return NULL;
  // Of reserved memory, a huge page would take far more than is used.
  if (flags == MAP_NORESERVE)
    KERNEL(SYS_madvise, address, size, MADV_NOHUGEPAGE);
  note_acquire(shelf); // another thread may have had these addresses
  mapped_bytes += (int64_t)size;
  Header *header = (Header *)address;
  header->size = size;
  return header;
}

static void unmap(Header *header) {
  mapped_bytes -= (int64_t)header->size;
  KERNEL(SYS_munmap, header, header->size);
}

static void give_back(Shelf shelf, Header *header) {
  size_t size = header->size;
  note_release(shelf);
  if (!has_kept)
    has_kept = true;
  for (int step = 0; size <= LARGEST_KEPT && !__pcc_memory_is_tight() && step < SLOTS; ++step) {
    Header *none = NULL;
    if (atomic_compare_exchange_strong(slot(shelf, size, step), &none, header))
      return;
  }
  unmap(header);
}

bool __pcc_memory_is_tight(void) { return mapped_bytes > allowance; }

void *__pcc_allocate(size_t size) {
  if (size > INT64_MAX / 2)
    return NULL;
  size = rounded(size + sizeof(Header));
  Header *header = take_kept(blocks, size);
  header = header ? header : map(blocks, size, 0, 0);
  return header ? header + 1 : NULL;
}

void *__pcc_resize(void *block, size_t size) {
  size_t room = block ? ((Header *)block - 1)->size - sizeof(Header) : 0;
  if (block && size <= room)
    return block;
  void *larger = __pcc_allocate(size);
  if (larger && block) {
    memcpy(larger, block, room);
    __pcc_free(block);
  }
  return larger;
}

void __pcc_free(void *block) {
  if (block)
    give_back(blocks, (Header *)block - 1);
}

void *__pcc_reserve(size_t size) {
  size = (size + sizeof(Header) + PAGE - 1) / PAGE * PAGE;
  Header *header = map(blocks, size, 0, MAP_NORESERVE);
  return header ? header + 1 : NULL;
}

void __pcc_unreserve(void *block) {
  if (block)
    unmap((Header *)block - 1);
}

Stack __pcc_allocate_stack(size_t size, const void *ceiling) {
  size = rounded(size + STACK_OFFSET);
  Header *header = take_kept(stacks, size);
  if (header && ceiling && (const void *)header > ceiling) {
    unmap(header);
    header = NULL;
  }
  // New mappings fill gaps from the top down, so far below the ceiling there is likely room.
  uintptr_t wish = (uintptr_t)ceiling > FAR ? ((uintptr_t)ceiling - FAR) / PAGE * PAGE : 0;
  if (!header && (header = map(stacks, size, wish, MAP_STACK | MAP_NORESERVE)))
    KERNEL(SYS_mprotect, (char *)header + PAGE, PAGE, PROT_NONE);
  return (Stack){header ? (char *)header + STACK_OFFSET : NULL, size - STACK_OFFSET};
}

void __pcc_free_stack(Stack stack) { give_back(stacks, (Header *)(stack.low - STACK_OFFSET)); }

// An unloaded library leaves no mapping behind.
__attribute__((destructor(101))) static void unmap_kept(void) {
  if (!mapped_bytes || !__pcc_program(IS_LIBRARY))
    return;
  allowance = 0;
  for (size_t size = PAGE; size <= LARGEST_KEPT; size *= 2) {
    for (Header *kept; (kept = take_kept(blocks, size));)
      give_back(blocks, kept);
    for (Header *kept; (kept = take_kept(stacks, size));)
      give_back(stacks, kept);
  }
}
