// Loads a file's kernels, and with them OpenMP's offloading library, only when a nest wants them.
// So a program starts as fast as ever, and runs where that library or the device is missing.
#include "pcc_offload.h"
#include "process.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <xmmintrin.h>

// Rounding to nearest, no flushing and no traps: all that a device does.
enum { SSE_FLAGS = 0x3f, SSE_DEFAULT = 0x1f80 };

typedef int Entry(void *inputs, const __pcc_bytes *spans, const __pcc_pieces *sent,
                  const __pcc_pieces *fetched);

// Two nests at once could map overlapping stretches, which OpenMP forbids.
static atomic_flag in_use = ATOMIC_FLAG_INIT;
static long owner; // a device does not survive a fork
static atomic_bool is_exiting;

// The linker defines these around the program's own `target` regions. With any, it may have mapped
// part of an array, which OpenMP cannot be asked about and would end the program for.
extern char __start_llvm_offload_entries[] IF_IN_THIS_LINK;
extern char __stop_llvm_offload_entries[] IF_IN_THIS_LINK;

int __pcc_may_offload(const __pcc_kernels *kernels, const __pcc_bytes *spans, int count) {
  bool has_own_regions = __stop_llvm_offload_entries - __start_llvm_offload_entries > 0;
  if (has_own_regions || is_exiting || __atomic_load_n(&kernels->__unusable, __ATOMIC_RELAXED) ||
      (_mm_getcsr() & ~SSE_FLAGS) != SSE_DEFAULT)
    return false;
  for (const __pcc_bytes *one = spans; one < spans + count; ++one)
    for (const __pcc_bytes *other = spans; other < one; ++other)
      if (one->__start < other->__start + other->__size &&
          other->__start < one->__start + one->__size)
        return false;
  return !__pcc_may_be_mapped_twice(INT64_MAX);
}

static bool make_room(__pcc_pieces *pieces) {
  if (pieces->__count < pieces->__room)
    return true;
  __pcc_i64 room = 2 * pieces->__room + 16;
  __pcc_bytes *items = __pcc_resize(pieces->__items, room * sizeof *items);
  if (items)
    *pieces = (__pcc_pieces){items, pieces->__count, room};
  return items;
}

void __pcc_pack(__pcc_transfers *transfers, __pcc_pieces *pieces, char *start, char *end,
                int joins) {
  if (transfers->__spare < 0)
    return;
  __pcc_bytes *last = joins ? &pieces->__items[pieces->__count - 1] : NULL;
  if (last && last->__start + last->__size == start)
    last->__size += end - start;
  else if (--transfers->__spare >= 0 && make_room(pieces))
    pieces->__items[pieces->__count++] = (__pcc_bytes){start, end - start};
  else
    transfers->__spare = -1;
}

// At exit, a library of kernels shuts the device down before the program's older destructors run.
static void note_exit(void) { is_exiting = true; }

static void *load(const __pcc_kernels *kernels) {
  // Naming dlopen would make a static link warn. There, this finds nothing.
  void *(*open_library)(const char *, int) = dlsym(RTLD_DEFAULT, "dlopen");
  int file = open_library ? (int)KERNEL(SYS_memfd_create, "pcc-kernels", MFD_CLOEXEC) : -1;
  if (file < 0)
    return NULL;
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  bool written = KERNEL(SYS_write, file, kernels->__image, kernels->__size) == kernels->__size;
  // libomp counts devices through the global scope.
  void *handle = written ? open_library(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
  if (!handle) { // otherwise it stays open, since the loader knows a library by its path
    const char *cause = dlerror();
    if (cause && getenv("PCC_STATS"))
      fprintf(stderr, "pcc: nothing is offloaded: %s\n", cause);
    KERNEL(SYS_close, file);
  }
  return handle && atexit(note_exit) == 0 ? handle : NULL;
}

static Entry *find_entry(__pcc_kernels *kernels, const char *name) {
  if (!owner)
    owner = KERNEL(SYS_getpid);
  if (!kernels->__handle && owner == KERNEL(SYS_getpid))
    kernels->__handle = load(kernels);
  Entry *entry =
      kernels->__handle && owner == KERNEL(SYS_getpid) ? dlsym(kernels->__handle, name) : NULL;
  if (!entry)
    __atomic_store_n(&kernels->__unusable, true, __ATOMIC_RELAXED);
  return entry;
}

int __pcc_offload(__pcc_kernels *kernels, const char *name, void *inputs, const __pcc_bytes *spans,
                  __pcc_transfers *transfers) {
  int caller_errno = errno, outcome = __pcc_stayed;
  if (transfers->__spare >= 0 && !__pcc_is_in_openmp_region() &&
      !atomic_flag_test_and_set(&in_use)) {
    unsigned caller_state = _mm_getcsr();
    Entry *entry = find_entry(kernels, name);
    if (entry)
      outcome = entry(inputs, spans, &transfers->__sent, &transfers->__fetched);
    _mm_setcsr(caller_state);
    atomic_flag_clear(&in_use);
  }
  __pcc_free(transfers->__sent.__items);
  __pcc_free(transfers->__fetched.__items);
  errno = caller_errno;
  return outcome;
}
