// Copies what a body has written from its windows to the program's memory.
#include "ordered.h"

#include <emmintrin.h>
#include <string.h>
#include <sys/mman.h>

// A chunk has a byte for each bit of a word.
enum { CHUNK = 64, VECTOR = sizeof(__m128i) };

static __pcc_span within_window(__pcc_span hull, int64_t origin) {
  int64_t end = least(origin, INT64_MAX - __pcc_window_bytes) + __pcc_window_bytes;
  return origin ? (__pcc_span){greatest(hull.__low, origin), least(hull.__high, end)} : NOWHERE;
}

// The addresses that a track may have written to its window.
static __pcc_span written_span(const Block *block, int track) {
  int window = block->attempt->loop->__tracks[track].__window;
  return window < 0 ? NOWHERE
                    : within_window(block->shared.__hulls[track], block->shared.__origins[window]);
}

WindowUse __pcc_window_use(const Block *block) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  WindowUse use = {0};
  for (int track = 0; loop->__window_count && track < loop->__track_count; ++track) {
    __pcc_span span = written_span(block, track);
    if (span.__low >= span.__high)
      continue;
    uint32_t bit = 1u << loop->__tracks[track].__window;
    use.written |= bit;
    if (spans_overlap(span, block->attempt->earlier[track]))
      use.overlapping |= bit;
    else
      use.fresh_bytes += span.__high - span.__low;
  }
  return use;
}

static uint64_t marked_bytes(const char *mask) {
  uint64_t marks = 0;
#pragma unroll
  for (int at = 0; at < CHUNK; at += VECTOR)
    marks |= (uint64_t)_mm_movemask_epi8(_mm_load_si128((const __m128i *)(mask + at))) << at;
  return marks;
}

static void copy_marked(char *to, const char *from, uint64_t marks) {
  while (marks) {
    int at = __builtin_ctzl(marks), size = 1;
    if ((uint8_t)(marks >> at) == 0xFF)
      memcpy(to + at, from + at, size = 8);
    else if ((marks >> at & 0xF) == 0xF)
      memcpy(to + at, from + at, size = 4);
    else
      to[at] = from[at];
    marks &= ~((((uint64_t)1 << size) - 1) << at);
  }
}

// Clears the mask over the span. Unless `bytes` is null, it first copies out those that are marked.
static void empty_span(char *mask, const char *bytes, int64_t origin, __pcc_span span) {
  int64_t end = span.__high - origin;
  for (int64_t at = (span.__low - origin) / CHUNK * CHUNK; at < end; at += CHUNK) {
    uint64_t marks = marked_bytes(mask + at);
    if (!marks)
      continue;
    if (bytes && marks == UINT64_MAX)
      memcpy((char *)(origin + at), bytes + at, CHUNK);
    else if (bytes)
      copy_marked((char *)(origin + at), bytes + at, marks);
    memset(mask + at, 0, CHUNK);
  }
}

static void empty_window(Block *block, int track, bool copies) {
  __pcc_span span = written_span(block, track);
  if (span.__low >= span.__high)
    return;
  int window = block->attempt->loop->__tracks[track].__window;
  char *bytes = window_of(block, window);
  empty_span(bytes + __pcc_mask_distance, copies ? bytes : NULL, block->shared.__origins[window],
             span);
}

void __pcc_copy_scratch_out(const Attempt *attempt, const Block *inspected) {
  for (int track = 0; track < attempt->loop->__track_count; ++track) {
    int window = attempt->loop->__tracks[track].__window;
    __pcc_span span =
        window < 0 ? NOWHERE : within_window(attempt->scratch[track], attempt->origins[window]);
    if (span.__low < span.__high)
      empty_span(window_of(inspected, window) + __pcc_mask_distance,
                 attempt->last_committed ? window_of(attempt->last_committed, window) : NULL,
                 attempt->origins[window], span);
  }
}

void __pcc_copy_windows_out(Block *block, uint32_t windows) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  for (int track = 0; windows && track < loop->__track_count; ++track)
    if (loop->__tracks[track].__window >= 0 && windows >> loop->__tracks[track].__window & 1)
      empty_window(block, track, true);
}

// Whole pages go back to the kernel, so that those which were never used cost nothing.
static void clear(char *start, size_t size) {
  char *first = start + -(uintptr_t)start % PAGE, *end = start + size;
  char *last = end - (uintptr_t)end % PAGE;
  if (KERNEL(SYS_madvise, first, last - first, MADV_DONTNEED))
    last = first;
  memset(start, 0, first - start);
  memset(last, 0, end - last);
}

void __pcc_discard_windows(Block *block) {
  const __pcc_ordered_loop *loop = block->attempt->loop;
  if (!block->has_faulted) {
    for (int track = 0; track < loop->__track_count; ++track)
      empty_window(block, track, false);
    return;
  }
  // A body that faults has not stored its hulls.
  for (int window = 0; window < loop->__window_count; ++window)
    clear(window_of(block, window) + __pcc_mask_distance, __pcc_window_bytes);
}
