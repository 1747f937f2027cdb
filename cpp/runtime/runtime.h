// What the parts of the run-time library share. Every name that links starts with `__pcc_`.
#ifndef PCC_RUNTIME_H
#define PCC_RUNTIME_H

#include "pcc_region.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };
static const int64_t MILLISECOND = 1000000;

// Why an entry of a loop got no threads.
typedef enum {
  ADMITTED,
  TOO_EARLY,
  ONE_THREAD,
  AFFINITY,
  QUOTA,
  RANKS,
  BUSY,
  LOST_TIME,
  NO_GAIN,
  TAKEN,
  TRAPS,
  GUARD,
  MEMORY,
  SAMPLE,
  REFUSALS
} Refusal;

typedef struct {
  int cores;
  Refusal limit;
} Capacity;

typedef struct {
  uint64_t low, high;
  int64_t owner_and_writes; // twice the owner, plus one for a write
} Claim;

typedef struct {
  Claim *items;
  size_t count, capacity;
  bool incomplete; // memory ran out
  bool tangled;    // some claim is a read, or starts before the end of the one before it
  // Once reads are looked up, the items are the written ranges: ascending, and apart.
  bool sealed, conflict;
  size_t finger; // the first item that ends after the start of the last read
} Claims;

typedef struct {
  char *original; // the first byte of the range
  int64_t low;    // its distance from the base
  size_t size, stride;
  bool copy_in;
  int cell_size, kind, combiner; // cell_size is 0 for scratch space
  int64_t copy_count;
  char *allocation, *copies;
  bool *started; // for each copy of a reduced array
} Buffer;

// Rounding, precision and exception masks of both units, and SSE's exception flags.
typedef struct {
  uint32_t sse;
  uint16_t x87;
} FloatState;

typedef struct {
  _Alignas(CACHE_LINE) FloatState own_state;
  uint32_t raised_flags;
  int64_t busy_time;
  int64_t errno_block; // the last block of this thread that set errno
  int errno_value;
  int64_t runs, next, end; // how many runs of blocks it has taken, and the rest of the last
  __pcc_share share;
} Worker;

struct __pcc_region {
  __pcc_site *site;
  int64_t trips, work, blocks;
  int flags, threads;
  Refusal refusal;
  bool owns_threads, forced, timed, passed_guard;
  int64_t opened_at;

  int caller_errno, caller_blocktime;
  FloatState caller_state;

  Claims claims;
  Buffer *buffers;
  int buffer_count;
  Worker *workers; // set once the region is launched; the records follow them
  size_t record_size;
  int64_t next_block; // of a dynamic or guided schedule
};

// libomp's own entry points. If the program also links GCC's libgomp, the `omp_` names may be that
// library's, which knows nothing of our threads.
int32_t __kmpc_global_thread_num(void *place);
int32_t __kmpc_bound_thread_num(void *place);
int32_t __kmpc_bound_num_threads(void *place);
void __kmpc_push_num_threads(void *place, int32_t thread, int32_t count);
int __kmpc_pause_resource(int kind);

// admission.c
extern __pcc_ledger __pcc_machine; // of all loops together
bool __pcc_take_threads(void);
void __pcc_release_threads(void);
bool __pcc_threads_are_idle(void);         // started, and not taken
Refusal __pcc_admit(__pcc_region *region); // sets the number of threads

// blocks.c
bool __pcc_cut_into_blocks(__pcc_region *region);

// capacity.c
Capacity __pcc_capacity(void);
int __pcc_quota_cores(const char *own_process, const char *mounts);
bool __pcc_machine_is_full(void);

// samples.c
typedef enum { TOO_QUICK, UNMEASURED, SLOW } Prospect;
Prospect __pcc_prospect(__pcc_site *site, int64_t work);
void __pcc_sample(__pcc_site *site, int64_t work, int64_t nanoseconds); // needs the threads

// trials.c
bool __pcc_is_better_serial(__pcc_trial *trial, int threads, int64_t work, int64_t now);

// stats.c
extern bool __pcc_keeps_stats;
void __pcc_count(__pcc_site *site, Refusal refusal, int64_t nanoseconds);

// ledger.c
int64_t __pcc_wall_time(void);
int64_t __pcc_thread_time(void);
void __pcc_book(__pcc_ledger *ledger, int64_t gain, int64_t now);

// thread_state.c
FloatState __pcc_float_state(void);
void __pcc_set_float_state(FloatState state);
uint32_t __pcc_float_flags(void);
void __pcc_clear_x87_flags(void);
bool __pcc_traps(FloatState state);
void __pcc_refuse_signals(void);

// buffers.c
bool __pcc_fit_buffers(__pcc_region *region);
bool __pcc_copy_buffers(__pcc_region *region);
void __pcc_combine_buffers(const __pcc_region *region);
void __pcc_free_buffers(__pcc_region *region);

#endif
