// Proofs and guards take different addresses for different memory. That is false while a file is
// mapped twice, as in a ring buffer, so then every loop runs as it was written.
//
// Reading the list of mappings takes as long as a short loop. A program that cannot map a file
// never reads it, and others do when it may have changed.
#include "process.h"

#include <stdlib.h>
#include <string.h>

// A look that nothing calls for may take this part of the time.
enum { TIME_PER_LOOK = 100 };

typedef struct {
  Mapping *items;
  size_t count;
  bool has_replaceable;
} Views;

// The last look. Threads that look at once see the same, so any of them may store it.
static _Atomic int64_t looked_at, look_time, pages_seen;
static _Atomic bool can_change_unseen, has_twice, has_shared, has_view;

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

// A driver gives a mapping's offset a meaning of its own, so equal offsets say nothing there.
static bool is_drivers(const char *path) {
  if (starts_with(path, "/dev/"))
    return !starts_with(path, "/dev/shm/") && !starts_with(path, "/dev/zero") &&
           !starts_with(path, "/dev/hugepages/");
  return starts_with(path, "anon_inode:");
}

// Mapping a file over a shared mapping or over reserved addresses leaves `file_pages` as it was. A
// stack's guard page and the rest of an arena of `malloc` are no such reservation.
static bool is_replaceable(const Mapping *mapping) {
  enum { ARENA = 64 << 20 };
  uint64_t size = mapping->high - mapping->low;
  return mapping->shared || (!mapping->writable && !*mapping->path && size > PAGE &&
                             (mapping->high % ARENA || size >= ARENA));
}

// A compiler's executable view of the code that it writes holds no array.
static bool collect(const Mapping *mapping, void *context) {
  Views *views = context;
  views->has_replaceable |= is_replaceable(mapping);
  if (!mapping->device || (mapping->executable && !mapping->writable) || is_drivers(mapping->path))
    return true;
  Mapping *items = __pcc_resize(views->items, (views->count + 1) * sizeof *items);
  if (items) {
    items[views->count++] = *mapping;
    views->items = items;
  }
  return items;
}

static bool overlap(const Mapping *one, const Mapping *other) {
  return one != other && one->device == other->device && one->inode == other->inode &&
         one->offset < other->offset + (other->high - other->low) &&
         other->offset < one->offset + (one->high - one->low);
}

static bool look(int64_t pages, int64_t now) {
  Views views = {0};
  bool complete = __pcc_visit_mappings(collect, &views), twice = !complete, shared = false,
       view = false;
  for (const Mapping *one = views.items; one != views.items + views.count; ++one) {
    shared |= one->shared && one->writable;
    view |= one->shared;
    for (size_t other = 0; one->shared && one->writable && other < views.count; ++other)
      twice |= overlap(one, &views.items[other]);
  }
  __pcc_free(views.items);
  can_change_unseen = views.has_replaceable;
  has_twice = twice;
  has_shared = shared;
  has_view = view;
  pages_seen = pages;
  looked_at = now;
  look_time = __pcc_wall_time() - now;
  return twice;
}

// The mapped pages that are neither data nor stack, or -1. `malloc` does not change this number.
static int64_t file_pages(void) {
  enum { ALL, DATA = 5, FIELDS };
  char text[160], *rest = text;
  if (!__pcc_read_text("/proc/thread-self/statm", text, sizeof text))
    return -1;
  int64_t fields[FIELDS];
  for (int field = 0; field < FIELDS; ++field)
    fields[field] = strtoll(rest, &rest, 10);
  return fields[ALL] - fields[DATA];
}

bool __pcc_shares_memory(void) { return has_shared; }

bool __pcc_has_shared_mapping(void) { return has_view; }

_Atomic int64_t __pcc_mapping_test_time;

bool __pcc_may_be_mapped_twice(int64_t work) {
  bool maps_files = __pcc_program(MAPS_FILES);
  // MPI libraries map their own message queues twice.
  if (!maps_files && (!__pcc_program(HAS_OTHER_CODE) || __pcc_ranks_on_node()))
    return false;
  int64_t start = __pcc_wall_time();
  int64_t pages = file_pages(), now = __pcc_wall_time(), interval = TIME_PER_LOOK * look_time;
  if (pages < 0)
    return true;
  bool may_differ = pages != pages_seen || (maps_files && can_change_unseen && !has_twice);
  // Other looks take their part of the time, however often this is asked.
  __pcc_mapping_test_time = now - start + (may_differ && pages == pages_seen ? look_time : 0);
  if (may_differ || work / CYCLES_PER_NANOSECOND >= interval ||
      has_passed(interval, looked_at, now))
    return look(pages, now);
  return has_twice;
}
