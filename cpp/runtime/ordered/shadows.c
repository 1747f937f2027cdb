// The head works on copies of the memory that it writes. It may run past the loop's end, where its
// addresses mean nothing or belong to another thread, so it must not write in place.
#include "ordered.h"

#include <stdatomic.h>
#include <string.h>

// Each shadow is followed by its *twin*, which keeps the bytes as they were copied in.
static char *shadow_of(const Attempt *attempt, int track) {
  return attempt->shadows + (size_t)track * 2 * SHADOW_BYTES;
}

static void copy_in(char *to, int64_t from, int64_t end) {
  memcpy(to, (const char *)from, end - from);
  // Another thread may be changing these bytes, so the compiler must not read them again.
  atomic_signal_fence(memory_order_seq_cst);
  memcpy(to + SHADOW_BYTES, to, end - from);
}

static void lend(Block *block, int track) {
  Shadow own = block->attempt->shadow[track];
  block->shared.__allowed[track] = block->shared.__hulls[track] = own.extent;
  block->shared.__shifts[track] = own.shift;
}

void __pcc_lend_shadows(Block *block) {
  const Attempt *attempt = block->attempt;
  for (int track = 0; track < attempt->loop->__track_count; ++track)
    if (attempt->loop->__tracks[track].__kind == __pcc_shadowed && attempt->shadow[track].shift)
      lend(block, track);
}

// A fault leaves the shadow as it was.
bool __pcc_widen_shadow(Block *block, int track, __pcc_span access) {
  Shadow own = block->attempt->shadow[track];
  int64_t start = (int64_t)shadow_of(block->attempt, track);
  if (access.__low < PAGE || access.__high < access.__low)
    return false;
  if (!own.shift) // An address keeps its alignment.
    own = (Shadow){{access.__low, access.__low}, start + SHADOW_BYTES / 2 - (access.__low & -PAGE)};
  if (access.__low < start - own.shift || access.__high > start + SHADOW_BYTES - own.shift)
    return false;
  __pcc_span wider = joined(own.extent, access);
  copy_in((char *)(wider.__low + own.shift), wider.__low, own.extent.__low);
  copy_in((char *)(own.extent.__high + own.shift), own.extent.__high, wider.__high);
  block->attempt->shadow[track] = (Shadow){wider, own.shift};
  lend(block, track);
  return true;
}

void __pcc_forget_shadows(Attempt *attempt) {
  memset(attempt->shadow, 0, attempt->loop->__track_count * sizeof *attempt->shadow);
}

// The bytes between those that the head wrote may be another thread's.
void __pcc_copy_shadows_out(const Attempt *attempt) {
  for (int track = 0; track < attempt->loop->__track_count; ++track) {
    Shadow own = attempt->shadow[track];
    for (int64_t at = own.extent.__low; at < own.extent.__high; ++at) {
      const char *byte = (const char *)(at + own.shift);
      if (*byte != byte[SHADOW_BYTES])
        *(volatile char *)at = *byte;
    }
  }
}
