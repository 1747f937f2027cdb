// What an attempt takes from the real heap and gives back to it. Until a block is committed, both
// can be undone.
#include "elf_tables.h"
#include "ordered.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>

// Each access to these is a search, and code that runs ahead may ask for any size and fill it.
enum { MOST_PER_TRIP = 256, LARGEST = 256 << 20 };
enum { MOST_RELEASED_BYTES = 16 << 20 };

// clang-format off
#define C_HEAP(EACH) \
  EACH(malloc) EACH(calloc) EACH(realloc) EACH(free) EACH(aligned_alloc) EACH(posix_memalign)
#define CXX_HEAP(EACH) \
  EACH(_Znwm) EACH(_Znam) EACH(_ZnwmRKSt9nothrow_t) EACH(_ZnamRKSt9nothrow_t) \
  EACH(_ZnwmSt11align_val_t) EACH(_ZnamSt11align_val_t) EACH(_ZdlPv) EACH(_ZdaPv) EACH(_ZdlPvm) \
  EACH(_ZdaPvm) EACH(_ZdlPvSt11align_val_t) EACH(_ZdaPvSt11align_val_t) \
  EACH(_ZdlPvmSt11align_val_t) EACH(_ZdaPvmSt11align_val_t)
C_HEAP(WEAK_FUNCTION) CXX_HEAP(WEAK_FUNCTION) WEAK_FUNCTION(_ZSt15get_new_handlerv)
    // clang-format on

    // The names are glibc's own, so that these calls are not taken for the program's.
    void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *start);

static bool are_allocators_libraries(void) {
  const void *of_c[] = {C_HEAP(ADDRESS)}, *of_cxx[] = {CXX_HEAP(ADDRESS)};
  const void *known = &weak__ZSt15get_new_handlerv;
  if (__pcc_is_static())
    return false;
  for (size_t index = 0; index < sizeof of_c / sizeof *of_c; ++index)
    if (!__pcc_is_glibcs(of_c[index]))
      return false;
  for (size_t index = 0; index < sizeof of_cxx / sizeof *of_cxx; ++index)
    if (of_cxx[index] &&
        (__pcc_is_programs(of_cxx[index]) || !__pcc_share_module(known, of_cxx[index])))
      return false;
  return !__pcc_is_imported("mallinfo mallinfo2 malloc_info malloc_stats mallopt mtrace sbrk");
}

// Under a limit, an allocation that fits the arena might have failed.
bool __pcc_can_allocate_ahead(void) {
  static bool is_examined, are_plain;
  if (!is_examined) {
    are_plain = are_allocators_libraries();
    is_examined = true;
  }
  return are_plain && least(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA)) == INT64_MAX;
}

// A stack overflow inside the allocator would leave its lock taken.
__attribute__((noinline)) static void probe_stack(void) {
  volatile char room[PAGE];
  room[0] = 0;
}

void *__pcc_adopt(Block *block, size_t size, size_t alignment) {
  HeapLog *log = block->heap;
  if (log->adopted == MOST_HEAP_BLOCKS || log->adopted - log->first_own == MOST_PER_TRIP) {
    block->shared.__cause = __pcc_full;
    return NULL;
  }
  probe_stack();
  int error = errno;
  char *start = size <= LARGEST && alignment <= PAGE ? __libc_memalign(alignment, size) : NULL;
  errno = error;
  if (start)
    log->spans[log->adopted++] = (__pcc_span){(int64_t)start, (int64_t)(start + size)};
  else
    block->shared.__cause = __pcc_cold;
  return start;
}

void __pcc_release_real(Block *block, char *start, int stage) {
  HeapLog *log = block->heap;
  __pcc_span *own = adopted_around(block, (int64_t)start, 0);
  Released *list = stage == __pcc_middle ? &log->by_body : &log->by_commit;
  if (own && own->__low == (int64_t)start) {
    probe_stack();
    *own = log->spans[--log->adopted];
    __pcc_forget_adopted(block);
    __libc_free(start);
  } else if (list->count == MOST_HEAP_BLOCKS) {
    block->shared.__cause = __pcc_full;
  } else {
    list->entries[list->count].start = start;
    list->entries[list->count++].trip = block->shared.__done;
  }
}

void __pcc_undo_allocations(Block *block) {
  HeapLog *log = block->heap;
  if (!log)
    return;
  while (log->adopted)
    __libc_free((void *)log->spans[--log->adopted].__low);
  log->first_own = log->by_body.count = 0;
}

void __pcc_undo_releases(Block *block) {
  Released *list = block->heap ? &block->heap->by_commit : NULL;
  while (list && list->count && list->entries[list->count - 1].trip >= block->stop.trip)
    --list->count;
}

static void keep_releases(Attempt *attempt, Released *list) {
  for (int64_t index = 0; index < list->count; ++index) {
    char *start = list->entries[index].start;
    attempt->released[attempt->released_count++] = start;
    attempt->released_bytes += (int64_t)malloc_usable_size(start);
  }
  list->count = 0;
}

bool __pcc_keep_heap_changes(Block *block) {
  Attempt *attempt = block->attempt;
  HeapLog *log = block->heap;
  if (!log)
    return false;
  log->adopted = log->first_own = 0;
  keep_releases(attempt, &log->by_body);
  keep_releases(attempt, &log->by_commit);
  return attempt->released_count >= MOST_RELEASED || attempt->released_bytes >= MOST_RELEASED_BYTES;
}

// Windows and shadows may be copied into these blocks until the round has ended.
void __pcc_free_released(Attempt *attempt) {
  for (int64_t index = 0; index < attempt->released_count; ++index)
    __libc_free(attempt->released[index]);
  attempt->released_count = attempt->released_bytes = 0;
}
