// Each page of the program's is saved before the first claim to write in it. Nothing else runs in
// the process during such an attempt, so putting whole pages back undoes just that.
#include "tasks.h"

#include <emmintrin.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { MOST_PAGES = 1 << 20, BUCKETS = 1 << 16, HUGE_PAGE = 2 << 20, KEPT_PAGES = 1 << 14 };
enum { MEMORY_PER_SAVED_BYTE = 8, CACHED_COPIES = 256 };
enum { COPIES_PER_HUGE_PAGE = HUGE_PAGE / PAGE, COPIES_AHEAD = 3 * COPIES_PER_HUGE_PAGE };

// Its `next` in the bucket and its `copy` count from 1. A page of zeros has no copy.
typedef struct {
  uint64_t address;
  uint32_t next, copy;
} Saved;

typedef struct {
  _Atomic uint32_t count, copy_count, prepared_copies;
  uint32_t most_copies;
  char *copies;
  uint32_t buckets[BUCKETS];
  Saved pages[MOST_PAGES];
} Store;
static Store *store;

bool __pcc_provide_undo(void) {
  if (store)
    return true;
  struct sysinfo machine = {0};
  KERNEL(SYS_sysinfo, &machine);
  uint64_t pages = machine.totalram * machine.mem_unit / MEMORY_PER_SAVED_BYTE / PAGE;
  pages = lower(pages, MOST_PAGES);
  store = __pcc_reserve(sizeof(Store) + PAGE + pages * PAGE);
  if (!store)
    return false;
  store->most_copies = (uint32_t)pages;
  store->copies = (char *)pages_of((Range){0, (uint64_t)(store + 1)}).high;
  // Small calls do not pay for clearing a huge page.
  if (pages * PAGE > HUGE_PAGE)
    KERNEL(SYS_madvise, store->copies + HUGE_PAGE / 2, pages * PAGE - HUGE_PAGE, MADV_HUGEPAGE);
  return true;
}

static uint32_t *bucket_of(uint64_t page) { return &store->buckets[page / PAGE % BUCKETS]; }

static char *copy_of(const Saved *saved) { return store->copies + (saved->copy - 1L) * PAGE; }

static bool is_safe(uint64_t page) {
  for (uint32_t number = *bucket_of(page); number; number = store->pages[number - 1].next)
    if (store->pages[number - 1].address == page)
      return true;
  return __pcc_is_temporary(page);
}

static bool holds_zeros(uint64_t page) {
  const char *bytes = (const char *)page;
  return !*bytes && !memcmp(bytes, bytes + 1, PAGE - 1);
}

// Copies are seldom read, so many of them must not push the program's data out of the caches.
static void copy_past_caches(__m128i *to, const __m128i *from) {
  for (size_t index = 0; index < PAGE / sizeof *to; ++index)
    _mm_stream_si128(to + index, from[index]);
  _mm_sfence();
}

// It may fault, so the page counts only once it has been read.
static void save(uint64_t page) {
  if (store->count == MOST_PAGES || store->copy_count == store->most_copies)
    __pcc_stop_tasks(IS_TOO_LARGE);
  Saved saved = {page, *bucket_of(page), holds_zeros(page) ? 0 : ++store->copy_count};
  if (saved.copy > CACHED_COPIES)
    copy_past_caches((__m128i *)copy_of(&saved), (const __m128i *)page);
  else if (saved.copy)
    memcpy(copy_of(&saved), (const void *)page, PAGE);
  store->pages[store->count] = saved;
  *bucket_of(page) = ++store->count;
  if (saved.copy && saved.copy % COPIES_PER_HUGE_PAGE == 0 && __pcc_tasks->sleepers)
    wake_sleepers(&__pcc_tasks->news);
}

// Before its first split a call may write its whole array. Faulting in room for the copies is the
// dearer part of saving that, and other threads have nothing else to do.
bool __pcc_prepare_undo(void) {
  uint32_t used = store ? store->copy_count : 0;
  if (used < COPIES_PER_HUGE_PAGE)
    return false;
  uint32_t prepared = store->prepared_copies;
  uint32_t first = (uint32_t)higher(prepared, used + COPIES_PER_HUGE_PAGE);
  uint32_t end = first + COPIES_PER_HUGE_PAGE;
  if (first >= used + COPIES_AHEAD || end > store->most_copies)
    return false;
  if (atomic_compare_exchange_strong(&store->prepared_copies, &prepared, end))
    for (uint32_t copy = first; copy < end; ++copy)
      touch_for_writing(store->copies + (size_t)copy * PAGE);
  return true;
}

uint64_t __pcc_saved_bytes(void) { return (uint64_t)store->count * PAGE; }

Range __pcc_save_pages(Range needed, Range wanted) {
  Range safe = pages_of(needed);
  for (uint64_t page = safe.low; page < safe.high; page += PAGE)
    if (!is_safe(page))
      save(page);
  while (safe.low > wanted.low && is_safe(safe.low - PAGE))
    safe.low -= PAGE;
  while (safe.high < wanted.high && is_safe(safe.high))
    safe.high += PAGE;
  return (Range){higher(safe.low, wanted.low), lower(safe.high, wanted.high)};
}

// A page that has not changed may not be writable.
void __pcc_undo_tasks(void) {
  for (uint32_t number = 0; store && number < store->count; ++number) {
    const Saved *saved = &store->pages[number];
    void *page = (void *)saved->address;
    if (!saved->copy && !holds_zeros(saved->address))
      memset(page, 0, PAGE);
    else if (saved->copy && memcmp(page, copy_of(saved), PAGE) != 0)
      memcpy(page, copy_of(saved), PAGE);
  }
}

void __pcc_forget_pages(void) {
  if (!store)
    return;
  for (uint32_t number = 0; number < store->count; ++number)
    *bucket_of(store->pages[number].address) = 0;
  uint64_t touched = higher(store->copy_count, store->prepared_copies);
  if (touched > KEPT_PAGES)
    KERNEL(SYS_madvise, store->copies + (size_t)KEPT_PAGES * PAGE, (touched - KEPT_PAGES) * PAGE,
           MADV_DONTNEED);
  store->prepared_copies = (uint32_t)lower(touched, KEPT_PAGES);
  store->count = store->copy_count = 0;
}

void __pcc_release_undo(void) {
  __pcc_unreserve(store);
  store = NULL;
}
