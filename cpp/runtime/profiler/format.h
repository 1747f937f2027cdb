// The file that one run writes: a header, the units, the frames, and the edges. After each
// unit comes a byte for each of its functions, padded to a multiple of 8: whether it ran muted,
// which is to say on another thread or in a signal handler.
// Any change here or to a stored type of pcc_profile.h needs a new PROFILE_VERSION.
#ifndef PCC_PROFILER_FORMAT_H
#define PCC_PROFILER_FORMAT_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
#include "pcc_profile.h"
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define PROFILE_MAGIC "pccprof\n"
#define PROFILE_SUFFIX ".pccprof"
enum { PROFILE_VERSION = 1 };

typedef struct {
  char magic[8];
  uint64_t version;
  uint64_t size;     // of the file
  uint64_t checksum; // of all that follows it
  uint64_t units, frames, edges;
  uint64_t exhausted; // a limit of the profiler was passed, so accesses were missed
} RunHeader;

// A frame is one function under one chain of loops. A saturated one shares the chain of a caller,
// so its own loops go unobserved.
enum { FRAME_EXACT, FRAME_SATURATED };

// Followed by a count for each block, a RunLoop for each loop and a RunCall for each call.
// Sites are numbered from 1, frame after frame, and storages from 1, unit after unit.
typedef struct {
  uint32_t unit, function;
  uint32_t context; // the nearest call that leads here and lies in a loop, or 0
  uint32_t kind;
} RunFrame;

typedef struct {
  uint64_t entries, longest;
} RunLoop;

typedef struct {
  uint64_t unanswered, cycles;
} RunCall;

typedef struct {
  uint32_t source, sink, storage;
  uint8_t kind, zone;
  // Of a read: how many of the source's loops, from the outermost, are either still running or
  // were in their last iteration.
  uint16_t late_depth;
  uint64_t count;
} RunEdge;

// Each step is a bijection, so a change to any one word changes the sum.
static inline uint64_t add_to_checksum(uint64_t sum, uint64_t word) {
  sum = (sum ^ word) * 0x9e3779b97f4a7c15;
  return sum ^ sum >> 29;
}

// Points `unit` into 8-aligned bytes that start with its counts. Returns the size that it takes.
static inline uint64_t view_unit(const char *bytes, pcc_unit *unit) {
  unit->counts = *(const pcc_unit_counts *)bytes;
  uint64_t size = sizeof unit->counts;
#define VIEW(array)                                                                                \
  unit->array = (__typeof__(unit->array))((uintptr_t)bytes + size);                                \
  size += (uint64_t)unit->counts.array * sizeof *unit->array
  VIEW(functions);
  VIEW(loops);
  VIEW(constants);
  VIEW(blocks);
  VIEW(sites);
  VIEW(storages);
  VIEW(scalar_edges);
  VIEW(files);
  VIEW(text);
#undef VIEW
  return (size + 7) & ~(uint64_t)7;
}

#endif
