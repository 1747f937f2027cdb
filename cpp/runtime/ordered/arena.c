// The allocator of a body. An iteration's blocks lie in its thread's arena, unless their site has
// been seen to make blocks that outlast an iteration.
//
// Code that runs ahead on stale data may write anywhere in the arena. So nothing that is read from
// there may lead out of it.
#include "ordered.h"

#include <stdatomic.h>

// It lies in front of each block.
typedef struct {
  uint32_t size_class, site, next_free, is_live;
} Header;

// Sizes are multiples of the grain up to a limit, and powers of two from there.
enum { GRAIN = sizeof(Header), SMALL_CLASSES = 32, SMALL_BITS = 9, SITES = 64 };
enum { BOTTOM = __pcc_frame_bytes, LARGEST = (__pcc_arena_bytes - BOTTOM) / 3 };
_Static_assert(GRAIN *SMALL_CLASSES == 1 << SMALL_BITS, "the two kinds of size meet");

static uint32_t class_of(uint64_t size) {
  if (size <= 1 << SMALL_BITS)
    return size ? (size - 1) / GRAIN : 0;
  return SMALL_CLASSES + (63 - __builtin_clzl(size - 1)) - SMALL_BITS;
}

static uint32_t size_of_class(uint32_t size_class) {
  return size_class < SMALL_CLASSES ? (size_class + 1) * GRAIN
                                    : 2 << (size_class % SIZE_CLASSES - SMALL_CLASSES + SMALL_BITS);
}

static void empty(Arena *arena) {
  arena->top = BOTTOM;
  arena->live_blocks = 0;
  arena->listed = 0;
}

void __pcc_lend_arena(Runner *runner, Block *block) {
  const Attempt *attempt = block->attempt;
  block->arena = &runner->arena;
  block->shared.__arena = runner->arena.start =
      attempt->arenas + (runner - attempt->runners) * (size_t)__pcc_arena_bytes;
  empty(block->arena);
}

// Null unless a header may lie at that offset.
static Header *header_at(const Arena *arena, uint64_t offset) {
  return offset - BOTTOM < arena->top - BOTTOM && !(offset % GRAIN)
             ? (Header *)(arena->start + offset)
             : NULL;
}

static Header *behind(const Arena *arena, const Header *header) {
  uint32_t size_class = header->size_class % SIZE_CLASSES;
  return header_at(arena, (const char *)(header + 1) - arena->start + size_of_class(size_class));
}

static bool is_in_arena(const Arena *arena, const char *address) {
  return (uintptr_t)address - (uintptr_t)arena->start < __pcc_arena_bytes;
}

static Header *header_of(const Arena *arena, const char *start) {
  return header_at(arena, (uintptr_t)start - (uintptr_t)arena->start - GRAIN);
}

static Header *take(Arena *arena, uint32_t size_class) {
  uint64_t bit = (uint64_t)1 << size_class;
  Header *header = arena->listed & bit ? header_at(arena, arena->first[size_class]) : NULL;
  if (header) {
    arena->first[size_class] = header->next_free;
    return header;
  }
  uint32_t end = arena->top + GRAIN + size_of_class(size_class);
  if (end > __pcc_arena_bytes)
    return NULL;
  header = (Header *)(arena->start + arena->top);
  arena->top = end;
  return header;
}

static void learn(Block *block, uint64_t sites) {
  history_of(block->attempt->loop)->lasting_sites |= sites;
  block->shared.__cause = sites & ~block->heap->lasting_sites ? __pcc_learnt : __pcc_cold;
}

void *__pcc_obtain(__pcc_block *shared, uint64_t size, uint64_t alignment, int site) {
  Block *block = block_of(shared);
  uint64_t bit = (uint64_t)1 << site % SITES;
  if (block->heap->lasting_sites & bit)
    return __pcc_adopt(block, size, alignment);
  Header *header =
      size <= LARGEST && alignment <= GRAIN ? take(block->arena, class_of(size)) : NULL;
  if (!header) {
    learn(block, bit);
    return NULL;
  }
  *header = (Header){class_of(size), site, 0, true};
  ++block->arena->live_blocks;
  return header + 1;
}

void __pcc_give_back(__pcc_block *shared, char *start, int stage) {
  Block *block = block_of(shared);
  Arena *arena = block->arena;
  if (!start)
    return;
  if (!is_in_arena(arena, start))
    return __pcc_release_real(block, start, stage);
  Header *header = stage == __pcc_middle ? header_of(arena, start) : NULL;
  if (!header || !header->is_live) {
    shared->__cause = __pcc_cold;
    return;
  }
  uint32_t size_class = header->size_class % SIZE_CLASSES;
  header->is_live = false;
  header->next_free = arena->listed >> size_class & 1 ? arena->first[size_class] : 0;
  arena->first[size_class] = (char *)header - arena->start;
  arena->listed |= (uint64_t)1 << size_class;
  --arena->live_blocks;
}

uint64_t __pcc_size_of(__pcc_block *shared, char *start) {
  Block *block = block_of(shared);
  const Header *header = header_of(block->arena, start);
  const __pcc_span *span = header ? NULL : adopted_around(block, (int64_t)start, 0);
  if (!header && !span)
    shared->__cause = __pcc_cold;
  return header ? size_of_class(header->size_class % SIZE_CLASSES)
         : span ? span->__high - span->__low
                : 0;
}

// Something that stands for the new block which holds the address, or null if none does.
static const void *new_block_at(const Block *block, const char *address) {
  const Arena *arena = block->arena;
  if (!is_in_arena(arena, address))
    return adopted_around(block, (int64_t)address, 0);
  const Header *found = NULL;
  for (const Header *next = header_at(arena, BOTTOM); next && (const char *)next < address;
       next = behind(arena, next))
    found = next;
  return found;
}

void __pcc_compare(__pcc_block *shared, char *one, char *other) {
  if (one && other && new_block_at(block_of(shared), one) != new_block_at(block_of(shared), other))
    shared->__cause = __pcc_cold;
}

void __pcc_end_trip(__pcc_block *shared) {
  Block *block = block_of(shared);
  Arena *arena = block->arena;
  if (arena->live_blocks) {
    uint64_t sites = 0;
    for (const Header *next = header_at(arena, BOTTOM); next; next = behind(arena, next))
      sites |= (uint64_t)(next->is_live != 0) << next->site % SITES;
    learn(block, sites);
  }
  empty(arena);
  block->heap->first_own = block->heap->adopted;
  __pcc_forget_adopted(block);
}
