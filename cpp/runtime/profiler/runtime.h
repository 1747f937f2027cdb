// The profiler's run-time library. It follows the thread that loaded it, and never calls malloc,
// which the program may define.
#ifndef PCC_PROFILER_RUNTIME_H
#define PCC_PROFILER_RUNTIME_H

#include "hooks.h"

#include <stdbool.h>

#define HOOK __attribute__((visibility("default")))
#pragma GCC visibility push(hidden)

// memory.c

// Zeroed, and backed only where it is touched.
void *pccprof_reserve(size_t size);
// Zeroed, and never freed.
void *pccprof_allocate(size_t size);
// Gives the pages back but keeps them readable: another thread may be writing the profile.
void pccprof_discard(void *memory, size_t size);

typedef struct {
  uint64_t key[2], value;
} Entry;

// A hash table whose keys are never all zero.
typedef struct {
  Entry *entries;
  size_t capacity, count;
} Table;

// The value of a key, zero if it is new.
uint64_t *pccprof_slot(Table *table, uint64_t first, uint64_t second);

// frames.c

enum { SITE_BITS = 23, STATE_BITS = 24 };

typedef struct Unit {
  struct Unit *next;
  const char *description, *directory;
  size_t size;
  pcc_unit view;
  uint32_t number, first_storage;
  bool *ran_muted;        // for each function
  uint32_t *fresh_states; // for each storage, made on first use
} Unit;

typedef struct Frame {
  const Unit *unit;
  const pcc_function *function;
  uint32_t context, kind;
  uint64_t words[];
} Frame;

extern Unit *pccprof_units;
extern Frame **pccprof_frames;
extern size_t pccprof_frame_count;
extern bool pccprof_exhausted;

// The clock ticks once in each iteration of any loop, above STATE_BITS. Bound 2n - 1 is when the
// nth running loop was entered and bound 2n when its iteration began. A time lies in the zone of
// the last bound that it has reached.
extern uint64_t pccprof_clock, pccprof_bounds[1 << ZONE_BITS];

typedef struct {
  const LoopCounters *counters;
  const uint64_t *iterations;
} RunningLoop;

unsigned pccprof_depth_of(uint32_t site);
// The loop that is at `depth`, counted from 1, whenever the site runs.
RunningLoop pccprof_loop_around(uint32_t site, unsigned depth);

// watches.c

// Both return whether there is anything left to watch. `key` names the transition.
bool pccprof_start_watch(uint64_t key, uint32_t writer, unsigned common_depth);
bool pccprof_keep_watch(uint64_t key, uint64_t written);
// As RunEdge has it.
unsigned pccprof_late_depth(uint64_t key);

// states.c

enum { STATES = 1 << STATE_BITS, ZONES = 1 << ZONE_BITS, END_OF_TIME = ZONES - 1, SHORTCUTS = 8 };

typedef struct {
  uint64_t written;  // the time of the last write
  uint64_t accessed; // the time of the last access, plus the number of a state
} Cell;

// A frequent transition, kept at its site. It applies to cells in one state whose times lie between
// these bounds. `outcome` is how often it was taken, above STATE_BITS that hold the next state.
typedef struct {
  uint32_t state_and_writes;
  uint8_t accessed_from, accessed_to, written_from, written_to;
  uint64_t outcome;
} Shortcut;

// For each site, the most frequent first.
extern Shortcut (*pccprof_shortcuts)[SHORTCUTS];

static inline void take_transition(uint64_t *outcome, Cell *cell, bool writes) {
  uint64_t before = *outcome, now = pccprof_clock;
  *outcome = before + STATES;
  cell->accessed = now | before % STATES;
  if (writes)
    cell->written = now;
}

void pccprof_start_states(void);
// Records an access for which the site has no shortcut.
void pccprof_visit(SiteWord site, Cell *cell, bool writes);
uint32_t pccprof_fresh_state(const Unit *unit, uint32_t storage);
// A table from the first two words of a RunEdge to its count.
Table pccprof_edges(void);
void pccprof_forget_edges(void);

// shadow.c

void pccprof_touch(SiteWord site, uintptr_t address, size_t size, bool writes);
// Writes those parts of an object that were ever accessed.
void pccprof_write_used(SiteWord site, uintptr_t address, size_t size);
// Starts a new object, which depends on nothing that was there before.
void pccprof_renew(uintptr_t address, size_t size, uint32_t state);

// writer.c

void pccprof_start_writer(void);

#pragma GCC visibility pop
#endif
