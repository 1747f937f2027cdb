// What the compiler records about a translation unit, and the C interface that reads profiles.
// cffi reads this file without its preprocessor lines, so it holds plain declarations only.
#ifndef PCC_PROFILE_H
#define PCC_PROFILE_H

#include <stddef.h>
#include <stdint.h>

// Indices count from the start of the unit. A name is an offset into the unit's text.
enum { PCC_NONE = 0x7fffffff };

typedef struct {
  uint32_t first, count;
} pcc_range;

typedef struct {
  uint32_t file, line, column;
} pcc_place;

// A hash of code, with the constants that could be sizes left out and listed instead.
typedef struct {
  uint64_t structure;
  pcc_range constants;
} pcc_fingerprint;

typedef enum {
  PCC_EXTENT, // an array's dimension or a loop's bound
  PCC_SIZE,   // a modulus, a mask, or a value that is passed, stored or compared
  PCC_TERM,   // an operand of other arithmetic, or a subscript
  PCC_DATA,   // a floating-point number, or the hash of a table of those or of a few integers
  PCC_INDICES // the hash of a table of integers that is long enough to steer a loop
} pcc_role;

typedef struct {
  int64_t value;
  uint64_t role;
} pcc_constant;

typedef struct {
  pcc_fingerprint fingerprint;
  pcc_range blocks, sites, loops, scalar_edges;
  uint32_t name, source_name, calls;
  uint16_t is_shared; // any unit may hold a copy, as of an inline function
  uint16_t is_system; // defined in one of the system's headers
} pcc_function;

typedef struct {
  pcc_fingerprint fingerprint;
  pcc_range sites;
  pcc_place place;
  uint32_t function, parent;
  uint32_t body; // the block that runs once in each iteration
} pcc_loop;

typedef struct {
  uint32_t loop, instructions, quarter_cycles;
  uint32_t is_exceptional; // only an exception leads here, so fingerprints leave it out
} pcc_block;

typedef enum {
  PCC_ACCESS,
  PCC_STEP,       // the only store to a counter in its loop
  PCC_CALL,       // its effects are known only if instrumented code answers it
  PCC_KNOWN_CALL, // its effects are modelled
  PCC_OPAQUE,     // its effects are never known
  PCC_INLINED     // no instruction: the function holds a copy of the unit's function `name`
} pcc_site_kind;

typedef struct {
  pcc_place place;
  uint32_t function, block, kind, name;
  uint32_t call; // among the function's calls, or PCC_NONE
  // The next load, which is sure to read the same write and so is not recorded, or PCC_NONE.
  uint32_t repeat;
} pcc_site;

// A static is a global that other units cannot name.
typedef enum { PCC_GLOBAL, PCC_LOCAL, PCC_HEAP, PCC_STATIC } pcc_storage_kind;

typedef struct {
  uint32_t kind, name, function_name, line;
} pcc_storage;

typedef enum { PCC_RAW, PCC_WAR, PCC_WAW } pcc_dependence_kind;

// A dependence through a local whose address is never taken. It holds if both sites ran.
// A zone of 2n means the same iteration of n loops, and 2n - 1 that the nth loop carries it.
typedef struct {
  uint32_t source, sink, storage, kind, zone;
} pcc_scalar_edge;

typedef struct {
  uint32_t path, sha256;
} pcc_file;

typedef struct {
  uint32_t source;    // the absolute path
  uint32_t summaries; // from passes/Effects/Summaries.h
  uint32_t unused;
  uint32_t functions, loops, constants, blocks, sites, storages, scalar_edges, files, text;
} pcc_unit_counts;

// Stored as `counts` and then each array in this order, padded at the end to a multiple of 8.
typedef struct {
  pcc_unit_counts counts;
  const pcc_function *functions;
  const pcc_loop *loops;
  const pcc_constant *constants;
  const pcc_block *blocks;
  const pcc_site *sites;
  const pcc_storage *storages;
  const pcc_scalar_edge *scalar_edges;
  const pcc_file *files;
  const char *text;
} pcc_unit;

// An item of one of a build's units. `unit` is PCC_NONE if there is none.
typedef struct {
  uint32_t unit, index;
} pcc_item;

typedef enum { PCC_CARRIED, PCC_INTERNAL, PCC_INCOMING, PCC_OUTGOING } pcc_reach;

typedef struct {
  pcc_item source, sink, storage;
  uint32_t source_through, sink_through; // sites of the loop, or PCC_NONE
  uint16_t kind, reach;
  uint16_t is_counter, is_early;
  uint64_t count;
} pcc_dependence;

typedef struct {
  uint64_t entries, iterations, longest;
  uint64_t early_exits; // entries that ended elsewhere than at the loop's condition
  double cycles, instructions;
  size_t dependence_count, callee_count, unseen_count;
  const pcc_dependence *dependences;
  const pcc_item *callees;
  const char *const *unseen;
} pcc_loop_summary;

// The runs that were added, merged by build: the set of units that a process had loaded.
// Every pointer that it hands out is valid until the next run is added or it is freed.
typedef struct pcc_profile pcc_profile;

pcc_profile *pcc_profile_new(void);
void pcc_profile_free(pcc_profile *profile);
// Adds the contents of one file. Returns NULL, or why nothing was added.
const char *pcc_profile_add_run(pcc_profile *profile, const char *bytes, size_t size);
// Keeps a unit that belongs to no run. Returns NULL if it is malformed.
const pcc_unit *pcc_profile_keep_unit(pcc_profile *profile, const char *bytes, size_t size);

size_t pcc_profile_builds(const pcc_profile *profile);
double pcc_profile_cycles(const pcc_profile *profile, size_t build);
// Returns NULL past the build's last unit.
const pcc_unit *pcc_profile_unit(const pcc_profile *profile, size_t build, uint32_t unit);
// Whether the function ever ran on another thread or in a signal handler, and so was not recorded.
int pcc_profile_ran_muted(const pcc_profile *profile, size_t build, uint32_t unit,
                          uint32_t function);
const pcc_loop_summary *pcc_profile_loop(pcc_profile *profile, size_t build, uint32_t unit,
                                         uint32_t loop);

#endif
